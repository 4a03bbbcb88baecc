"""What many reruns add up to: a replay's counts, a what-if's changes, a bisection's version."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache

from minutebook.events.errors import CheckFailedError
from minutebook.memory.decisions.reruns import Rerun

MOST_LISTED = 50
"""Of the decisions of each status that a report singles out. Its counts cover all."""


@dataclass(frozen=True, slots=True)
class ReplayReport:
    identical: int
    diverged: int
    erased: int
    unreplayable: int
    code_changed: int
    """How many ran on a handler's code that is not the recorded code."""
    details: list[Rerun]

    @property
    def ok(self) -> bool:
        return not (self.diverged or self.unreplayable)


@dataclass(frozen=True, slots=True)
class WhatIf:
    version: int
    decisions: int
    changed: int
    unchanged: int
    unknown: int
    """They would need a model call or a tool call that is not on record."""
    erased: int
    unreplayable: int
    details: list[Rerun]


@dataclass(frozen=True, slots=True)
class Bisection:
    version: int
    """The first to give the later result."""
    before: Rerun
    after: Rerun
    tried: int


def replay_report(reruns: Iterable[Rerun]) -> ReplayReport:
    counts, details = _tally(reruns)
    return ReplayReport(
        identical=counts["identical"],
        diverged=counts["diverged"],
        erased=counts["erased"],
        unreplayable=counts["unreplayable"],
        code_changed=counts["code_changed"],
        details=details,
    )


def what_if(version: int, reruns: Iterable[Rerun]) -> WhatIf:
    counts, details = _tally(reruns)
    return WhatIf(
        version=version,
        decisions=counts.total() - counts["code_changed"],
        changed=counts["diverged"],
        unchanged=counts["identical"],
        unknown=counts["unknown"],
        erased=counts["erased"],
        unreplayable=counts["unreplayable"],
        details=details,
    )


def bisect(rerun_at: Callable[[int], Rerun], good: int, bad: int) -> Bisection:
    """Find where, between two versions, a decision starts or stops coming out as recorded.

    Like any bisection, it finds one such place if there are several.
    """
    at = cache(rerun_at)

    def as_recorded(version: int) -> bool:
        rerun = at(version)
        if rerun.status in ("erased", "unreplayable"):
            raise CheckFailedError(
                f"{rerun.id} cannot be rerun at version {version}. {rerun.detail}"
            )
        return rerun.identical

    low, high = sorted((good, bad))
    if as_recorded(low) == as_recorded(high):
        how = "comes out as recorded" if as_recorded(low) else "departs from its record"
        raise CheckFailedError(
            f"The decision {how} at both version {low} and version {high}. Choose another --good."
        )
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if as_recorded(middle) == as_recorded(high) else (middle, high)
    return Bisection(high, at(low), at(high), at.cache_info().currsize)


def _tally(reruns: Iterable[Rerun]) -> tuple[Counter[str], list[Rerun]]:
    """Count each status, and also "code_changed". Keep the first reruns that are not identical."""
    counts: Counter[str] = Counter()
    details = []
    for rerun in reruns:
        counts[rerun.status] += 1
        counts["code_changed"] += rerun.code_changed
        if not rerun.identical and counts[rerun.status] <= MOST_LISTED:
            details.append(rerun)
    return counts, details
