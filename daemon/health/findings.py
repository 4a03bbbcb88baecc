"""What one of `doctor`'s checks returns."""

from typing import Literal, TypeAlias

State: TypeAlias = Literal["ok", "warning", "failed", "skipped"]
Finding: TypeAlias = tuple[State, str]
"""A state, and a text that says what was found and what to do about it."""

_MAX_NAMES = 5


def some(names: list[str]) -> str:
    """List the first few names, and count the rest."""
    more = len(names) - _MAX_NAMES
    return ", ".join(names[:_MAX_NAMES]) + (f" and {more} more" if more > 0 else "")
