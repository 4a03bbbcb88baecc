"""OTLP's JSON, with spans that follow OpenTelemetry's conventions for generative AI."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress

from minutebook.daemon.files.rows import Row
from minutebook.daemon.files.spool import Spool
from minutebook.daemon.files.traces.pieces import (
    Piece,
    call,
    kept,
    label,
    naming,
    sole,
    with_sole_users,
)
from minutebook.events import subjects
from minutebook.events.encoding import Json
from minutebook.events.errors import MinutebookError
from minutebook.memory.apis.base import Body, mapping, number, objects, parsed, string, tool_call

_CALLS = ("chat", "text_completion", "generate_content")
_OF_CALLS = ("gen_ai.request.", "gen_ai.prompt.", "gen_ai.input.")
_IDS = ("traceId", "spanId", "parentSpanId")
_DEEPEST = 200
_CONVERSATIONS, _SUBJECTS = ("gen_ai.conversation.id", "session.id"), ("user.id", "enduser.id")
_NUMBERED = re.compile(r"gen_ai\.(prompt|completion)\.(\d{1,6})\.(.+)")


def fits(fields: Body) -> bool:
    return "resourceSpans" in fields


def pieces(rows: Iterable[Row]) -> Iterator[Piece]:
    """A call takes its conversation and user from other spans of its trace, even later ones."""
    names, users = _Inherited(), _Inherited()

    def calls() -> Iterator[tuple[Row, Piece | None]]:
        for row in rows:
            with naming(row):
                for span, attributes in _spans(row.fields):
                    name = label(*map(attributes.get, _CONVERSATIONS))
                    user = label(*map(attributes.get, _SUBJECTS))
                    names.add(span, name and subjects.check_conversation(name))
                    users.add(span, user and subjects.check(user))
                    if _is_call(attributes):
                        yield row, _call(span, attributes)

    def completed(fields: Body) -> Piece:
        span = fields["name"], fields["id"]
        return Piece(**fields | {"name": names.of(*span) or span[0], "subject": users.of(*span)})

    spooled = Spool(piece.model_dump() for piece in kept(calls()))
    return with_sole_users(map(completed, spooled))


class _Inherited:
    """An attribute that a span takes from its nearest ancestor, or else from its whole trace."""

    def __init__(self) -> None:
        self._spans: dict[tuple[str, str], tuple[str | None, str]] = {}
        self._in_trace = defaultdict[str, set[str]](set)

    def add(self, span: Body, value: str | None) -> None:
        trace, own, parent = (label(span.get(key)) or "" for key in _IDS)
        self._spans[trace, own] = value, parent
        self._in_trace[trace].update(filter(None, [value]))

    def of(self, trace: str, span: str) -> str | None:
        for _ in range(_DEEPEST):
            value, span = self._spans.get((trace, span), (None, ""))
            if value or not span:
                break
        return value or sole(self._in_trace[trace])


def _spans(fields: Body) -> Iterator[tuple[Body, Body]]:
    """Yield each span with its attributes, which include those of its resource."""
    if not fits(fields):
        raise MinutebookError("`resourceSpans` is missing. Give only spans.")
    for resource in objects(fields["resourceSpans"]):
        shared = _attributes(mapping(resource.get("resource")))
        for scope in objects(resource.get("scopeSpans")):
            yield from ((span, shared | _attributes(span)) for span in objects(scope.get("spans")))


def _is_call(attributes: Body) -> bool:
    """An agent's span repeats the messages of those below it. Older spans name no operation."""
    if operation := attributes.get("gen_ai.operation.name"):
        return operation in _CALLS
    return any(key.startswith(_OF_CALLS) for key in attributes)


def _call(span: Body, attributes: Body) -> Piece | None:
    """The piece is named for its trace."""
    for event in objects(span.get("events")):  # The messages may be on an event instead.
        attributes = _attributes(event) | attributes
    numbered = _numbered(attributes)
    instructions = parsed(attributes.get("gen_ai.system_instructions"))
    if isinstance(instructions, str):
        instructions = [{"type": "text", "content": instructions}]
    system = [{"role": "system", "parts": instructions}] if instructions else []
    asked = objects(parsed(attributes.get("gen_ai.input.messages"))) or numbered["prompt"]
    said = objects(parsed(attributes.get("gen_ai.output.messages"))) or numbered["completion"]
    used = (attributes.get(f"gen_ai.usage.{side}_tokens") for side in ("input", "output"))
    return call(
        {
            "messages": asked and system + asked,
            "tools": parsed(attributes.get("gen_ai.tool.definitions")),
        },
        [{"role": "assistant"} | one for one in said[:1]],  # Any others are further choices.
        name=label(span.get("traceId")) or "",
        id=label(span.get("spanId")) or "",
        order=_value({"intValue": span.get("startTimeUnixNano")}) or 0,
        options={"model": attributes.get("gen_ai.request.model")},
        tokens=tuple(map(number, used)),
    )


def _numbered(attributes: Body) -> dict[str, list[Body]]:
    """Read the older form, which has attributes such as `gen_ai.prompt.0.role`."""
    found = defaultdict[tuple[str, int], Body](dict)
    for key, value in attributes.items():
        if match := _NUMBERED.fullmatch(key):
            found[match[1], int(match[2])][match[3]] = value
    messages: dict[str, list[Body]] = {"prompt": [], "completion": []}
    for (side, _), flat in sorted(found.items()):
        calls = [
            tool_call(*(flat.get(f"{key[:-4]}{part}") for part in ("id", "name", "arguments")))
            for key in flat
            if re.fullmatch(r"tool_calls\.\d+\.name", key)
        ]
        message = {key: flat[key] for key in ("role", "content", "tool_call_id") if key in flat}
        messages[side].append(message | ({"tool_calls": calls} if calls else {}))
    return messages


def _attributes(holder: Body, key: str = "attributes") -> Body:
    return {string(one.get("key")): _value(one.get("value")) for one in objects(holder.get(key))}


def _value(value: Json) -> Json:
    match value:
        case {"arrayValue": listed}:
            return [_value(one) for one in objects(mapping(listed).get("values"))]
        case {"kvlistValue": pairs}:
            return _attributes(mapping(pairs), "values")
        case {"intValue": digits}:  # 64-bit integers come as strings.
            with suppress(TypeError, ValueError, OverflowError):
                return int(digits)
            return None
    return next(iter(mapping(value).values()), None)
