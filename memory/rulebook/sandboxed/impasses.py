"""When the planner says that it is stuck, and what it reports."""

from typing import Any

from .model import WorldModel
from .search import SearchResult, unwind

STUCK_AFTER = 30
"""Actions with no plan and no surprise, before it says that it is stuck. It doubles each time."""


class Impasse:
    """Counts unsurprising actions after a failed search, to decide when to report it."""

    def __init__(self, *, has_won: bool) -> None:
        """Once it `has_won`, the goal is known, so a search that fails leaves it stuck at once."""
        self.failure: dict[str, Any] | None = None
        """What the latest search found, if that was no plan."""
        self._patience = 0 if has_won else STUCK_AFTER
        self._unsurprising = 0
        """How many actions in a row brought no surprise, since it last said that it was stuck."""

    def observe(self, *, surprised: bool) -> None:
        self._unsurprising = 0 if surprised else self._unsurprising + 1

    def report_next_failure(self) -> None:
        """Report the next failure at once, unless a surprise comes first."""
        self._unsurprising = max(self._unsurprising, self._patience)

    def report(self) -> dict[str, Any] | None:
        """Return the latest failure, if it is time to say so."""
        if self.failure is None or self._unsurprising < self._patience:
            return None
        self._unsurprising, self._patience = 0, max(2 * self._patience, STUCK_AFTER)
        return self.failure


def describe(model: WorldModel, found: SearchResult, objection: str, step: int) -> dict[str, Any]:
    """Describe a failed search, and the objection to the executable's own plan."""
    end = (
        "and no others lie within the actions left"
        if found.exhausted
        else "before its budget ran out"
    )
    searched = f"From step {step}, the search reached {found.states:,} states {end}."
    result = "None wins or tests a guess."
    if not found.states:
        searched, result = "There was no search.", "No goal is known or guessed."
    best = found.best and {
        "actions": unwind(found.best.trail),
        "observation": model.render(found.best.state),
    }
    return {"searched": f"{searched} {result} The executable's `plan`: {objection}", "best": best}
