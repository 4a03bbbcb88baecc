"""Reads tool calls, and their results, out of a handler's record or a conversation's messages."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

from minutebook.events.encoding import Json
from minutebook.memory.apis.base import json_object, mapping, parsed, string
from minutebook.memory.decisions.decision import Call
from minutebook.memory.decisions.predictions import RAISES
from minutebook.memory.feedback import transient
from minutebook.memory.model import Message
from minutebook.memory.rulebook.evidence import Episode, Transition
from minutebook.memory.rulebook.sandboxed.executable import UNKNOWN

_ERROR = re.compile(
    r"\W*(\w*(error|exception)|failed|failure)( \w*\d+)?\s*([:.!(\]]|- |$)"
    r"|\W*(failed to|error (in|while|\w+ing)) ",
    re.I,
)
_AMBIGUOUS_WORDS = re.compile(r"(?<!service)(?<!service )unavailable|temporar|try again", re.I)
"""These may mean an outage, but as often are the tool's own answer, as of an item out of stock."""
_OUTCOME_FIELDS = ("ok", "success", "error", "isError", "is_error", "status")
_INTERNAL_CALL = re.compile(r"decide |.*: \w+$")
"""The names under which calls of other handlers, and of an agent's methods, are recorded."""


@dataclass(frozen=True, slots=True)
class ToolCall:
    name: str
    arguments: dict[str, Json]
    result: Json = None
    as_text: bool = False
    """Whether the result came as JSON in a string."""

    @classmethod
    def of(cls, name: str, request: Json, result: Json = None) -> Self:
        """Take a call as it is recorded. Positional arguments become `argument1` and so on."""
        named = dict(mapping(request))
        listed = named.pop("*") if isinstance(named.get("*"), list) else ()
        positional = {f"argument{n}": one for n, one in enumerate(listed, 1)}
        named.pop("idempotency_key", None)
        value = parsed(result)
        return cls(name, positional | named, value, as_text=value is not result)

    @property
    def action(self) -> dict[str, Json]:
        return {"name": self.name, "arguments": self.arguments}


def fails(result: Json) -> bool:
    """Whether a result is an error: an exception, text such as "Error: …", or a record of one."""
    if isinstance(result, dict):
        refused = any(result.get(name) is False for name in ("ok", "success"))
        flagged = any(result.get(name) for name in ("error", "isError", "is_error"))
        raised = result.keys() == {"error", RAISES}
        return refused or flagged or raised or result.get("status") == "error"
    return isinstance(result, str) and bool(_ERROR.match(result))


def would_fail(predicted: Json) -> bool | None:
    """Whether a predicted result is an error. None if the part that would tell is unknown."""
    telling = map(predicted.get, _OUTCOME_FIELDS) if isinstance(predicted, dict) else [predicted]
    unknown = any(isinstance(part, str) and part.startswith(UNKNOWN) for part in telling)
    return None if unknown and RAISES not in mapping(predicted) else fails(predicted)


def of_handler(call: Call) -> ToolCall | None:
    """Convert a handler's call of a tool or an effect. None for other calls, and for outages."""
    answered = call.status in ("returned", "raised") and not (call.aside or call.cancelled)
    if call.sort not in ("tool", "effect") or not answered or _INTERNAL_CALL.match(call.name):
        return None
    if transient.is_transient(call) and transient.is_transient(
        replace(call, reply=_without_ambiguous_words(call.reply))
    ):
        return None
    error = mapping(call.reply)
    raised = {"error": error.get("message"), RAISES: error.get("type")}
    return ToolCall.of(call.name, call.request, raised if call.status == "raised" else call.reply)


def in_messages(messages: Sequence[Message]) -> Iterator[ToolCall]:
    """Yield each call that has a result. An id counts only until the model's next reply."""
    asked: list[Json] = []
    for message in messages:
        if message.role == "assistant":
            asked = list(message.extra.get("tool_calls", ()))
        elif message.role == "tool" and asked:
            wanted = message.extra.get("tool_call_id")
            call = next((one for one in asked if one["id"] == wanted), asked[0])
            asked.remove(call)
            name, arguments = (string(call["function"][key]) for key in ("name", "arguments"))
            made = ToolCall.of(name, json_object(arguments), message.content)
            if not (
                fails(made.result)
                and transient.is_transient_text(_without_ambiguous_words(made.result))
            ):
                yield made


def added(before: Sequence[ToolCall], now: Sequence[ToolCall]) -> Iterator[int]:
    """Yield the index of each call in a request that the request before it did not hold."""
    left = list(before)
    for index, call in enumerate(now):
        if call in left:
            left.remove(call)
        else:
            yield index


def episode(calls: Iterable[tuple[int, ToolCall]]) -> Episode:
    """Make an episode of one conversation's calls, each with its position. It needs one."""
    steps = tuple(Transition(at, None, call.action, call.result, "playing") for at, call in calls)
    return Episode(steps[0].position, None, steps)


def _without_ambiguous_words(failure: Json) -> Json:
    """Return a failure without the words that need not mean an outage."""
    if isinstance(failure, dict):
        return {key: _without_ambiguous_words(part) for key, part in failure.items()}
    return _AMBIGUOUS_WORDS.sub("", failure) if isinstance(failure, str) else failure
