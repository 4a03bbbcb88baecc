"""Records who owns the ids in a provider's answer, before anyone is shown them."""

from collections.abc import AsyncIterator, Iterable

import httpx
from starlette.concurrency import run_in_threadpool

from minutebook.daemon.proxy.owners import Owner
from minutebook.memory.apis.answers import is_stream
from minutebook.memory.apis.base import json_object
from minutebook.memory.apis.sse import EventBuffer, event_data
from minutebook.memory.apis.stored import IdFields, Reference
from minutebook.workers.models.upstream import passed_headers


def with_ids_recorded(
    response: httpx.Response, fields: IdFields | None, owner: Owner, owned: Iterable[Reference]
) -> httpx.Response:
    """Return the same answer. Reading it gives `owner` its ids, but for those `owned` already."""
    if not (fields and response.is_success):
        return response
    body = _Body(response, fields, owner, {one.id for one in owned})
    headers = passed_headers(response.headers)  # The body is no longer compressed.
    return httpx.Response(response.status_code, headers=headers, stream=body)


class _Body(httpx.AsyncByteStream):
    def __init__(
        self, response: httpx.Response, fields: IdFields, owner: Owner, owned: set[str]
    ) -> None:
        self._response, self._fields, self._owner, self._owned = response, fields, owner, owned

    async def __aiter__(self) -> AsyncIterator[bytes]:
        async for piece in _whole_pieces(self._response):
            text = piece.decode(errors="replace")
            bodies = json_object(text) or list(map(json_object, event_data(text)))
            if new := [one for one in self._fields.find(bodies) if one.id not in self._owned]:
                await run_in_threadpool(self._owner.receive, new)
                self._owned.update(one.id for one in new)
            yield piece

    async def aclose(self) -> None:
        await self._response.aclose()


async def _whole_pieces(response: httpx.Response) -> AsyncIterator[bytes]:
    """Yield a stream's events as soon as they are whole, and any other body in one piece."""
    if not is_stream(response.headers):
        yield await response.aread()
        return
    events = EventBuffer()
    async for chunk in response.aiter_bytes():
        if whole := events.add(chunk):
            yield whole
    yield bytes(events.rest)
