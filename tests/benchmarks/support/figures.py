"""What a benchmark reports: a figure, the one that it stands beside, and the target."""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

HEADER = (
    "| Measure | Minutebook | Beside | Its figure | Ratio | Target | Met |\n" + "|---" * 7 + "|"
)


class Target(NamedTuple):
    sign: str
    holds: Callable[[float, float], bool]
    bound: float


def at_least(bound):
    return Target("≥", operator.ge, bound)


def at_most(bound):
    return Target("≤", operator.le, bound)


@dataclass(frozen=True)
class Figure:
    """The target is for the ratio of `ours` to `theirs`; with no rival, for `ours` itself."""

    what: str
    ours: float
    unit: str
    rival: str = ""
    theirs: float | None = None
    target: Target | None = None

    @property
    def ratio(self):
        return self.ours if self.theirs is None else self.ours / self.theirs

    @property
    def missed(self):
        return self.target is not None and not self.target.holds(self.ratio, self.target.bound)

    def __str__(self):
        cells = [self.what, self._shown(self.ours), self.rival]
        cells += (
            ["", ""] if self.theirs is None else [self._shown(self.theirs), f"{self.ratio:.2f}"]
        )
        if self.target:
            cells += [
                f"{self.target.sign} {self.target.bound:g}",
                "**no**" if self.missed else "yes",
            ]
        else:
            cells += ["", ""]
        return f"| {' | '.join(cells)} |"

    def _shown(self, value):
        return f"{value:{',.0f' if value >= 100 else '.3g'}} {self.unit}".strip()
