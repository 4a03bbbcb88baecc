"""Measures work in the lines that code runs and not in seconds, so that a decision replays."""

import sys
from collections.abc import Callable
from typing import Any, TypeVar

T = TypeVar("T")


class ExhaustedError(BaseException):
    """The line limit is reached. It is no `Exception`, so the metered code will not catch it."""


def metered(run: Callable[[], T], most: int) -> tuple[T, int]:
    """Return a function's result, and how many lines it ran. Raise if that is over `most`."""
    lines, outer = 0, sys.gettrace()

    def count(_frame: Any, event: str, _argument: Any) -> Any:
        nonlocal lines
        if event == "line" and (lines := lines + 1) > most:
            raise ExhaustedError
        return count

    sys.settrace(count)
    try:
        result = run()
    finally:
        sys.settrace(outer)
    if lines > most:  # A bare `except` caught the error, and the rest ran unmetered.
        raise ExhaustedError
    return result, lines
