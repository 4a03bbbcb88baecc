"""The proxy's URLs, and its refusals in the form that providers' SDKs understand."""

from collections.abc import Awaitable, Callable
from functools import partial

from fastapi import FastAPI, Request, Response
from starlette.routing import Route

from minutebook.daemon.api.operation import ROOT
from minutebook.daemon.proxy.endpoints import Endpoints, refusal
from minutebook.daemon.session import Session
from minutebook.events.errors import MinutebookError
from minutebook.memory.apis import APIS, MESSAGES, RESPONSES

_NOT_DECISIONS = (
    (RESPONSES, "GET", "/{response}"),
    (RESPONSES, "POST", "/{response}/cancel"),
    (RESPONSES, "POST", "/input_tokens"),
    (MESSAGES, "POST", "/count_tokens"),
)
"""These ask the model nothing."""


def add_proxy(app: FastAPI, session: Session) -> None:
    endpoints = Endpoints(app.state.auth, session)
    app.router.on_shutdown.append(endpoints.close)
    recorded = (
        _route(api.provider + api.path, partial(endpoints.record, api), "POST")
        for api in APIS.values()
    )
    forwarded = (
        _route(api.provider + api.path + below, partial(endpoints.forward, api, below), method)
        for api, method, below in _NOT_DECISIONS
    )
    refused = (
        _route(provider + "/{other:path}", endpoints.refuse, "GET", "POST", "DELETE")
        for provider in {api.provider for api in APIS.values()}
    )
    app.router.routes[:0] = [*recorded, *forwarded, *refused]  # Routes are tried in order.


def _route(path: str, endpoint: Callable[[Request], Awaitable[Response]], *methods: str) -> Route:
    async def refusing(request: Request) -> Response:
        try:
            return await endpoint(request)
        except MinutebookError as error:
            return refusal(error)

    return Route(f"{ROOT}/{{agent}}/{path}", refusing, methods=methods)
