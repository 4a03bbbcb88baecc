"""The proxy's routes. Each checks the caller's key, and forwards with the server's own."""

import asyncio
import hashlib
import re
from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import lru_cache, partial
from http.cookiejar import CookieJar, DefaultCookiePolicy
from weakref import WeakSet

import httpx
from fastapi import FastAPI, Request, Response
from starlette.concurrency import run_in_threadpool

from minutebook.daemon.api.access import Authenticator, Caller
from minutebook.daemon.api.errors import UpstreamError
from minutebook.daemon.api.guard import read_body
from minutebook.daemon.api.operation import ROOT
from minutebook.daemon.client.attempt import BoundHandler, Labels
from minutebook.daemon.client.backend import Local
from minutebook.daemon.client.providers import http, relay
from minutebook.daemon.client.providers.exchange import Exchange
from minutebook.daemon.client.providers.relay import SecretFilter
from minutebook.daemon.proxy.hanging_up import Streamed, unless_disconnected
from minutebook.daemon.proxy.owners import Owner
from minutebook.daemon.proxy.receiving import with_ids_recorded
from minutebook.daemon.session import Session
from minutebook.events.encoding import encode
from minutebook.events.errors import ForbiddenError, MinutebookError, NotFoundError
from minutebook.memory.apis import APIS, MESSAGES, RESPONSES, Api
from minutebook.memory.apis.answers import is_stream
from minutebook.memory.apis.base import Body
from minutebook.memory.apis.stored import IdFields, Reference
from minutebook.memory.conversations import responding
from minutebook.memory.conversations.responding import ApiCall
from minutebook.memory.decisions.waiters import AsyncWaiter
from minutebook.workers.models.upstream import Upstream, passed_headers, version_headers

_FORWARDED = ("accept", "user-agent", "x-client-request-id")
_TIMEOUT = httpx.Timeout(3600, connect=10)
"""The caller's own time-out ends a slow call, by hanging up."""
_BINDINGS = 1024
_CLOSING_SECONDS = 1.5

_NOT_DECISIONS = (
    (RESPONSES, "GET", "/{response}"),
    (RESPONSES, "POST", "/{response}/cancel"),
    (RESPONSES, "POST", "/input_tokens"),
    (MESSAGES, "POST", "/count_tokens"),
)
"""These ask the model nothing."""


def add_proxy(app: FastAPI, session: Session) -> None:
    proxy = _Proxy(app.state.auth, session)
    app.router.on_shutdown.append(proxy.close)
    for api in APIS.values():
        path = f"{ROOT}/{{agent}}/{api.provider}{api.path}"
        app.add_route(path, _refusing(partial(proxy.record, api)), ["POST"])
    for api, method, below in _NOT_DECISIONS:
        path = f"{ROOT}/{{agent}}/{api.provider}{api.path}{below}"
        app.add_route(path, _refusing(partial(proxy.forward, api, below)), [method])
    for provider in {api.provider for api in APIS.values()}:
        path = f"{ROOT}/{{agent}}/{provider}/{{other:path}}"
        app.add_route(path, _refusing(proxy.refuse), ["GET", "POST", "DELETE"])


class _Proxy:
    def __init__(self, auth: Authenticator, session: Session) -> None:
        self._auth, self._session = auth, session
        self._binding = lru_cache(_BINDINGS)(self._bind)
        no_cookies = CookieJar(DefaultCookiePolicy(allowed_domains=[]))
        limits = httpx.Limits(max_connections=None, max_keepalive_connections=100)
        self.client = httpx.AsyncClient(timeout=_TIMEOUT, limits=limits, cookies=no_cookies)
        self._recording = WeakSet[asyncio.Task[object]]()

    async def close(self) -> None:
        """Let the calls that the server has cut off record that."""
        if self._recording:
            await asyncio.wait(set(self._recording), timeout=_CLOSING_SECONDS)
        await self.client.aclose()

    async def record(self, api: Api, request: Request) -> Response:
        caller, upstream = await self._admit(request), _upstream(api)
        self._recording.update(filter(None, [asyncio.current_task()]))
        content = await read_body(request)
        body, references = await run_in_threadpool(_parse, api, content)
        call = ApiCall(api.name, body, version_headers(request.headers))
        labels = Labels(None, *http.named(dict(request.headers.raw)), via="proxy")
        owner = Owner(caller.session, request.path_params["agent"], api.provider)
        if refusal := await _unless_owned(api, owner, references):
            return refusal
        binding = self._binding(owner.agent, caller.key.actor)
        exchange = await Exchange.decision(binding, call, labels, AsyncWaiter())
        sent = self._request(request, upstream, "", http.content_to_send(exchange, content))
        send = partial(self._send, sent, api.stored_ids(body), owner, references)
        decision = {http.DECISION: exchange.decision_id}
        try:
            answer = await unless_disconnected(
                request.receive, relay.start(exchange, send, httpx, upstream.secret)
            )
        except httpx.HTTPError as error:
            return _refusal(_unreachable(error), decision)
        if is_stream(answer.headers):
            return Streamed(answer, decision)
        return Response(await answer.read(), answer.status, answer.headers | decision)

    async def forward(self, api: Api, below: str, request: Request) -> Response:
        caller = await self._admit(request)
        below, upstream = below.format_map(request.path_params), _upstream(api)
        if not re.fullmatch(r"[\w/-]{1,300}", below, re.ASCII):
            raise MinutebookError("That is not the id of a response.")
        content, stored = await read_body(request), None
        _, references = await run_in_threadpool(_parse, api, content or b"{}")
        if response_id := request.path_params.get("response"):
            references.append(Reference("response", response_id))
            stored = api.stored_ids({})  # One that ran in the background has new items.
        owner = Owner(caller.session, request.path_params["agent"], api.provider)
        if refusal := await _unless_owned(api, owner, references):
            return refusal
        sent = self._request(request, upstream, below, content)
        try:
            response = await self._send(sent, stored, owner, references)
        except httpx.HTTPError as error:
            raise _unreachable(error) from error
        return Streamed(_Unrecorded(response, upstream), {})

    async def refuse(self, request: Request) -> Response:
        await self._admit(request)
        raise NotFoundError(
            "The proxy serves openai/chat/completions, openai/responses and anthropic/v1/messages. "
            "Send others, such as embeddings, to the provider."
        )

    async def _admit(self, request: Request) -> Caller:
        scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
        secret = request.headers.get("x-api-key") or (bearer if scheme.lower() == "bearer" else "")
        caller = await run_in_threadpool(self._auth.admit, secret.strip())
        caller.require_agent(request.path_params["agent"])
        if not caller.key.proxy:
            raise ForbiddenError(
                f"Key {caller.key.name!r} may not use the proxy. "
                "Make one with `minutebook keys create NAME --proxy`."
            )
        return caller

    def _bind(self, agent: str, actor: str) -> BoundHandler:
        backend = Local(replace(self._session, actor=actor, role="agent"))
        return BoundHandler(backend, self._session.facilities.settings, responding.handler(agent))

    def _request(
        self, request: Request, upstream: Upstream, below: str, content: bytes
    ) -> httpx.Request:
        own = {name: request.headers[name] for name in _FORWARDED if name in request.headers}
        if key := request.headers.get("idempotency-key"):  # Another agent's must not match it.
            scoped = encode([request.path_params["agent"], key])
            own["idempotency-key"] = hashlib.sha256(scoped).hexdigest()
        headers = own | version_headers(request.headers) | {"content-type": "application/json"}
        return self.client.build_request(
            request.method,
            upstream.url + below,
            params=request.url.query or None,
            headers=httpx.Headers(headers | upstream.headers, encoding="latin-1"),
            content=content,
        )

    async def _send(
        self, sent: httpx.Request, stored: IdFields | None, owner: Owner, owned: list[Reference]
    ) -> httpx.Response:
        response = await self.client.send(sent, stream=True)
        if stored and response.is_success:
            return with_ids_recorded(response, stored, owner, owned)
        return response


class _Unrecorded:
    def __init__(self, response: httpx.Response, upstream: Upstream) -> None:
        self._chunks, self._filter = response.aiter_bytes(), SecretFilter(upstream.secret)
        self._response, self.status = response, response.status_code
        self.headers = self._filter.headers(passed_headers(response.headers))

    async def read(self) -> bytes:
        return await self._filter.next(self._chunks)

    async def close(self) -> None:
        await self._response.aclose()


def _parse(api: Api, content: bytes) -> tuple[Body, list[Reference]]:
    body = http.request_body(content)
    return body, api.references(body)


async def _unless_owned(api: Api, owner: Owner, references: list[Reference]) -> Response | None:
    """Refuse a request that names another agent's object, as if there were no such object."""
    if references and (foreign := await run_in_threadpool(owner.claim, references)):
        status, body = api.not_found(foreign)
        return Response(encode(body), status, media_type="application/json")
    return None


def _upstream(api: Api) -> Upstream:
    try:
        return Upstream.of(api)
    except MinutebookError as error:  # The fault is the server's, and not the request's.
        raise UpstreamError(f"The server is not set up for {api.provider}. {error}") from None


def _refusing(
    endpoint: Callable[[Request], Awaitable[Response]],
) -> Callable[[Request], Awaitable[Response]]:
    async def guarded(request: Request) -> Response:
        try:
            return await endpoint(request)
        except MinutebookError as error:
            return _refusal(error, {})

    return guarded


def _refusal(error: MinutebookError, headers: dict[str, str]) -> Response:
    status, body = http.refusal(error)
    return Response(body, status, headers, "application/json")


def _unreachable(error: httpx.HTTPError) -> UpstreamError:
    return UpstreamError(f"The provider gave no answer ({type(error).__name__}). Try again.")
