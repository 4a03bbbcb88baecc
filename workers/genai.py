"""Spans and metrics by OpenTelemetry's conventions for generative AI, version 0.1.0.

Prompts, replies, queries and tools' arguments are left out unless `CONTENT` is "true", because
erasure cannot reach a collector. Secrets are redacted either way.
"""

import json
import os
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from contextvars import copy_context
from dataclasses import dataclass
from functools import partial

from opentelemetry import metrics
from opentelemetry.trace import Span, SpanKind, use_span

from minutebook.events.encoding import Json
from minutebook.events.redaction import redact
from minutebook.memory.decisions.tapes.base import known_secrets
from minutebook.memory.decisions.tapes.live import LiveTape
from minutebook.memory.decisions.tapes.step import CallResult, PendingCall
from minutebook.memory.decisions.waiters import Waiter
from minutebook.memory.model import Message, Reply, Request, Stream, StreamingModel
from minutebook.workers.spans import traced

CONTENT = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"

_PROVIDERS = {
    "azure": "azure.ai.openai",
    "bedrock": "aws.bedrock",
    "gemini": "gcp.gemini",
    "moonshot": "moonshot_ai",
    "vertex_ai": "gcp.vertex_ai",
    "xai": "x_ai",
}
"""The providers that litellm and the conventions name differently."""
_FAMILIES = {"claude": "anthropic", "gpt": "openai", "gemini": "gcp.gemini", "relay:": "relay"}
_NUMERIC_OPTIONS = ("max_tokens", "seed", "temperature", "top_p")

_meter = metrics.get_meter("minutebook")
_durations = {
    operation: _meter.create_histogram(
        f"gen_ai.{prefix}.duration",
        unit="s",
        explicit_bucket_boundaries_advisory=[0.01 * 2**n for n in range(14)],
    )
    for operation, prefix in {
        "chat": "client.inference",
        "execute_tool": "execute_tool",
        "invoke_agent": "invoke_agent",
        "retrieval": "retrieval",
    }.items()
}
_tokens = {
    kind: _meter.create_histogram(
        f"gen_ai.client.inference.operation.{kind}_tokens",
        unit="{token}",
        explicit_bucket_boundaries_advisory=[4**n for n in range(14)],
    )
    for kind in ("input", "output")
}


@dataclass(frozen=True)
class TracedModel:
    """A model whose every call is a `chat` span."""

    model: StreamingModel
    name: str

    def complete(self, request: Request) -> Reply:
        with self._chat(request) as span:
            return self._record_reply(span, self.model.complete(request))

    def stream(self, request: Request) -> Stream:
        """Stream in a separate context, so that the span is never current in the consumer's."""
        context, stream = copy_context(), self._stream(request)
        try:
            while (part := context.run(next, stream, None)) is not None:
                yield part
        finally:
            context.run(stream.close)

    def _stream(self, request: Request) -> Stream:
        with self._chat(request) as span, closing(self.model.stream(request)) as stream:
            while isinstance(part := next(stream), str):
                yield part
            self._record_reply(span, part)
        yield part

    @property
    def _labels(self) -> dict[str, str]:
        return {
            "gen_ai.operation.name": "chat",
            "gen_ai.provider.name": _provider(self.name),
            "gen_ai.request.model": self.name,
        }

    @contextmanager
    def _chat(self, request: Request) -> Iterator[Span]:
        with _operation("chat", self.name, self._labels, SpanKind.CLIENT) as span:
            span.set_attribute("minutebook.purpose", request.purpose)
            for option in _NUMERIC_OPTIONS:
                if isinstance(value := request.options.get(option), int | float):
                    span.set_attribute(f"gen_ai.request.{option}", value)
            capture(span, "gen_ai.input.messages", lambda: list(map(_message, request.messages)))
            try:
                yield span
            except Exception as error:
                for histogram in _tokens.values():
                    histogram.record(0, self._labels | {"error.type": type(error).__name__})
                raise

    def _record_reply(self, span: Span, reply: Reply) -> Reply:
        span.set_attribute("gen_ai.response.finish_reasons", [reply.finish])
        said: Json = _message(Message("assistant", reply.text))
        if reply.reasoning:
            said["parts"].insert(0, {"type": "reasoning", "content": reply.reasoning})
        capture(span, "gen_ai.output.messages", lambda: [said])
        for kind, used in (("input", reply.input_tokens), ("output", reply.output_tokens)):
            span.set_attribute(f"gen_ai.usage.{kind}_tokens", used)
            _tokens[kind].record(used, self._labels)
        return reply


class TracedTape(LiveTape):
    """Each tool or effect that really runs is an `execute_tool` span."""

    async def perform(self, pending: PendingCall, waiter: Waiter) -> CallResult:
        step = pending.step
        if step.sort not in ("tool", "effect"):
            return await super().perform(pending, waiter)
        name = redact(step.name)
        with (
            suppress(Exception),
            _operation("execute_tool", name, {"gen_ai.tool.name": name}) as span,
        ):
            effect = step.sort == "effect"
            span.set_attributes({"gen_ai.tool.type": "function", "minutebook.effect": effect})
            capture(span, "gen_ai.tool.call.arguments", lambda: self._redacted(step.request))
            outcome = await super().perform(pending, waiter)
            if isinstance(outcome.error, Exception):  # The span notes its type.
                raise outcome.error
            if reply := pending.reply:
                capture(span, "gen_ai.tool.call.result", lambda: self._redacted(reply.json))
        return outcome

    def _redacted(self, value: Json) -> Json:
        return redact(value, self.secrets)


@contextmanager
def deciding(agent: str) -> Iterator[Span]:
    with _operation("invoke_agent", agent, {"gen_ai.agent.name": agent}) as span:
        yield span


@contextmanager
def deciding_in_parts(agent: str) -> Iterator[Callable[[], AbstractContextManager[Span]]]:
    """Trace a generator's decision. The span is current in each part, and not in the consumer."""
    context, operation = copy_context(), deciding(agent)
    span = context.run(operation.__enter__)
    try:
        yield partial(use_span, span, record_exception=False, set_status_on_exception=False)
    finally:
        context.run(operation.__exit__, *sys.exc_info())


@contextmanager
def recalling(agent: str, query: str, k: int) -> Iterator[Span]:
    with _operation("retrieval", agent, {}) as span:
        span.set_attributes(
            {"gen_ai.data_source.id": agent, "gen_ai.retrieval.top_k": min(k, 2**31)}
        )
        capture(span, "gen_ai.retrieval.query.text", lambda: query)
        yield span


def capture(span: Span, attribute: str, content: Callable[[], Json]) -> None:
    """Put users' text on a span, if the operator has asked for that."""
    if span.is_recording() and os.getenv(CONTENT, "").lower() in ("true", "span_only"):
        value = redact(content(), known_secrets())
        span.set_attribute(attribute, _text(value) if isinstance(value, str) else json.dumps(value))


@contextmanager
def _operation(
    name: str, target: str, labels: Mapping[str, str], kind: SpanKind = SpanKind.INTERNAL
) -> Iterator[Span]:
    """Trace an operation and record its duration. `labels` must have few distinct values."""
    labels = {"gen_ai.operation.name": name} | {key: _text(one) for key, one in labels.items()}
    started = time.monotonic()
    try:
        with traced(f"{name} {_text(target)}", labels, kind=kind) as span:
            yield span
    except Exception as error:
        labels["error.type"] = type(error).__name__
        raise
    finally:
        _durations[name].record(time.monotonic() - started, labels)


def _message(message: Message) -> dict[str, Json]:
    content = message.content
    parts = [{"type": "text", "content": content}] if isinstance(content, str) else content
    return {"role": message.role, "parts": parts or []}


def _provider(model: str) -> str:
    for family, provider in _FAMILIES.items():
        if model.startswith(family):
            return provider
    prefix, slash, _ = model.partition("/")
    return _PROVIDERS.get(prefix, prefix) if slash else "litellm"


def _text(text: str) -> str:
    """Replace lone surrogates, for which protobuf would refuse the whole batch."""
    return text.encode(errors="replace").decode()
