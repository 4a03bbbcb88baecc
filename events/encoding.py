"""JSON bytes as the log stores and hashes them.

The bytes are ASCII, so NUL and lone surrogates survive as escapes. Integers keep every digit,
floats keep their sign and exponent, and non-finite floats are written as `NaN` and `Infinity`.
"""

import json
from dataclasses import fields, is_dataclass
from datetime import datetime
from functools import cache
from typing import Any, TypeAlias

from pydantic_core import from_json, to_jsonable_python

Json: TypeAlias = Any
"""None, a bool, number or string, or a list or string-keyed dict of these."""

_ENCODER = json.JSONEncoder(separators=(",", ":"))


def encode(value: Json) -> bytes:
    return _ENCODER.encode(value).encode("ascii")


def decode(data: bytes) -> Json:
    try:
        return from_json(data, cache_strings="keys")
    except ValueError:  # The faster parser refuses lone surrogates and deep nesting.
        return json.loads(data)


def as_text(value: Json) -> str:
    """Return a string as it is, and anything else as JSON for people to read."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def fields_of(value: Any) -> dict[str, Any]:
    """Return a dataclass's fields by name. Unlike `asdict`, it copies and converts nothing."""
    return {name: getattr(value, name) for name in _field_names(type(value))}  # type: ignore[arg-type]


def jsonable(value: object) -> Json:
    """The `default` for `json.dumps`. It leaves strings alone: pydantic refuses lone surrogates."""
    if isinstance(value, datetime):
        return value.isoformat(timespec="microseconds")
    return fields_of(value) if is_dataclass(value) else to_jsonable_python(value)


@cache
def _field_names(kind: type) -> list[str]:
    return [field.name for field in fields(kind)]
