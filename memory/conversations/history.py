"""Reads a conversation's history, and recognises it when a later request repeats it."""

from collections.abc import Sequence
from hashlib import sha256

from minutebook.events.encoding import Json, encode
from minutebook.memory.apis import APIS, CHAT
from minutebook.memory.apis.base import mapping
from minutebook.memory.decisions import built_in
from minutebook.memory.decisions.decision import DecisionRecord, simplified
from minutebook.memory.model import Message

_LONGEST_INSTRUCTIONS = 16_000


def spoken(messages: Sequence[Message]) -> list[Message]:
    """Leave out the instructions, which may change from turn to turn."""
    return [message for message in messages if message.role != "system"]


def up_to_last_reply(messages: Sequence[Message]) -> list[Message]:
    """Return the part of a request that earlier turns account for."""
    ends = (end for end in range(len(messages), 0, -1) if messages[end - 1].role == "assistant")
    return list(messages[: next(ends, 0)])


def digest(history: Sequence[Message] | str, subject: str | None) -> str:
    """Hash a subject's history, or the provider's id for one.

    Of a message, it takes what survives a framework's storing it and sending it again.
    """
    said = (
        history
        if isinstance(history, str)
        else [
            [m.role, m.content.strip(), [call["id"] for call in m.extra.get("tool_calls", ())]]
            for m in spoken(history)
        ]
    )
    return sha256(encode([subject, said])).hexdigest()


def messages_in(handler: str, recorded_input: Json) -> list[Message] | None:
    """Return the conversation that a decision answers, if it is a call to a provider."""
    call = mapping(simplified(recorded_input))
    if handler == built_in.RESPOND and (api := APIS.get(str(call.get("api")))):
        return api.messages(mapping(call.get("request")))
    return None


def shown_input(record: DecisionRecord) -> Json:
    """Return a decision's input as a model or a scorer is to see it."""
    if (messages := messages_in(record.handler, record.input)) is None:
        return simplified(record.input)
    return [shown(message) for message in spoken(messages)]


def shown(message: Message) -> dict[str, Json]:
    calls = [call["function"] for call in message.extra.get("tool_calls", ())]
    return {"role": message.role, "content": message.content} | (
        {"tool_calls": calls} if calls else {}
    )


def chat(value: Json) -> list[Message]:
    """Read a list of chat messages. Any other value holds none."""
    return CHAT.messages({"messages": value})


def instructions(record: DecisionRecord) -> str:
    """Return the system prompt of a call to a provider, shortened to fit in another prompt."""
    messages = messages_in(record.handler, record.input) or ()
    return "\n\n".join(m.content for m in messages if m.role == "system")[:_LONGEST_INSTRUCTIONS]
