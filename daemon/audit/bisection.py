"""Finds the version at which a decision's result changed, or those at which it may have."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache

from minutebook.events.errors import CheckFailedError
from minutebook.memory.decisions.reruns import Rerun


@dataclass(frozen=True, slots=True)
class Bisection:
    version: int | None
    """The first version to give the later result. None if there are several candidates."""
    before: Rerun
    after: Rerun
    """The reruns just before the first candidate, and at the last."""
    tried: int
    candidates: list[int]
    """The versions at which the result may have changed."""
    certain: bool
    """Whether reruns show that it changed at `version`. If not, only new calls can tell."""


def bisect(
    rerun_at: Callable[[int], Rerun], good: int, bad: int, recalled_at: Callable[[int], object]
) -> Bisection:
    """Find where, between two versions, a decision starts or stops coming out as recorded.

    Like any bisection, it finds one such place if there are several. Among versions whose reruns
    are unknown, one is no candidate if `recalled_at` gives the same for the version before.
    """
    at = cache(rerun_at)

    def as_recorded(version: int) -> bool | None:
        rerun = at(version)
        if rerun.status in ("erased", "unreplayable"):
            raise CheckFailedError(
                f"{rerun.id} cannot be rerun at version {version}. {rerun.detail}"
            )
        return None if rerun.status == "unknown" else rerun.identical

    low, high = sorted((good, bad))
    first, last = as_recorded(low), as_recorded(high)
    if low == high or (first is not None and first == last):
        how = "comes out as recorded" if first else "departs from its record"
        raise CheckFailedError(
            f"The decision {how} at both version {low} and version {high}. Choose another --good."
        )
    later = not first if last is None else last
    unknown = {version for version in (low, high) if as_recorded(version) is None}
    while (middle := _untried(low, high, unknown)) is not None:
        if (outcome := as_recorded(middle)) is None:
            unknown.add(middle)
        else:
            low, high = (low, middle) if outcome == later else (middle, high)
    certain = high - low == 1 and not unknown & {low, high}
    changes = [] if high - low == 1 else list(_changes(cache(recalled_at), low, high))
    candidates = changes or list(range(low + 1, high + 1))
    before, after = at(candidates[0] - 1), at(candidates[-1])
    version = candidates[0] if len(candidates) == 1 else None
    return Bisection(version, before, after, at.cache_info().currsize, candidates, certain)


def _untried(low: int, high: int, unknown: set[int]) -> int | None:
    """Return the next version to try: midway between an end and the nearest unknown version."""
    inside = sorted(version for version in unknown if low <= version <= high)
    gaps = [(low, inside[0]), (inside[-1], high)] if inside else [(low, high)]
    return next(((start + end) // 2 for start, end in gaps if end - start > 1), None)


def _changes(value_at: Callable[[int], object], low: int, high: int) -> Iterator[int]:
    """Yield the versions at which a value changes, assuming that it never changes back."""
    if value_at(low) == value_at(high):
        return
    if high - low == 1:
        yield high
    else:
        middle = (low + high) // 2
        yield from _changes(value_at, low, middle)
        yield from _changes(value_at, middle, high)
