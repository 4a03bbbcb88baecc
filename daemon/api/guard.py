"""Checks each API request's key and scope, before its body is read."""

from collections.abc import Callable, Coroutine
from typing import Annotated, Any

from fastapi import Depends, Request, Response
from fastapi.routing import APIRoute
from fastapi.security import HTTPBearer
from opentelemetry import propagate
from opentelemetry.trace import SpanKind
from starlette.concurrency import run_in_threadpool

from minutebook.daemon.api.access import Authenticator, Caller
from minutebook.daemon.api.bodies import JsonRequest
from minutebook.daemon.session import Role
from minutebook.workers.spans import traced

_BEARER = HTTPBearer(auto_error=False, description="From `minutebook keys create`.")
_ROLES = "x-roles"


def allowing(roles: tuple[Role, ...]) -> dict[str, Any]:
    """Return the `openapi_extra` that both documents and enforces a route's roles."""
    return {_ROLES: list(roles), "security": [{"HTTPBearer": []}]}


async def _caller(request: Request) -> Caller:
    caller: Caller = request.state.caller
    return caller


CurrentCaller = Annotated[Caller, Depends(_caller)]
DECLARES_BEARER = Depends(_BEARER)


class GuardedRoute(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()
        roles = (self.openapi_extra or {})[_ROLES]

        async def guarded(request: Request) -> Response:
            # The route's template and not the URL, whose query can name a subject.
            attributes = {"http.request.method": request.method, "http.route": self.path}
            name, parent = f"{request.method} {self.path}", propagate.extract(request.headers)
            with traced(name, attributes, kind=SpanKind.SERVER, parent=parent):
                await _admit(request, roles)
                return await handle(await JsonRequest.of(request))

        return guarded


async def _admit(request: Request, roles: list[Role]) -> None:
    auth: Authenticator = request.app.state.auth
    credentials = await _BEARER(request)
    caller = await run_in_threadpool(auth.admit, credentials.credentials if credentials else "")
    caller.require_role(roles)
    if "agent" in request.path_params:
        caller.require_agent(request.path_params["agent"])
    request.state.caller = caller
