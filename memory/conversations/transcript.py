"""Reads a conversation's decisions as a chat, in which each message comes once.

A request may repeat the whole history, a trimmed one, or none of it. A tool's result comes in the
request after the one that called it, and is moved back to its call.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import ClassVar, TypeAlias

from minutebook.events.encoding import Json, encode
from minutebook.memory.apis.base import assistant, mapping, objects, parsed, string, tool_call
from minutebook.memory.conversations import history
from minutebook.memory.decisions.decision import Call, DecisionRecord, simplified
from minutebook.memory.model import Message


@dataclass(frozen=True, slots=True)
class Said:
    kind: ClassVar[str] = "said"
    role: str
    content: Json


@dataclass(slots=True)
class Asked:
    """A tool call that a model asked for."""

    kind: ClassVar[str] = "asked"
    id: str
    name: str
    arguments: Json
    answered: bool = False
    result: Json = None


@dataclass(frozen=True, slots=True)
class Made:
    """A step that the decision made itself."""

    kind: ClassVar[str] = "made"
    call: Call


Entry: TypeAlias = Said | Asked | Made


@dataclass(slots=True)
class Transcript:
    _said: Counter[bytes] = field(default_factory=Counter)
    """How often each message has come."""
    _request: list[bytes] = field(default_factory=list)
    _input: Json = None
    _replied: bool = False
    _instructions: Json = None
    _waiting: list[Asked] = field(default_factory=list)

    def add(self, record: DecisionRecord) -> list[Entry]:
        """Return what the next decision adds. It also fills in the results of earlier calls."""
        entries = self._heard(record)
        relayed = record.via != "handler"
        entries += [Made(call) for call in record.calls if not (relayed and call.sort == "llm")]
        reply = _reply(record)
        self._input, self._replied = record.input, reply is not None
        return entries + (self._entries(reply) if reply else [])

    def _heard(self, record: DecisionRecord) -> list[Entry]:
        given, entries = simplified(record.input), list[Entry]()
        messages = history.messages_in(record.handler, record.input) or _chat(given)
        if not messages:
            role = "user" if isinstance(given, str) else "input"
            return [] if given is None else self._entries(Message(role, given))
        instructions = [one.content for one in messages if one.role == "system"]
        if instructions != self._instructions:
            entries += (Said("system", text) for text in instructions)
        self._instructions = instructions
        for message in self._new(history.spoken(messages), record):
            entries += self._entries(message)
        return entries

    def _new(self, messages: Sequence[Message], record: DecisionRecord) -> list[Message]:
        """Return the messages of a request that have not come before."""
        keys, earlier = list(map(_key, messages)), len(history.up_to_last_reply(messages))
        goes_on = earlier or not self._replied or record.input == self._input
        repeated = len(self._request) if goes_on and _begins(keys, self._request) else 0
        self._request, times, new = keys, Counter[bytes](), []
        for place, (key, message) in enumerate(zip(keys, messages, strict=True)):
            times[key] += 1
            if place >= repeated and (place >= earlier or times[key] > self._said[key]):
                new.append(message)
        return new

    def _entries(self, message: Message) -> list[Entry]:
        self._said[_key(message)] += 1
        if message.role == "tool" and self._waiting:
            wanted = message.extra.get("tool_call_id")
            call = next((one for one in self._waiting if one.id == wanted), self._waiting[0])
            call.answered, call.result = True, parsed(message.content)
            self._waiting.remove(call)
            return []
        asked = [_asked(call) for call in objects(message.extra.get("tool_calls"))]
        if message.role == "assistant":
            self._waiting = list(asked)
        silent = asked and not message.content
        return [*([] if silent else [Said(message.role, message.content)]), *asked]


def _chat(given: Json) -> list[Message]:
    """Read a handler's input as messages, if it is a list of nothing else."""
    only_messages = isinstance(given, list) and all("role" in mapping(one) for one in given)
    return history.chat(given) if only_messages else []


def _reply(record: DecisionRecord) -> Message | None:
    ending = record.ending
    if ending is None or ending.failed:
        return None
    if record.via != "handler":
        for call in record.calls:
            if call.sort == "llm" and (reply := mapping(call.reply)):
                return assistant(string(reply.get("text")), objects(reply.get("tool_calls")))
    result = ending.result
    if chat := _chat([result]):
        return chat[0]
    return None if result is None else Message("assistant", result)


def _asked(call: Json) -> Asked:
    function = mapping(call.get("function"))
    made = tool_call(call.get("id"), function.get("name"), function.get("arguments"))
    return Asked(made["id"], made["function"]["name"], parsed(made["function"]["arguments"]))


def _key(message: Message) -> bytes:
    """Take what survives a framework's storing a message and sending it again."""
    content = message.content.strip() if isinstance(message.content, str) else message.content
    calls = [call.get("id") for call in objects(message.extra.get("tool_calls"))]
    return encode([message.role, content, calls, message.extra.get("tool_call_id")])


def _begins(keys: list[bytes], start: list[bytes]) -> bool:
    return keys[: len(start)] == start
