"""Works out tools' definitions from their calls, for a log that kept no definitions.

Without them, a model that reruns a logged turn could call no tool.
"""

import re
from collections.abc import Iterable

from minutebook.events.encoding import Json
from minutebook.memory.apis.base import Body, json_object
from minutebook.memory.model import Message

_TYPES = {bool: "boolean", int: "number", float: "number", str: "string"}
_TOOL, _FIELD = re.compile(r"[\w-]{1,64}", re.ASCII), re.compile(r"[A-Za-z_]{1,64}[0-9]?")
"""A key of another form, such as an order's id, is someone's data and no part of a definition."""
_MAX_TOOLS, _MAX_FIELDS = 128, 64


def inferred(messages: Iterable[Message]) -> list[Body]:
    """Return a definition for each tool that is called, with every field that it was given."""
    schemas: dict[str, Body] = {}
    for message in messages:
        for call in message.extra.get("tool_calls", ()):
            name, arguments = call["function"]["name"], call["function"]["arguments"]
            if _TOOL.fullmatch(name) and (name in schemas or len(schemas) < _MAX_TOOLS):
                schemas[name] = _widened(schemas.get(name, {}), json_object(arguments))
    return [
        {"type": "function", "function": {"name": name, "parameters": schema}}
        for name, schema in sorted(schemas.items())
    ]


def _widened(schema: Body, value: Json) -> Body:
    if isinstance(value, dict):
        fields = dict(schema.get("properties", {}))
        for key, inner in value.items():
            if _FIELD.fullmatch(key) and (key in fields or len(fields) < _MAX_FIELDS):
                fields[key] = _widened(fields.get(key, {}), inner)
        return {"type": "object", "properties": fields}
    if isinstance(value, list):
        items = schema.get("items", {})
        for inner in value:
            items = _widened(items, inner)
        return {"type": "array", "items": items}
    return schema if value is None else {"type": _TYPES[type(value)]}
