"""JSON for requests and responses. It is ASCII, so NUL and lone surrogates survive as escapes."""

import json
from collections.abc import Callable

from minutebook.events.encoding import Json, encode, jsonable
from minutebook.events.errors import MinutebookError, TooLargeError
from minutebook.events.limits import DEEPEST, check_value

MAX_BYTES = 32 << 20
NON_FINITE_HEADER = "Minutebook-Non-Finite"
"""With the value "literal", answers hold `NaN` and `Infinity` bare, as Python writes them."""


def dumps(value: object, convert: Callable[[object], Json] = jsonable) -> bytes:
    return json.dumps(value, default=convert, separators=(",", ":")).encode("ascii")


def standard(data: bytes) -> bytes:
    """Rewrite JSON with its non-finite numbers as strings, which any parser can read."""
    suspect = b"NaN" in data or b"Infinity" in data
    return encode(json.loads(data, parse_constant=str)) if suspect else data


def parse_body(data: bytes) -> dict[str, Json]:
    try:
        body = json.loads(data or b"{}")
    except RecursionError:
        raise TooLargeError(f"The body is nested more than {DEEPEST} deep. Flatten it.") from None
    except ValueError as error:
        cause = str(error).partition(";")[0]
        raise MinutebookError(f"The body is not JSON: {cause}. Send one JSON object.") from None
    if not isinstance(body, dict):
        raise MinutebookError("The body is not a JSON object. Send the parameters by name.")
    for name, value in body.items():
        if isinstance(value, dict | list):
            check_value(value, f"{name[:40]!r}")
    return body
