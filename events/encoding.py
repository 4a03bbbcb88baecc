"""JSON bytes as the log stores and hashes them.

The bytes are ASCII, so NUL and lone surrogates survive as escapes. Integers keep every digit,
floats keep their sign and exponent, and non-finite floats are written as `NaN` and `Infinity`.
"""

import json
from dataclasses import fields, is_dataclass
from datetime import datetime
from functools import cache
from typing import Any, TypeAlias

from pydantic_core import from_json, to_json, to_jsonable_python

Json: TypeAlias = Any
"""None, a bool, number or string, or a list or string-keyed dict of these."""

_ENCODER = json.JSONEncoder(separators=(",", ":"))
_ZEROED, _TOO_MANY_DIGITS = bytes.maketrans(b"123456789", b"0" * 9), b"0" * 4300


def encode(value: Json) -> bytes:
    return _ENCODER.encode(value).encode("ascii")


def encode_quickly(value: Json) -> bytes:
    """Like `encode`, but faster. Make no key of it, since it spells some floats otherwise."""
    try:
        if not (text := to_json(value)).isascii():  # Looking for what to escape doubles the time.
            text = to_json(value, ensure_ascii=True)
    except ValueError:  # The faster encoder refuses lone surrogates and deep nesting.
        return encode(value)
    # It also writes integers that are too long to be read back, which `encode` refuses.
    is_suspect = len(text) >= len(_TOO_MANY_DIGITS) and _TOO_MANY_DIGITS in text.translate(_ZEROED)
    return encode(value) if is_suspect else text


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
