"""Which browsers are signed in, and the cookie that each holds."""

import secrets
import time

from fastapi import Request

_LIFETIME_SECONDS = 12 * 3600


class Sessions:
    """Maps random session ids to keys.

    A cookie must not hold the key itself, because browsers send it to every port of the host.
    """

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


def session_of(request: Request) -> str:
    return request.cookies.get(cookie_name(request), "")


def cookie_name(request: Request) -> str:
    return f"minutebook-{request.url.port or 0}"
