"""Signing in with a key or a link, and signing out."""

from typing import Annotated

from fastapi import Form, Request, Response

from minutebook.daemon.api.access import Caller
from minutebook.daemon.api.catalog import AUDIT
from minutebook.daemon.api.errors import UnauthorizedError
from minutebook.daemon.console.guard import (
    SIGN_IN,
    SIGN_OUT,
    ask_for_key,
    from_another_site,
    new_router,
    own_page,
)
from minutebook.daemon.console.rendering import go_to, page
from minutebook.daemon.console.sessions import cookie_name, session_of
from minutebook.events.errors import MinutebookError

router = new_router()


@router.get(SIGN_IN)
def follow_link(request: Request, key: str = "") -> Response:
    """Sign in with a link. If another site led here, ask first: it may have chosen the key."""
    if not key:
        return ask_for_key(request, "/")
    if from_another_site(request):
        caller = _authenticate(request, key)
        return page(request, "confirm_sign_in", offered=caller.key, secret=caller.secret)
    return sign_in(request, key)


@router.post(SIGN_IN)
def sign_in(
    request: Request, key: Annotated[str, Form()] = "", then: Annotated[str, Form()] = "/"
) -> Response:
    try:
        caller = _authenticate(request, key)
    except MinutebookError as error:
        return ask_for_key(request, then, error)
    response = go_to(own_page(then))
    request.app.state.sessions.revoke(session_of(request))
    issued, secure = request.app.state.sessions.issue(caller.secret), _is_https(request)
    response.set_cookie(
        cookie_name(request), issued, httponly=True, samesite="strict", secure=secure
    )
    return response


@router.post(SIGN_OUT)
def sign_out(request: Request) -> Response:
    request.app.state.sessions.revoke(session_of(request))
    response = go_to(SIGN_IN)
    response.delete_cookie(cookie_name(request))
    return response


def _authenticate(request: Request, pasted: str) -> Caller:
    """Return the caller behind a key, or behind a whole link that holds one."""
    if not (secret := pasted.rpartition("?key=")[2].strip()):
        raise UnauthorizedError("Paste a key, or a link that holds one.")
    caller: Caller = request.app.state.auth.admit(secret)
    caller.require_role(AUDIT)
    return caller


def _is_https(request: Request) -> bool:
    """Whether the browser uses TLS. Any proxy may say so, since that only restricts the cookie."""
    told = (request.headers.get(name, "") for name in ("x-forwarded-proto", "origin"))
    return any(sign.startswith("https") for sign in (request.url.scheme, *told))
