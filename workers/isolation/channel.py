"""Messages between a parent and its child: lists, as lines of JSON. Nothing is ever unpickled."""

import json
import socket
from functools import cache
from typing import Any, TypeVar

from pydantic import TypeAdapter

from minutebook.events.encoding import Json, decode, jsonable

T = TypeVar("T")

_CHUNK_BYTES = 1 << 16
_ENCODER = json.JSONEncoder(separators=(",", ":"), default=jsonable)
_adapter = cache(TypeAdapter[Any])


class Channel:
    def __init__(self, end: socket.socket, most_bytes: int | None = None) -> None:
        self.socket = end
        self._most_bytes = most_bytes
        self._received = bytearray()
        end.settimeout(None)

    def send(self, *message: object) -> None:
        """Send JSON values, which may hold dataclasses."""
        self.socket.sendall(_ENCODER.encode(message).encode("ascii") + b"\n")

    def receive(self) -> Json:
        """Read a message. Raise `EOFError` if the peer is gone, `ValueError` if it is malformed."""
        searched = 0
        while (end := self._received.find(b"\n", searched)) < 0:
            searched = len(self._received)
            if self._most_bytes and searched > self._most_bytes:
                raise ValueError("the message is too long")
            if not (chunk := self.socket.recv(_CHUNK_BYTES)):
                raise EOFError
            self._received += chunk
        line = bytes(self._received[:end])
        del self._received[: end + 1]
        return decode(line)


def validated(kind: type[T], value: Json) -> T:
    """Rebuild a dataclass from part of a message, or raise `ValueError`."""
    result: T = _adapter(kind).validate_python(value)  # type: ignore[arg-type]
    return result
