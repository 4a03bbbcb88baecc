"""Collects a provider's HTTP answer as it arrives, and reads the reply out of it."""

from collections.abc import Mapping
from dataclasses import replace

from minutebook.events.encoding import Json, as_text
from minutebook.memory.apis.api import Api
from minutebook.memory.apis.base import json_object, mapping
from minutebook.memory.apis.sse import EventBuffer, event_data
from minutebook.memory.model import Reply

_LONGEST_CAUSE = 400


class Answer:
    def __init__(self, api: Api, status: int = 0, headers: Mapping[str, str] | None = None) -> None:
        """With no status, nothing has come from the provider."""
        self._api, self.status, self.headers = api, status, dict(headers or {})
        self.is_stream = is_stream(self.headers)
        self.has_last_event = False
        self._chunks: list[bytes] = []
        self._events = EventBuffer()

    def add(self, chunk: bytes) -> None:
        self._chunks.append(chunk)
        if self.is_stream and (whole := self._events.add(chunk)):
            events = event_data(whole.decode(errors="replace"))
            self.has_last_event |= any(self._api.is_last(e) or _is_error(e) for e in events)

    def reply(self, cut_off: str = "", error: str | None = None) -> Reply:
        """`cut_off` says why reading stopped early, and `error` names the exception behind that.

        The reply's `http` has the `status`, `headers` and `body`, and any `failure` and `error`.
        """
        text = b"".join(self._chunks).decode(errors="surrogateescape")
        response = self._api.parse(text)
        http: dict[str, Json] = {"status": self.status, "headers": self.headers, "body": text}
        if identifier := self._api.identifier(response):
            http["id"] = identifier
        cause = response.get("error")
        whole = self.has_last_event or self._api.is_finished(response) or json_object(text)
        if error or (cut_off and not (cause or whole)):
            http |= {"failure": cut_off, "error": error}
        elif cause or self.status >= 300:
            said = as_text(mapping(cause).get("message") or cause or text)[:_LONGEST_CAUSE]
            http["failure"] = f"the provider answered with status {self.status}: {said}"
        elif not whole:
            http["failure"] = "the provider's answer ended before it held a whole reply"
        return replace(self._api.reply(response), http=http)


def is_stream(headers: Mapping[str, str]) -> bool:
    return "text/event-stream" in headers.get("content-type", "")


def _is_error(data: str) -> bool:
    event = json_object(data) if '"error"' in data else {}
    return bool(event.get("error")) or event.get("type") == "error"


def body_of(reply: Reply) -> bytes:
    return str(reply.http["body"]).encode(errors="surrogateescape")
