"""Limits on the size and depth of one event's values."""

from collections.abc import Callable

from minutebook.events.encoding import Json, encode
from minutebook.events.errors import TooLargeError

MAX_BYTES = 16 << 20
DEEPEST = 100

_CONTAINERS = (dict, list, tuple)


def check_value(value: Json, what: str, encoder: Callable[[Json], bytes] = encode) -> int:
    """Return a value's size as JSON, or raise if it is past a limit."""
    try:
        text = b"null" if value is None else encoder(value)
    except (RecursionError, ValueError):
        if not is_too_deep(value):
            raise
        text = None
    # Each level opens a bracket, so a text with few of them cannot be too deep.
    if text is None or (text.count(b"[") + text.count(b"{") > DEEPEST and is_too_deep(value)):
        raise TooLargeError(f"{what} is nested more than {DEEPEST} deep. Flatten it.")
    if (size := len(text)) > MAX_BYTES:
        raise TooLargeError(
            f"{what} is over {MAX_BYTES >> 20} MB as JSON. Store a reference to it."
        )
    return size


def is_too_deep(value: Json) -> bool:
    level = [value]
    for _ in range(DEEPEST + 1):
        containers = [v for v in level if isinstance(v, _CONTAINERS)]
        if not containers:
            return False
        level = [part for v in containers for part in (v.values() if isinstance(v, dict) else v)]
    return True
