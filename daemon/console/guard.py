"""The checks before every page: the caller's key and role, and a form's origin (CSRF) and size."""

import hmac
from collections.abc import Callable, Coroutine
from hashlib import sha256
from typing import Any
from urllib.parse import quote

import sqlalchemy as sa
from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException

from minutebook.daemon.api import responses
from minutebook.daemon.api.access import Caller
from minutebook.daemon.api.catalog import AUDIT, OPERATE
from minutebook.daemon.api.errors import InvalidError, UnauthorizedError
from minutebook.daemon.api.wire import MAX_BYTES
from minutebook.daemon.console.rendering import HEADERS, page
from minutebook.daemon.console.sessions import session_of
from minutebook.events.errors import ForbiddenError, MinutebookError, NotFoundError, TooLargeError

_LARGEST_SIGN_IN = 1 << 16
SIGN_IN, SIGN_OUT = "/sign-in", "/sign-out"
_API_ROOTS = ("v1", "health", "openapi.json")


class PageRoute(APIRoute):
    """Auditors may read every page. Only operators may send a form."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def guarded(request: Request) -> Response:
            try:
                _check_origin(request)
                if self.path == SIGN_IN:
                    _check_size(request, _LARGEST_SIGN_IN)
                else:
                    await _admit(request, leaving=self.path == SIGN_OUT)
                if request.method == "POST":
                    response: Response = await request.app.state.submissions.once(request, handle)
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


def from_another_site(request: Request) -> bool:
    return request.headers.get("sec-fetch-site", "none") not in ("none", "same-origin")


def _check_origin(request: Request) -> None:
    if request.method == "POST" and from_another_site(request):
        raise ForbiddenError("Another site sent this request. Open the console, and do it there.")


def _check_size(request: Request, most: int) -> None:
    length = request.headers.get("content-length", "")
    if request.method == "POST" and not (length.isdigit() and int(length) <= most):
        raise TooLargeError(f"This form may hold {most >> 10:,} KB. Shorten it.")


async def _admit(request: Request, *, leaving: bool) -> None:
    session_id = session_of(request)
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
        most = _LARGEST_SIGN_IN if leaving else MAX_BYTES
        _check_size(request, most)
        sent = str((await request.form(max_part_size=most)).get("token", ""))
        if not hmac.compare_digest(sent.encode(), request.state.token.encode()):
            raise ForbiddenError("That form is out of date. Reload its page, and send it again.")


def _refusal(request: Request, error: MinutebookError) -> Response:
    if isinstance(error, UnauthorizedError) or request.url.path == SIGN_IN:
        here = f"{quote(request.url.path)}?{request.url.query}".removesuffix("?")
        return ask_for_key(request, here if request.method == "GET" else "/", error)
    return page(request, "error", error=error)


def ask_for_key(request: Request, then: str, error: MinutebookError | None = None) -> Response:
    # A browser holds its cookie back when another site links here, so it may be signed in.
    elsewhere = from_another_site(request)
    return page(request, "sign_in", error=error, then=own_page(then), elsewhere=elsewhere)


def own_page(url: str) -> str:
    """Return a URL if it is a page of the console, and so safe to redirect to, or else "/"."""
    return url if url.startswith("/agents/") else "/"
