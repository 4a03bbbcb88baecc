"""`Agent.wrap`: gives an SDK an HTTP client that records its calls to models.

The SDKs use httpx or its fork httpx2, and accept only their own. So the module is that of the
client that is wrapped.
"""

import sys
from collections.abc import AsyncIterator, Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from types import ModuleType
from typing import Any, TypeVar, cast

from minutebook.daemon.client import about
from minutebook.daemon.client.attempt import Labels
from minutebook.daemon.client.binding import BoundHandler
from minutebook.daemon.client.providers import http, relay
from minutebook.daemon.client.providers.exchange import Exchange
from minutebook.daemon.client.providers.relay import Relay
from minutebook.events.errors import MinutebookError
from minutebook.events.redaction import secrets_in
from minutebook.memory.apis import APIS, Api
from minutebook.memory.conversations.responding import ApiCall
from minutebook.memory.decisions import handlers, recorder
from minutebook.memory.decisions.recorder import Recorder
from minutebook.memory.decisions.waiters import AsyncWaiter, BlockingWaiter, run_now
from minutebook.workers.models.upstream import version_headers

C = TypeVar("C")

_JSON = {"content-type": "application/json"}
_OTHER_PATHS = ("Bedrock", "Vertex")
"""Anthropic's clients for these put the model in the path, and speak another protocol."""


def wrap(client: C, agent: str, binding: Callable[[], BoundHandler]) -> C:
    """Return a copy of an SDK's client, or of an HTTP client, that records."""
    inner: Any = client if _httpx_of(client) else getattr(client, "_client", None)
    httpx = _httpx_of(inner)
    if httpx is None or any(name in type(client).__name__ for name in _OTHER_PATHS):
        raise MinutebookError(
            f"A {type(client).__name__} cannot be wrapped. Give a client of OpenAI's or "
            "Anthropic's own API, or the httpx client that a framework takes."
        )
    if isinstance(inner._transport, _Transport):  # It is wrapped already.
        inner = inner._transport.inner
    is_async = isinstance(inner, httpx.AsyncClient)
    outer = (httpx.AsyncClient if is_async else httpx.Client)(
        transport=_Transport(inner, httpx, is_async, agent, binding),
        **{name: getattr(inner, name) for name in ("base_url", "headers", "params", "timeout")},
        trust_env=False,
    )
    return cast(C, outer if _httpx_of(client) else cast(Any, client).copy(http_client=outer))


@dataclass
class _Transport:
    """Sends through the wrapped client, so that its proxies, hooks and connections still serve."""

    inner: Any
    httpx: ModuleType
    is_async: bool
    agent: str
    binding: Callable[[], BoundHandler]

    def handle_request(self, request: Any) -> Any:
        if (api := _api_of(request)) is None:
            return self.inner.send(request, stream=True)
        request.read()
        return run_now(self._record(api, request))

    async def handle_async_request(self, request: Any) -> Any:
        if (api := _api_of(request)) is None:
            return await self.inner.send(request, stream=True)
        await request.aread()
        return await self._record(api, request)

    def close(self) -> None:
        self.inner.close()

    async def aclose(self) -> None:
        await self.inner.aclose()

    def __enter__(self) -> None:
        pass

    def __exit__(self, *_: object) -> None:
        self.close()

    async def __aenter__(self) -> None:
        pass

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    async def _record(self, api: Api, request: Any) -> Any:
        try:
            exchange = await self._begin(api, request)
            exchange.credentials = secrets_in(dict(request.headers))
            answer = await relay.start(exchange, partial(self._send, exchange, request), self.httpx)
        except MinutebookError as error:
            status, body = http.refusal(error)
            return self.httpx.Response(status, content=body, headers=_JSON)
        headers = answer.headers | {http.DECISION: exchange.decision_id}
        return self.httpx.Response(
            answer.status, headers=headers, stream=_stream(self.httpx)(answer)
        )

    async def _begin(self, api: Api, request: Any) -> Exchange:
        base_url = str(request.url.copy_with(query=None, userinfo=b"")).removesuffix(api.path)
        body = http.request_body(request.content)
        call = ApiCall(api.name, body, version_headers(request.headers), base_url)
        headers = {name.lower(): value for name, value in request.headers.raw}
        subject, conversation = http.subject_and_conversation(headers)
        if d := recorder.current():
            self._check_is_a_step(d, subject)
            return await Exchange.step(
                d, call, d.async_waiter() if self.is_async else BlockingWaiter()
            )
        handlers.stop_loading()
        labels = Labels.of(self.agent, None, subject, conversation, via="wrap")
        waiter = AsyncWaiter() if self.is_async else BlockingWaiter()
        return await Exchange.decision(self.binding(), call, labels, waiter)

    def _check_is_a_step(self, d: Recorder, subject: str | None) -> None:
        """A step gets the notes of its decision's agent and subject, so it may name no others."""
        block = about.current(self.agent)
        subject = subject or (block.subject if block.within is d else None)
        if d.agent != self.agent or subject not in (None, d.record and d.record.subject):
            raise MinutebookError(
                "It is for another agent or subject than the handler that makes it. "
                "Make it in a handler of its own."
            )

    def _send(self, exchange: Exchange, request: Any) -> Any:
        ours = (http.SUBJECT, http.CONVERSATION, "content-length", "transfer-encoding")
        sent = self.httpx.Request(
            request.method,
            request.url,
            headers=[pair for pair in request.headers.raw if pair[0].decode().lower() not in ours],
            content=http.content_to_send(exchange, request.content),
            extensions=request.extensions,
        )
        return self.inner.send(sent, stream=True)


def _api_of(request: Any) -> Api | None:
    posted = request.url.path if request.method == "POST" else ""
    return next((api for api in APIS.values() if posted.endswith(api.path)), None)


def _httpx_of(client: object) -> ModuleType | None:
    modules = filter(None, map(sys.modules.get, ("httpx2", "httpx")))
    return next((m for m in modules if isinstance(client, m.Client | m.AsyncClient)), None)


class _Stream:
    def __init__(self, answer: Relay) -> None:
        self._answer = answer

    def __iter__(self) -> Iterator[bytes]:
        while chunk := run_now(self._answer.read()):
            yield chunk

    async def __aiter__(self) -> AsyncIterator[bytes]:
        while chunk := await self._answer.read():
            yield chunk

    def close(self) -> None:
        run_now(self._answer.close())

    async def aclose(self) -> None:
        await self._answer.close()


@cache
def _stream(httpx: ModuleType) -> type[_Stream]:
    """httpx accepts only subclasses of its own streams."""
    return type("Stream", (_Stream, httpx.SyncByteStream, httpx.AsyncByteStream), {})
