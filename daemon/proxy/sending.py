"""Sends a caller's request on to its provider, with the server's key in place of the caller's."""

import hashlib
from http.cookiejar import CookieJar, DefaultCookiePolicy

import httpx
from fastapi import Request

from minutebook.daemon.api.errors import UpstreamError
from minutebook.daemon.client.providers.secrets import SecretFilter
from minutebook.events.encoding import encode
from minutebook.events.errors import MinutebookError
from minutebook.memory.apis import Api
from minutebook.workers.models.upstream import Upstream, passed_headers, version_headers

_FORWARDED = ("accept", "user-agent", "x-client-request-id")
_TIMEOUT = httpx.Timeout(3600, connect=10)
"""The caller's own time-out ends a slow call, by hanging up."""


class Sender:
    """The connections to providers, which all agents share."""

    def __init__(self) -> None:
        no_cookies = CookieJar(DefaultCookiePolicy(allowed_domains=[]))
        limits = httpx.Limits(max_connections=None, max_keepalive_connections=100)
        self._client = httpx.AsyncClient(timeout=_TIMEOUT, limits=limits, cookies=no_cookies)

    async def send(
        self, request: Request, upstream: Upstream, content: bytes, below: str = ""
    ) -> httpx.Response:
        """Return the answer before its body is read. `below` is added to the API's path."""
        sent = self._client.build_request(
            request.method,
            upstream.url + below,
            params=request.url.query or None,
            headers=httpx.Headers(_headers(request) | upstream.headers, encoding="latin-1"),
            content=content,
        )
        return await self._client.send(sent, stream=True)

    async def close(self) -> None:
        await self._client.aclose()


class Unrecorded:
    """The `Relay` of an answer that is no decision."""

    def __init__(self, response: httpx.Response, upstream: Upstream) -> None:
        self._chunks, self._filter = response.aiter_bytes(), SecretFilter(upstream.secret)
        self._response, self.status = response, response.status_code
        self.headers = self._filter.headers(passed_headers(response.headers))

    async def read(self) -> bytes:
        return await self._filter.next(self._chunks)

    async def close(self) -> None:
        await self._response.aclose()


def upstream_of(api: Api) -> Upstream:
    try:
        return Upstream.of(api)
    except MinutebookError as error:  # The fault is the server's, and not the request's.
        raise UpstreamError(f"The server is not set up for {api.provider}. {error}") from None


def unreachable(error: httpx.HTTPError) -> UpstreamError:
    return UpstreamError(f"The provider gave no answer ({type(error).__name__}). Try again.")


def _headers(request: Request) -> dict[str, str]:
    own = {name: request.headers[name] for name in _FORWARDED if name in request.headers}
    if key := request.headers.get("idempotency-key"):  # Another agent's must not match it.
        scoped = encode([request.path_params["agent"], key])
        own["idempotency-key"] = hashlib.sha256(scoped).hexdigest()
    return own | version_headers(request.headers) | {"content-type": "application/json"}
