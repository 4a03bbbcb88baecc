"""Minutebook's own handlers. Their decisions store an id, so that their code is free to move.

They always rerun on today's code. Their arguments and results are read by their annotations, and
not by the class names on record.
"""

from collections.abc import Callable
from typing import Any, TypeVar

F = TypeVar("F", bound=Callable[..., Any])

SOLVE = "minutebook:solve"
PERFORM = "minutebook:perform"
RESPOND = "minutebook:respond"

_IDS = {
    SOLVE: SOLVE,
    PERFORM: PERFORM,
    RESPOND: RESPOND,
    # Version 0.1.0 stored import paths.
    "minutebook.memory.schemas.solver:solve": SOLVE,
    "minutebook.memory.skills.acting:perform": PERFORM,
}


def id_of(handler: str) -> str | None:
    """The built-in that a stored handler name means, or None if it names a user's handler."""
    return _IDS.get(handler)


def handler(identifier: str) -> Callable[[F], F]:
    """Mark a function as the built-in handler with this id."""

    def mark(function: F) -> F:
        vars(function)["built_in_id"] = identifier
        return function

    return mark
