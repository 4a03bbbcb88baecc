"""What codecs are built from: readers that accept any JSON, and makers of chat messages."""

import json
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import TypeAlias

from minutebook.events.encoding import Json, as_text
from minutebook.memory.model import Finish, Message, Reply

Body: TypeAlias = dict[str, Json]


def json_object(text: str) -> Body:
    """Parse a JSON object. Anything else gives an empty one."""
    with suppress(ValueError, RecursionError):
        return mapping(json.loads(text))
    return {}


def parsed(value: Json) -> Json:
    """Parse a string that holds a JSON object or list. Any other value is returned as it is."""
    if isinstance(value, str) and value.lstrip()[:1] in ("[", "{"):
        with suppress(ValueError, RecursionError):
            return json.loads(value)
    return value


def mapping(value: Json) -> Body:
    return value if isinstance(value, dict) else {}


def objects(value: Json) -> list[Body]:
    """Return the objects in a list."""
    return [one for one in value if isinstance(one, dict)] if isinstance(value, list) else []


def string(value: Json) -> str:
    return value if isinstance(value, str) else ""


def number(value: Json) -> int:
    return value if isinstance(value, int) and value > 0 else 0


def text_of(content: Json) -> str:
    """Return the text in a message's content, which is a string or a list of parts."""
    if isinstance(content, str):
        return content
    texts = (string(part.get("text") or part.get("refusal")) for part in objects(content))
    return "".join(texts)


def tool_call(identifier: Json, name: Json, arguments: Json) -> Body:
    function = {"name": string(name), "arguments": as_text({} if arguments is None else arguments)}
    return {"id": string(identifier), "type": "function", "function": function}


def assistant(text: str, calls: Sequence[Body] = ()) -> Message:
    return Message("assistant", text, {"tool_calls": list(calls)} if calls else {})


def tool_result(identifier: Json, content: Json) -> Message:
    text = text_of(content) or ("" if content in (None, "", []) else as_text(content))
    return Message("tool", text, {"tool_call_id": string(identifier)})


def merged(messages: Iterable[Message]) -> list[Message]:
    """Join the parts of each assistant's turn, which some APIs give one by one."""
    found: list[Message] = []
    for message in messages:
        if found and found[-1].role == message.role == "assistant":
            last = found.pop()
            calls = [*last.extra.get("tool_calls", ()), *message.extra.get("tool_calls", ())]
            message = assistant(last.content + message.content, calls)
        found.append(message)
    return found


def reply_of(said: Message, finish: Finish, tokens: tuple[int, int], response: Body) -> Reply:
    calls, model = said.extra.get("tool_calls"), string(response.get("model"))
    return Reply(said.content, finish, *tokens, tool_calls=calls, model=model)


def with_user_text(messages: list[Json], text: str, part_type: str) -> list[Json]:
    """Add text to the user's last message, or else as a message of the user's.

    A prefilled reply stays last. Many servers refuse two user messages in a row, and a system
    message that is not the first.
    """
    match messages[-2:]:
        case [{"role": "user"}, {"role": "assistant"} as prefilled]:
            return [*with_user_text(messages[:-1], text, part_type), prefilled]
        case [*_, {"role": "user", "content": str(content)} as last]:
            return [*messages[:-1], last | {"content": f"{content}\n\n{text}"}]
        case [*_, {"role": "user", "content": list(parts)} as last]:
            return [*messages[:-1], last | {"content": [*parts, {"type": part_type, "text": text}]}]
    return [*messages, {"role": "user", "content": text}]
