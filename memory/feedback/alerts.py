"""Whether outcomes have been worse since an adoption than before it."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import comb

WINDOW = 100
"""How many outcomes count on each side."""

_FEWEST = 5
_CHANCE = 0.002
"""The significance level. It is strict, because each piece of bad feedback repeats the test."""
_MIN_RISE = 0.15
"""How much the share of bad outcomes must rise."""


@dataclass(frozen=True, slots=True)
class Worsening:
    bad_before: int
    before: int
    bad_after: int
    after: int
    chance: float
    """The p-value: the chance of this many bad outcomes after an adoption that changed nothing."""

    def __str__(self) -> str:
        return (
            f"{self.bad_after} of {self.after} decisions went badly with it, "
            f"against {self.bad_before} of {self.before} before."
        )


def worsening(before: Sequence[bool], after: Sequence[bool]) -> Worsening | None:
    """Apply Fisher's exact test, one-sided. True is a bad outcome. None if not significant."""
    if min(len(before), len(after)) < _FEWEST:
        return None
    if sum(after) / len(after) - sum(before) / len(before) < _MIN_RISE:
        return None
    bad = sum(before) + sum(after)
    ways = sum(comb(len(after), n) * comb(len(before), bad - n) for n in range(sum(after), bad + 1))
    chance = ways / comb(len(before) + len(after), bad)
    found = Worsening(sum(before), len(before), sum(after), len(after), chance)
    return found if chance < _CHANCE else None
