"""The providers behind the proxy: where they are, their keys, and a model that calls them.

An address or a key is always this process's own setting, and never comes from a request.
"""

import os
from collections.abc import Mapping
from dataclasses import dataclass

import httpx

from minutebook.events.encoding import encode
from minutebook.events.errors import MinutebookError
from minutebook.events.redaction import REDACTED
from minutebook.memory.apis import Api
from minutebook.memory.apis.answers import Answer
from minutebook.memory.conversations.responding import ApiCall
from minutebook.memory.model import ModelError, Reply, Request, Stream
from minutebook.workers.models.provider import PURPOSE_HEADER

_BASE_URLS = {"openai": "https://api.openai.com/v1", "anthropic": "https://api.anthropic.com"}
_SHORTEST_KEY = 8
"""A shorter one is a placeholder, for a server that asks for none."""
_NOT_PASSED = {
    *("connection", "keep-alive", "transfer-encoding", "trailer", "upgrade", "proxy-authenticate"),
    *("content-length", "content-encoding", "date", "server", "set-cookie", "alt-svc"),
    *("strict-transport-security", "access-control-allow-origin", "minutebook-decision"),
    "location",  # An SDK would follow it, with its key for the proxy.
}


@dataclass(frozen=True)
class Upstream:
    api: Api
    base_url: str
    key: str

    @classmethod
    def of(cls, api: Api, wrapped: str | None = None) -> "Upstream":
        """Find an API's provider. `wrapped` is the address that a wrapped client used."""
        prefix = api.provider.upper()
        own, sdks = (os.getenv(f"{prefix}_{name}") for name in ("API_BASE", "BASE_URL"))
        if sdks and "/v1/agents/" in sdks:  # It points this host's agents at the proxy.
            sdks = None
        known = [_base(api, url) for url in filter(None, (own, sdks))] or [_BASE_URLS[api.provider]]
        if wrapped is not None and wrapped not in known:
            raise MinutebookError(
                f"The call went to another address than this process's. Set {prefix}_API_BASE."
            )
        if not (key := os.getenv(f"{prefix}_API_KEY", "").strip()):
            raise MinutebookError(f"There is no key for the provider. Set {prefix}_API_KEY.")
        return cls(api, wrapped or known[0], key)

    @property
    def url(self) -> str:
        return self.base_url + self.api.path

    @property
    def headers(self) -> dict[str, str]:
        if self.api.provider == "anthropic":
            return {"x-api-key": self.key}
        return {"authorization": f"Bearer {self.key}"}

    @property
    def secret(self) -> bytes | None:
        """What to take out of its answers: some servers quote the key that they refuse."""
        return self.key.encode() if len(self.key) >= _SHORTEST_KEY else None


class UpstreamModel:
    """Sends a recorded request again, in its own API. `responding` builds what it takes."""

    def __init__(self, *, timeout: float) -> None:
        self._timeout = timeout

    def complete(self, request: Request) -> Reply:
        try:
            call = ApiCall(**request.options["call"])
            upstream = Upstream.of(call.codec, call.base_url)
        except (KeyError, TypeError, MinutebookError) as error:
            raise ModelError(f"the call cannot be repeated: {error}", bad_request=True) from None
        body = dict(call.request)
        if length := request.options.get("max_tokens"):  # The budget may have lowered it.
            body["max_tokens" if body.get("max_tokens") else call.codec.length_field] = length
        headers = version_headers(call.headers) | upstream.headers
        headers |= {"content-type": "application/json", PURPOSE_HEADER: request.purpose}
        try:
            response = httpx.post(
                upstream.url, content=encode(body), headers=headers, timeout=self._timeout
            )
        except httpx.HTTPError as error:
            raise ModelError(f"the provider gave no answer: {error!r}", transient=True) from error
        content = response.content
        answer = Answer(call.codec, response.status_code, passed_headers(response.headers))
        answer.add(
            content.replace(upstream.secret, REDACTED.encode()) if upstream.secret else content
        )
        if failure := (reply := answer.reply()).http.get("failure"):
            status = response.status_code
            transient = status in (200, 408, 409, 429) or status >= 500
            raise ModelError(
                failure, transient=transient, bad_request=status in (400, 404, 413, 422)
            )
        return reply

    def stream(self, request: Request) -> Stream:
        reply = self.complete(request)
        yield from filter(None, (reply.text, reply))


def version_headers(headers: Mapping[str, str]) -> dict[str, str]:
    """Return a request's headers that choose the API's version and features."""
    names = ("anthropic-version", "anthropic-beta", "openai-beta")
    return {name: headers[name] for name in names if name in headers}


def passed_headers(headers: httpx.Headers) -> dict[str, str]:
    """Return an answer's headers, but for those about its connection, encoding or origin."""
    return {k: v for k, v in headers.items() if k not in _NOT_PASSED and v.isascii()}


def _base(api: Api, url: str) -> str:
    """Accept an address with the API's whole path, or for Anthropic with its `/v1`."""
    url = url.strip().rstrip("/").removesuffix(api.path)
    return url.removesuffix("/v1") if api.provider == "anthropic" else url
