"""Reads a model call for display, in whichever API's form it was recorded."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from minutebook.events.encoding import Json, as_text
from minutebook.memory.apis import APIS, CHAT
from minutebook.memory.apis.base import Body, mapping, objects, string
from minutebook.memory.conversations import history
from minutebook.memory.decisions.decision import Call

_DATA_URL = re.compile(r"data:([\w.+-]+/[\w.+-]+)(?:;[\w.=-]+){0,4};base64,([A-Za-z0-9+/=]+)")
_BASE64 = re.compile(r"[A-Za-z0-9+/=]{64,}")
_ATTACHMENTS = "image", "image_url", "input_image", "input_audio", "file", "input_file", "document"
_SHOWN_APART = "messages", "input", "system", "instructions", "tools"


@dataclass(frozen=True, slots=True)
class Exchange:
    messages: Sequence[Body]
    """Each has a `role`, a `content`, and perhaps `tool_calls`."""
    tools: dict[str, Body]
    """Those that the model was offered, by name."""
    options: Body
    reply: Body | None
    """In the form of a message. None if the call has no reply."""


def exchange(call: Call) -> Exchange | None:
    """Return None if the call is not a model's. A client may have recorded any JSON."""
    if call.sort != "llm":
        return None
    request, reply = mapping(_with_text_parts(without_media(call.request))), mapping(call.reply)
    if not (messages := APIS.get(call.name, CHAT).messages(request) or CHAT.messages(request)):
        return None
    said = {
        "role": "assistant",
        "content": reply.get("text"),
        "tool_calls": reply.get("tool_calls"),
    }
    return Exchange(
        [history.shown(message) for message in messages],
        {_name(tool): tool for tool in objects(request.get("tools"))},
        {k: v for k, v in request.items() if k not in _SHOWN_APART and v is not None},
        history.shown(history.chat([said])[0]) if "text" in reply else None,
    )


def is_chat(value: Json) -> bool:
    """Whether a value is a list of messages as an `Exchange` has them, and holds nothing else."""
    return bool(value) and value == objects(value) and all(map(_is_message, value))


def without_media(value: Json) -> Json:
    """Put the type and the size of each image, sound or file in place of its base64."""
    match value:
        case str():
            return _DATA_URL.sub(lambda found: _label(*found.groups()), value)
        case list() | tuple():
            return [without_media(part) for part in value]
        case dict():
            kind = string(value.get("media_type") or value.get("mimeType") or value.get("format"))
            if kind and _BASE64.fullmatch(data := string(value.get("data"))):
                value = value | {"data": _label(kind, data)}
            return {name: without_media(part) for name, part in value.items()}
    return value


def _is_message(message: Body) -> bool:
    calls = message.get("tool_calls", [])
    return (
        message.keys() - {"tool_calls"} == {"role", "content"}
        and calls == objects(calls)
        and all(call.keys() == {"name", "arguments"} for call in calls)
    )


def _with_text_parts(value: Json) -> Json:
    """Describe each attachment in a part of text, since the codecs read no other."""
    match value:
        case {"type": str(kind), **rest} if kind in _ATTACHMENTS:
            source = mapping(rest.get("source") or rest.get(kind)) or rest
            where = source.get("url") or source.get("data") or source.get("image_url") or source
            return {"type": "text", "text": f"\n{kind.removesuffix('_url')}: {as_text(where)}\n"}
        case dict():
            return {k: v if k == "tools" else _with_text_parts(v) for k, v in value.items()}
        case list():
            return [_with_text_parts(part) for part in value]
    return value


def _label(kind: str, encoded: str) -> str:
    return f"[{kind}, {len(encoded.rstrip('=')) * 3 // 4:,} bytes, not shown]"


def _name(tool: Body) -> str:
    return string((mapping(tool.get("function")) or tool).get("name") or tool.get("type"))
