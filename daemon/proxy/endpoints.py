"""What the proxy does with a request: check its key and its ids, record it, and send it on."""

import asyncio
import re
from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache
from weakref import WeakSet

import httpx
from fastapi import Request, Response
from starlette.concurrency import run_in_threadpool

from minutebook.daemon.api.access import Authenticator, Caller
from minutebook.daemon.api.bodies import read_body
from minutebook.daemon.client.attempt import Labels
from minutebook.daemon.client.backend import Local
from minutebook.daemon.client.binding import BoundHandler
from minutebook.daemon.client.providers import http, relay
from minutebook.daemon.client.providers.exchange import Exchange
from minutebook.daemon.proxy.hanging_up import Streamed, unless_disconnected
from minutebook.daemon.proxy.owners import Owner
from minutebook.daemon.proxy.receiving import with_ids_recorded
from minutebook.daemon.proxy.sending import Sender, Unrecorded, unreachable, upstream_of
from minutebook.daemon.session import Session
from minutebook.events.encoding import encode
from minutebook.events.errors import ForbiddenError, MinutebookError, NotFoundError
from minutebook.memory.apis import Api
from minutebook.memory.apis.answers import is_stream
from minutebook.memory.apis.base import Body
from minutebook.memory.apis.stored import Reference
from minutebook.memory.conversations import responding
from minutebook.memory.conversations.responding import ApiCall
from minutebook.memory.decisions.waiters import AsyncWaiter
from minutebook.workers.models.upstream import version_headers

_BINDINGS = 1024
_CLOSING_SECONDS = 1.5


class Endpoints:
    def __init__(self, auth: Authenticator, session: Session) -> None:
        self._auth, self._session, self._sender = auth, session, Sender()
        self._binding = lru_cache(_BINDINGS)(self._bind)
        self._recording = WeakSet[asyncio.Task[object]]()

    async def record(self, api: Api, request: Request) -> Response:
        """Make a call to a model, as a decision."""
        caller, upstream = await self._admit(request), upstream_of(api)
        self._recording.update(filter(None, [asyncio.current_task()]))
        content = await read_body(request)
        body, references = await run_in_threadpool(_parse, api, content)
        call = ApiCall(api.name, body, version_headers(request.headers))
        labels = Labels(
            None, *http.subject_and_conversation(dict(request.headers.raw)), via="proxy"
        )
        owner = Owner(caller.session, request.path_params["agent"], api.provider)
        if refused := await _unless_owned(api, owner, references):
            return refused
        binding = self._binding(owner.agent, caller.key.actor)
        exchange = await Exchange.decision(binding, call, labels, AsyncWaiter())
        decision = {http.DECISION: exchange.decision_id}

        async def send() -> httpx.Response:
            sent = http.content_to_send(exchange, content)
            response = await self._sender.send(request, upstream, sent)
            return with_ids_recorded(response, api.stored_ids(body), owner, references)

        try:
            answer = await unless_disconnected(
                request.receive, relay.start(exchange, send, httpx, upstream.secret)
            )
        except httpx.HTTPError as error:
            return refusal(unreachable(error), decision)
        if is_stream(answer.headers):
            return Streamed(answer, decision)
        return Response(await answer.read(), answer.status, answer.headers | decision)

    async def forward(self, api: Api, below: str, request: Request) -> Response:
        """Make a call that asks the model nothing, and so is no decision."""
        caller = await self._admit(request)
        below, upstream = below.format_map(request.path_params), upstream_of(api)
        if not re.fullmatch(r"[\w/-]{1,300}", below, re.ASCII):
            raise MinutebookError("That is not the id of a response.")
        content, stored = await read_body(request), None
        _, references = await run_in_threadpool(_parse, api, content or b"{}")
        if response_id := request.path_params.get("response"):
            references.append(Reference("response", response_id))
            stored = api.stored_ids({})  # One that ran in the background has new items.
        owner = Owner(caller.session, request.path_params["agent"], api.provider)
        if refused := await _unless_owned(api, owner, references):
            return refused
        try:
            response = await self._sender.send(request, upstream, content, below)
        except httpx.HTTPError as error:
            raise unreachable(error) from error
        response = with_ids_recorded(response, stored, owner, references)
        return Streamed(Unrecorded(response, upstream), {})

    async def refuse(self, request: Request) -> Response:
        await self._admit(request)
        raise NotFoundError(
            "The proxy serves openai/chat/completions, openai/responses and anthropic/v1/messages. "
            "Send others, such as embeddings, to the provider."
        )

    async def close(self) -> None:
        """Let the calls that the server has cut off record that."""
        if self._recording:
            await asyncio.wait(set(self._recording), timeout=_CLOSING_SECONDS)
        await self._sender.close()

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


def refusal(error: MinutebookError, headers: Mapping[str, str] | None = None) -> Response:
    status, body = http.refusal(error)
    return Response(body, status, headers, "application/json")


def _parse(api: Api, content: bytes) -> tuple[Body, list[Reference]]:
    body = http.request_body(content)
    return body, api.references(body)


async def _unless_owned(api: Api, owner: Owner, references: list[Reference]) -> Response | None:
    """Refuse a request that names another agent's object, as if there were no such object."""
    if references and (foreign := await run_in_threadpool(owner.claim, references)):
        status, body = api.not_found(foreign)
        return Response(encode(body), status, media_type="application/json")
    return None
