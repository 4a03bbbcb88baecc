"""Reads a request's body, up to a limit."""

from fastapi import Request
from starlette.concurrency import run_in_threadpool

from minutebook.daemon.api import wire
from minutebook.events.encoding import Json
from minutebook.events.errors import TooLargeError


class JsonRequest(Request):
    """A request whose body is read as JSON, whatever type it claims: curl's `-d` claims a form."""

    parsed: dict[str, Json]

    @classmethod
    async def of(cls, request: Request) -> Request:
        if request.method != "POST":
            return request
        others = [header for header in request.scope["headers"] if header[0] != b"content-type"]
        request.scope["headers"] = [*others, (b"content-type", b"application/json")]
        made = cls(request.scope, request.receive)
        made.parsed = await run_in_threadpool(wire.parse_body, await read_body(request))
        return made

    async def body(self) -> bytes:
        return b"{}"  # FastAPI asks only whether there is one.

    async def json(self) -> Json:
        return self.parsed


async def read_body(request: Request) -> bytes:
    body = bytearray()
    _check_size(int(request.headers.get("content-length", 0)))
    async for chunk in request.stream():
        body += chunk
        _check_size(len(body))
    return bytes(body)


def _check_size(size: int) -> None:
    if size > wire.MAX_BYTES:
        raise TooLargeError(
            f"The body is over {wire.MAX_BYTES >> 20} MB. Split it up, or send a reference."
        )
