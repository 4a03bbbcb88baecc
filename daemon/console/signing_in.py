"""The console's sign-in, and the checks of role and origin (CSRF) before every page."""

import hmac
import secrets
import time
from collections.abc import Callable, Coroutine
from hashlib import sha256
from typing import Annotated, Any

from fastapi import APIRouter, Form, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute
from starlette.concurrency import run_in_threadpool

from minutebook.daemon.api.access import Caller
from minutebook.daemon.api.catalog import AUDIT, OPERATE
from minutebook.daemon.api.errors import InvalidError, UnauthorizedError, status_of
from minutebook.daemon.api.wire import MOST_BYTES
from minutebook.daemon.console.rendering import HEADERS, go_to, page
from minutebook.events.errors import ForbiddenError, MinutebookError, TooLargeError

_LIFETIME_SECONDS = 12 * 3600
_LARGEST_SIGN_IN = 1 << 16
_SIGN_IN, _SIGN_OUT = "/sign-in", "/sign-out"


class Sessions:
    """The signed-in browsers. Each holds a random id and not its key, since every port of a host
    is sent that host's cookies."""

    def __init__(self) -> None:
        self._issued: dict[str, tuple[str, float]] = {}

    def issue(self, secret: str) -> str:
        for session_id in list(self._issued):
            if not self.secret(session_id):
                self.revoke(session_id)
        session_id = secrets.token_urlsafe()
        self._issued[session_id] = secret, time.time() + _LIFETIME_SECONDS
        return session_id

    def secret(self, session_id: str) -> str:
        """Return a session's key, or "" if its id is unknown, revoked or expired."""
        secret, expiry = self._issued.get(session_id, ("", 0.0))
        return secret if time.time() < expiry else ""

    def revoke(self, session_id: str) -> None:
        self._issued.pop(session_id, None)


class PageRoute(APIRoute):
    """Auditors may read every page. Only operators may send a form."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def guarded(request: Request) -> Response:
            try:
                _check_origin(request)
                if self.path == _SIGN_IN:
                    _check_size(request, _LARGEST_SIGN_IN)
                else:
                    await _admit(request, leaving=self.path == _SIGN_OUT)
                response = await handle(request)
            except RequestValidationError as error:
                field = error.errors()[0]["loc"][-1]
                response = _refusal(request, InvalidError(f"Check the value of {field}."))
            except MinutebookError as error:
                response = _refusal(request, error)
            response.headers.update(HEADERS)
            return response

        return guarded


def new_router() -> APIRouter:
    return APIRouter(route_class=PageRoute)


router = new_router()


@router.get(_SIGN_IN)
def follow_link(request: Request, key: str = "") -> Response:
    return sign_in(request, key) if key else page(request, "sign_in", message="", then="/")


@router.post(_SIGN_IN)
def sign_in(
    request: Request, key: Annotated[str, Form()], then: Annotated[str, Form()] = "/"
) -> Response:
    caller: Caller = request.app.state.auth.admit(key.strip())
    caller.require_role(AUDIT)
    response = go_to(then if then.startswith("/agents/") else "/")
    request.app.state.sessions.revoke(_session_id(request))
    issued, secure = request.app.state.sessions.issue(caller.secret), request.url.scheme == "https"
    response.set_cookie(_cookie(request), issued, httponly=True, samesite="strict", secure=secure)
    return response


@router.post(_SIGN_OUT)
def sign_out(request: Request) -> Response:
    request.app.state.sessions.revoke(_session_id(request))
    response = go_to(_SIGN_IN)
    response.delete_cookie(_cookie(request))
    return response


def _check_origin(request: Request) -> None:
    acts = request.method == "POST" or "key" in request.query_params
    if acts and request.headers.get("sec-fetch-site", "none") not in ("none", "same-origin"):
        raise ForbiddenError("Another site sent this request. Open the console, and do it there.")


def _check_size(request: Request, most: int) -> None:
    length = request.headers.get("content-length", "")
    if request.method == "POST" and not (length.isdigit() and int(length) <= most):
        raise TooLargeError(f"This form may hold {most >> 10:,} KB. Shorten it.")


async def _admit(request: Request, *, leaving: bool) -> None:
    session_id = _session_id(request)
    bearer = request.headers.get("authorization", "").removeprefix("Bearer ")
    if not (secret := request.app.state.sessions.secret(session_id) or bearer):
        raise UnauthorizedError("")
    caller: Caller = await run_in_threadpool(request.app.state.auth.admit, secret)
    request.state.caller = caller
    request.state.token = sha256(f"form {session_id}{secret}".encode()).hexdigest()
    caller.require_role(OPERATE if request.method == "POST" and not leaving else AUDIT)
    if "agent" in request.path_params:
        caller.require_agent(request.path_params["agent"])
    if request.method == "POST":
        most = _LARGEST_SIGN_IN if leaving else MOST_BYTES
        _check_size(request, most)
        sent = str((await request.form(max_part_size=most)).get("token", ""))
        if not hmac.compare_digest(sent.encode(), request.state.token.encode()):
            raise ForbiddenError("That form is out of date. Reload its page, and send it again.")


def _refusal(request: Request, error: MinutebookError) -> Response:
    status, _ = status_of(error)
    if isinstance(error, UnauthorizedError) or request.url.path == _SIGN_IN:
        here = f"{request.url.path}?{request.url.query}"
        then = here if request.method == "GET" and here.startswith("/agents/") else "/"
        return page(request, "sign_in", status, message=str(error), then=then)
    return page(request, "error", status, message=str(error), status=status)


def _session_id(request: Request) -> str:
    return request.cookies.get(_cookie(request), "")


def _cookie(request: Request) -> str:
    return f"minutebook-{request.url.port or 0}"
