"""The client's backend over HTTP: the same operations, results and errors as the local one."""

import json
import os
import socket
import threading
import time
import uuid
from collections.abc import Iterator, Mapping
from functools import cache, partial
from typing import Any, ParamSpec, TypeVar, cast, get_args
from urllib.parse import quote
from weakref import WeakValueDictionary

import httpx
from opentelemetry import propagate
from pydantic import TypeAdapter

from minutebook.daemon.api import errors, wire
from minutebook.daemon.api.catalog import OPERATIONS
from minutebook.daemon.api.operation import LONGEST_PAGE, Operation, Paging
from minutebook.daemon.client import backend
from minutebook.events.encoding import Json
from minutebook.events.errors import MinutebookError, NotFoundError, TooLargeError

P = ParamSpec("P")
R = TypeVar("R")

_BY_FUNCTION = {operation.function: operation for operation in OPERATIONS}
_UNAVAILABLE = (502, 503, 504)
"""The statuses that mean that the database, or the daemon behind a proxy, is unavailable."""
_adapter = cache(TypeAdapter[Any])
_TIMEOUT = httpx.Timeout(600, connect=5)  # A proposal waits for its verdict.
_LIMITS = httpx.Limits(max_connections=None, max_keepalive_connections=20)
_MAX_AT_ONCE = 8
"""The limit for one route of one agent. Further requests queue here, and block no others."""
_KEEPALIVES = {"TCP_KEEPIDLE": 10, "TCP_KEEPINTVL": 5, "TCP_KEEPCNT": 3, "TCP_USER_TIMEOUT": 25_000}
"""A server whose host has gone closes no socket. These end the wait for it after 25 seconds."""


class Remote:
    def __init__(self, url: str, key: str | None) -> None:
        key = (key or "").strip()
        if not (key and key.isascii() and key.isprintable()):
            raise errors.UnauthorizedError(
                "A server needs a key: connect(url, key). `minutebook keys create` makes one."
            )
        headers = {"Authorization": f"Bearer {key}", wire.NON_FINITE_HEADER: "literal"}
        self._open = partial(
            httpx.Client, base_url=_checked(url), headers=headers, timeout=_TIMEOUT, limits=_LIMITS
        )
        self._clients = {os.getpid(): self._open()}
        self._queues: WeakValueDictionary[object, threading.Semaphore] = WeakValueDictionary()
        self._queueing = threading.Lock()

    @property
    def _http(self) -> httpx.Client:
        """Return this process's client. A forked child would read its parent's responses."""
        process = os.getpid()
        return self._clients.get(process) or self._clients.setdefault(process, self._open())

    def call(
        self, operation: backend.Operation[P, R], agent: str, /, *args: P.args, **kwargs: P.kwargs
    ) -> R:
        if (offered := _BY_FUNCTION.get(operation)) is None:
            raise MinutebookError(
                f"The HTTP API does not offer {operation.__name__}. Connect without a URL."
            )
        given = offered.flatten(*args, **kwargs)
        in_path = {"agent": agent} | {name: given.pop(name) for name in offered.in_path}
        path = offered.template.format_map({n: _segment(n, v) for n, v in in_path.items()})
        if offered.paging:
            return cast(R, self._gather(offered, offered.paging, path, given))
        with self._queueing:
            route = os.getpid(), agent, offered
            queue = self._queues.setdefault(route, threading.Semaphore(_MAX_AT_ONCE))
        with queue:
            answer = self._send(offered, path, given)
        return cast(R, _parsed(offered.returns, answer[offered.under] if offered.under else answer))

    def close(self) -> None:
        self._http.close()

    def _gather(self, offered: Operation, paging: Paging, path: str, given: dict[str, Any]) -> Any:
        """Fetch every page of a list."""
        pages = self._pages(offered, paging, path, given)
        if offered.streams:
            (kind,) = get_args(offered.returns)
            return (_parsed(kind, entry) for page in pages for entry in page[paging.field])
        whole = next(pages)
        whole[paging.field] += [entry for page in pages for entry in page[paging.field]]
        return _parsed(offered.returns, whole)

    def _pages(
        self, offered: Operation, paging: Paging, path: str, given: dict[str, Any]
    ) -> Iterator[Json]:
        wanted = given.get("limit")
        while True:
            limit = LONGEST_PAGE if wanted is None else min(wanted, LONGEST_PAGE)
            page = self._send(offered, path, given | {"limit": limit})
            wanted = None if wanted is None else wanted - len(page[paging.field])
            yield page
            if page["next"] is None or wanted == 0:
                return
            given["after"] = page["next"]
            if "version" in page and any(p.name == "at" for p in offered.parameters):
                given["at"] = page["version"]

    def _send(self, offered: Operation, path: str, given: Mapping[str, Any]) -> Json:
        """Send a request, with retries. That is safe, since no write is made twice."""
        request = self._request(offered, path, given)
        request.extensions["trace"] = _keep_alive
        for pause in (*backend.PAUSES, None):
            try:
                response = self._http.send(request)
            except httpx.HTTPError as error:
                if pause is None or isinstance(error, httpx.ReadTimeout):
                    raise errors.UnreachableError(
                        f"The server at {request.url.netloc.decode()} is out of reach: "
                        f"{error or type(error).__name__}. Is `minutebook serve` running there?"
                    ) from error
            else:
                temporary = (
                    response.status_code in _UNAVAILABLE or "Retry-After" in response.headers
                )
                if pause is None or not temporary:
                    break
            time.sleep(pause)
        return _answer(response)

    def _request(self, offered: Operation, path: str, given: Mapping[str, Any]) -> httpx.Request:
        needs_key = offered.writes and not _is_made_once(offered, given)
        headers = {"Idempotency-Key": uuid.uuid4().hex} if needs_key else {}
        propagate.inject(headers)
        try:
            body = wire.dumps(given)
            if offered.method == "GET":
                query = {n: value for n, value in json.loads(body).items() if value is not None}
                return self._http.build_request("GET", path, params=query, headers=headers)
        except (ValueError, RecursionError, httpx.InvalidURL) as error:
            raise MinutebookError(f"The request cannot be sent: {error}. Correct it.") from error
        if len(body) > wire.MAX_BYTES:
            raise TooLargeError(f"The request is over {wire.MAX_BYTES >> 20} MB. Split it up.")
        headers["Content-Type"] = "application/json"
        return self._http.build_request("POST", path, content=body, headers=headers)


def _is_made_once(offered: Operation, given: Mapping[str, Any]) -> bool:
    """Whether the log itself would show a write to be a repeat, which saves the server commits.

    It does for an attempt's write to a decision that is named, by its id or by its key.
    """
    return bool(given.get("attempt") and ("decision" in offered.in_path or given.get("key")))


def _keep_alive(event: str, details: Mapping[str, Any]) -> None:
    """Set TCP keep-alives. A transport could, but httpx then ignores the proxy variables."""
    if event.endswith("connect_tcp.complete"):
        opened = details["return_value"].get_extra_info("socket")
        opened.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        for name, value in _KEEPALIVES.items():
            if hasattr(socket, name):
                opened.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), value)


def _checked(url: str) -> httpx.URL:
    advice = MinutebookError("The server's URL cannot be read. Write it as http://HOST:PORT.")
    try:
        parsed = httpx.URL(url)
    except httpx.InvalidURL:
        raise advice from None
    if parsed.scheme not in ("http", "https") or not parsed.host:
        raise advice
    return parsed


def _segment(name: str, value: object) -> str:
    text = str(value)
    if not text.strip(".") or "/" in text or not text.isprintable():
        raise NotFoundError(f"There is no {name} {text!r}. Check the spelling.")
    return quote(text, safe="")


def _answer(response: httpx.Response) -> Json:
    try:
        body = json.loads(response.content)
        if response.is_success:
            return body
        refusal = errors.Refusal(body["error"], body["message"])
    except (ValueError, TypeError, KeyError):
        raise MinutebookError(
            f"{response.url.netloc.decode()} answered {response.status_code}, and not as "
            "Minutebook does. Check the URL, and any proxy in between."
        ) from None
    raise errors.error_of(refusal)


def _parsed(annotation: Any, value: Json) -> Any:
    return _adapter(annotation).validate_python(value)
