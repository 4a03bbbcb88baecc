"""Reads litellm's stream, and joins its chunks into the response that a plain call gives."""

from collections.abc import Iterator
from typing import Any

from minutebook.events.encoding import Json

_TEXT_OF = {"reasoning.text": "text", "reasoning.summary": "summary"}
"""For each type of OpenRouter's reasoning details, the key whose text comes in pieces."""


class Chunks:
    """Collects a stream's chunks, and what litellm would lose: a refusal, gateways' signatures."""

    def __init__(self, source: Any) -> None:
        import openai  # litellm has loaded it by now.

        self._source = source
        self._chunks: list[Any] = []
        self._refusal = ""
        if isinstance(source.completion_stream, openai.Stream):
            source.completion_stream = self._noting_refusal(source.completion_stream)

    def content(self) -> Iterator[str]:
        for chunk in self._source:
            self._chunks.append(chunk)
            yield from (choice.delta.content or "" for choice in chunk.choices)

    @property
    def finished(self) -> bool:
        """Whether the provider ended its reply. litellm's last chunk says "stop" regardless."""
        return bool(self._source.received_finish_reason or self._source.intermittent_finish_reason)

    def joined(self, litellm: Any) -> Any:
        response = litellm.stream_chunk_builder(
            self._chunks, self._source.messages, logging_obj=self._source.logging_obj
        )
        message = response.choices[0].message
        deltas = [choice.delta for chunk in self._chunks for choice in chunk.choices]
        message.refusal = self._refusal or message.get("refusal")
        message.reasoning_details = _joined_details(deltas)
        calls = {call.id: call for call in message.tool_calls or ()}
        for delta in deltas:
            message.extra_content = delta.get("extra_content") or message.get("extra_content")
            for call in delta.tool_calls or ():
                if call.id in calls and call.get("extra_content"):
                    calls[call.id].extra_content = call.extra_content
        return response

    def _noting_refusal(self, stream: Any) -> Iterator[Any]:
        with stream:
            for chunk in stream:
                for choice in chunk.choices or ():
                    self._refusal += getattr(choice.delta, "refusal", None) or ""
                yield chunk


def _joined_details(deltas: list[Any]) -> list[dict[str, Json]]:
    details: list[dict[str, Json]] = []
    for part in (part for delta in deltas for part in delta.get("reasoning_details") or ()):
        last = details[-1] if details else {}
        text = _TEXT_OF.get(part.get("type"))
        if text and all(last.get(key) == part.get(key) for key in ("type", "index")):
            whole = (last.get(text) or "") + (part.get(text) or "")
            last |= {key: value for key, value in part.items() if value} | {text: whole}
        else:
            details.append(dict(part))
    return details
