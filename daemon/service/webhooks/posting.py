"""One attempt at a delivery, as version 1.0.0 of the Standard Webhooks specification has it."""

import asyncio
import hmac
import secrets
import time
from base64 import b64decode, b64encode
from dataclasses import dataclass
from datetime import timedelta
from functools import cache
from http import HTTPStatus

import httpx

TIMEOUT = timedelta(seconds=15)
"""For the whole attempt, however slowly the receiver answers."""

_PREFIX = "whsec_"
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_tls = cache(httpx.create_ssl_context)


@dataclass(frozen=True, slots=True)
class Receiver:
    url: str
    secret: str


@dataclass(frozen=True, slots=True)
class Failure:
    error: str
    """It quotes neither the URL nor the receiver's answer."""
    gone: bool = False
    """Whether the receiver wants no more messages."""
    retry_after: int = 0
    """How many seconds the receiver asked to be left alone."""


def new_secret() -> str:
    return _PREFIX + b64encode(secrets.token_bytes(32)).decode()


def signature(secret: str, message: str, timestamp: int, body: str) -> str:
    key = b64decode(secret.removeprefix(_PREFIX))
    digest = hmac.digest(key, f"{message}.{timestamp}.{body}".encode(), "sha256")
    return f"v1,{b64encode(digest).decode()}"


def post(receiver: Receiver, message: str, body: str) -> Failure | None:
    """Sign and send a message. Return None if the receiver accepted it."""
    try:
        answer = asyncio.run(_post(receiver, message, body))
    except TimeoutError:
        return Failure(f"No answer in {TIMEOUT.seconds} seconds.")
    except Exception as error:  # noqa: BLE001 - whatever stops a delivery must show in the list.
        return Failure(f"{type(error).__name__}: {_cause(error)}.")
    if answer.is_success:
        return None
    status = answer.status_code
    if status == HTTPStatus.GONE:
        return Failure("HTTP 410, so nothing more is sent. Remove it, or add it again.", gone=True)
    hint = " Redirects are not followed." if answer.is_redirect else ""
    wait = answer.headers.get("retry-after", "")
    return Failure(f"HTTP {status}.{hint}", retry_after=int(wait[:9]) if wait.isdecimal() else 0)


async def _post(receiver: Receiver, message: str, body: str) -> httpx.Response:
    """Return the answer's status and headers. Its body is never read."""
    timestamp, url = int(time.time()), httpx.URL(receiver.url)
    headers = {
        "content-type": "application/json",
        "user-agent": "minutebook",
        "webhook-id": message,
        "webhook-timestamp": str(timestamp),
        "webhook-signature": signature(receiver.secret, message, timestamp, body),
    }
    may_proxy = url.host not in _LOOPBACK
    async with (
        asyncio.timeout(TIMEOUT.total_seconds()),
        httpx.AsyncClient(verify=_tls(), timeout=None, trust_env=may_proxy) as client,
        client.stream("POST", url, content=body, headers=headers) as answer,
    ):
        return answer


def _cause(error: BaseException) -> str:
    """Return the system's own words for a failure, such as a bad certificate or an unknown host."""
    while inner := error.__cause__ or error.__context__:
        error = inner
    return (isinstance(error, OSError) and error.strerror) or "the connection failed"
