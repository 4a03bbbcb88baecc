"""The console's sign-in, and the checks of role and origin (CSRF) before every page."""

import hmac
import secrets
import time
from collections.abc import Callable, Coroutine
from hashlib import sha256
from typing import Annotated, Any
from urllib.parse import quote

import sqlalchemy as sa
from fastapi import APIRouter, FastAPI, Form, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException

from minutebook.daemon.api import responses
from minutebook.daemon.api.access import Caller
from minutebook.daemon.api.catalog import AUDIT, OPERATE
from minutebook.daemon.api.errors import InvalidError, UnauthorizedError
from minutebook.daemon.api.wire import MOST_BYTES
from minutebook.daemon.console.rendering import HEADERS, go_to, page
from minutebook.events.errors import ForbiddenError, MinutebookError, NotFoundError, TooLargeError

_LIFETIME_SECONDS = 12 * 3600
_LARGEST_SIGN_IN = 1 << 16
_SIGN_IN, _SIGN_OUT = "/sign-in", "/sign-out"
_API_ROOTS = ("v1", "health", "openapi.json")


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
                if request.method == "POST":
                    response: Response = await request.app.state.repeats.once(request, handle)
                else:
                    response = await handle(request)
            except RequestValidationError as error:
                field = error.errors()[0]["loc"][-1]
                response = _refusal(request, InvalidError(f"Check the value of {field}."))
            except (sa.exc.DataError, UnicodeEncodeError) as error:
                response = _refusal(request, responses.translate(error))
            except MinutebookError as error:
                response = _refusal(request, error)
            response.headers.update(HEADERS)
            return response

        return guarded


def new_router() -> APIRouter:
    return APIRouter(route_class=PageRoute)


def add_missing_page(app: FastAPI) -> None:
    """Answer an unknown path with a page, unless it is the API's."""

    async def missing(request: Request, error: Exception) -> Response:
        assert isinstance(error, HTTPException)
        if request.url.path.split("/")[1] in _API_ROOTS:
            return await responses.no_such_route(request, error)
        message = "There is no page at this address. Check it, or start from the list of agents."
        response = page(request, "error", error=NotFoundError(message))
        response.status_code = error.status_code
        response.headers.update({**HEADERS, **(error.headers or {})})
        return response

    app.add_exception_handler(HTTPException, missing)


router = new_router()


@router.get(_SIGN_IN)
def follow_link(request: Request, key: str = "") -> Response:
    """Sign in with a link. If another site led here, ask first: it may have chosen the key."""
    if not key:
        return _ask_for_key(request, "/")
    if _from_another_site(request):
        caller = _reader(request, key)
        return page(request, "confirm_sign_in", offered=caller.key, secret=caller.secret)
    return sign_in(request, key)


@router.post(_SIGN_IN)
def sign_in(
    request: Request, key: Annotated[str, Form()] = "", then: Annotated[str, Form()] = "/"
) -> Response:
    try:
        caller = _reader(request, key)
    except MinutebookError as error:
        return _ask_for_key(request, then, error)
    response = go_to(_own_page(then))
    request.app.state.sessions.revoke(_session_id(request))
    issued, secure = request.app.state.sessions.issue(caller.secret), _is_https(request)
    response.set_cookie(_cookie(request), issued, httponly=True, samesite="strict", secure=secure)
    return response


@router.post(_SIGN_OUT)
def sign_out(request: Request) -> Response:
    request.app.state.sessions.revoke(_session_id(request))
    response = go_to(_SIGN_IN)
    response.delete_cookie(_cookie(request))
    return response


def _reader(request: Request, pasted: str) -> Caller:
    """Return the caller behind a key, or behind a whole link that holds one."""
    if not (secret := pasted.rpartition("?key=")[2].strip()):
        raise UnauthorizedError("Paste a key, or a link that holds one.")
    caller: Caller = request.app.state.auth.admit(secret)
    caller.require_role(AUDIT)
    return caller


def _from_another_site(request: Request) -> bool:
    return request.headers.get("sec-fetch-site", "none") not in ("none", "same-origin")


def _is_https(request: Request) -> bool:
    """Whether the browser uses TLS. Any proxy may say so, since that only restricts the cookie."""
    told = (request.headers.get(name, "") for name in ("x-forwarded-proto", "origin"))
    return any(sign.startswith("https") for sign in (request.url.scheme, *told))


def _check_origin(request: Request) -> None:
    if request.method == "POST" and _from_another_site(request):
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
    if isinstance(error, UnauthorizedError) or request.url.path == _SIGN_IN:
        here = f"{quote(request.url.path)}?{request.url.query}".removesuffix("?")
        return _ask_for_key(request, here if request.method == "GET" else "/", error)
    return page(request, "error", error=error)


def _ask_for_key(request: Request, then: str, error: MinutebookError | None = None) -> Response:
    # A browser holds its cookie back when another site links here, so it may be signed in.
    elsewhere = _from_another_site(request)
    return page(request, "sign_in", error=error, then=_own_page(then), elsewhere=elsewhere)


def _own_page(url: str) -> str:
    return url if url.startswith("/agents/") else "/"


def _session_id(request: Request) -> str:
    return request.cookies.get(_cookie(request), "")


def _cookie(request: Request) -> str:
    return f"minutebook-{request.url.port or 0}"
