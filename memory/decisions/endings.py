"""Converts a handler's result or exception to an `Ending`, and back."""

from collections.abc import Callable
from typing import Any

from minutebook.memory.decisions import codec, pieces
from minutebook.memory.decisions.codec import Encoded
from minutebook.memory.decisions.decision import Ending
from minutebook.memory.decisions.values import from_annotation, rebuild_error


class Yields:
    """What a handler that is a generator has yielded."""

    def __init__(self) -> None:
        self._values: list[object] = []
        self._encoded: list[Encoded] = []

    def add(self, value: object) -> None:
        self._values.append(value)
        self._encoded.append(codec.encode(value))

    def result(self, returned: object) -> object:
        """Return its return value; or else the text that it yielded, or a list of the values."""
        if returned is not None:
            return returned
        texts = [value for value in self._values if isinstance(value, str)]
        return "".join(texts) if len(texts) == len(self._values) else self._values

    def packed(self) -> object:
        return pieces.pack(self._encoded)


def ending(value: object, yields: Yields | None = None, *, failed: bool = False) -> Ending:
    encoded = codec.encode(value)
    return Ending(encoded.json, failed, encoded.types, yields.packed() if yields else None)


def restored(recorded: Ending, handler: Callable[..., object]) -> Any:
    """Return the result of a handler's earlier attempt, or raise its exception."""
    if recorded.types is not None:
        value = codec.decode(Encoded(recorded.result, recorded.types), trust="loaded")
    else:
        value = (
            rebuild_error(recorded.result)
            if recorded.failed
            else from_annotation(recorded.result, handler)
        )
    if recorded.failed:
        raise value
    return value


def restored_yields(recorded: Ending) -> list[Any]:
    return [codec.decode(piece, trust="loaded") for piece in pieces.unpack(recorded.yielded)]
