"""Measures of a stream: accuracy, transfer between tasks, and paired comparison."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby
from statistics import NormalDist, fmean

_Z = NormalDist().inv_cdf(0.975)
_STAGES, _MIN_STAGE = 5, 10
"""A stream is cut into at most 5 stages, of at least 10 problems each."""


@dataclass(frozen=True, slots=True)
class Interval:
    """A 95% confidence interval."""

    low: float
    high: float


@dataclass(frozen=True, slots=True)
class PairedDifference:
    pairs: int
    gained: int
    lost: int
    difference: float
    interval: Interval
    p_value: float

    def __str__(self) -> str:
        return f"{self.difference:+.1%} ({self.interval.low:+.1%} to {self.interval.high:+.1%})"


def wilson(right: int, total: int) -> Interval:
    """Wilson's score interval for an accuracy."""
    centre = (right + _Z**2 / 2) / (total + _Z**2)
    spread = right * (total - right) / total if total else 0.0
    half = _Z * math.sqrt(spread + _Z**2 / 4) / (total + _Z**2)
    return Interval(max(0.0, centre - half), min(1.0, centre + half))


def paired(pairs: Sequence[tuple[bool, bool]]) -> PairedDifference:
    """Compare two arms' results, with Bonett and Price's interval and McNemar's exact test."""
    gained = sum(second and not first for first, second in pairs)
    lost = sum(first and not second for first, second in pairs)
    up, down = ((count + 1) / (len(pairs) + 2) for count in (gained, lost))
    half = _Z * math.sqrt((up + down - (up - down) ** 2) / (len(pairs) + 2))
    tail = sum(math.comb(gained + lost, k) for k in range(min(gained, lost) + 1))
    return PairedDifference(
        pairs=len(pairs),
        gained=gained,
        lost=lost,
        difference=(gained - lost) / len(pairs),
        interval=Interval(max(-1.0, up - down - half), min(1.0, up - down + half)),
        p_value=min(1.0, 2 * tail / 2 ** (gained + lost)),
    )


def transfer(histories: Iterable[Sequence[float]]) -> tuple[float, float] | tuple[None, None]:
    """Return backward transfer and forgetting, from the tasks whose accuracy was measured twice."""
    if not (measured := [history for history in histories if len(history) > 1]):
        return None, None
    return fmean(h[-1] - h[0] for h in measured), fmean(max(h) - h[-1] for h in measured)


def revisits(stream: Sequence[tuple[str, bool]]) -> list[list[float]]:
    """Return the accuracy in each stage of the stream, for each task that recurs."""
    stages = max(1, min(_STAGES, len(stream) // _MIN_STAGE))
    visits = [task for task, _ in groupby(task for task, _ in stream)]
    results: defaultdict[str, defaultdict[int, list[bool]]] = defaultdict(lambda: defaultdict(list))
    for index, (task, right) in enumerate(stream):
        results[task][index * stages // len(stream)].append(right)
    return [
        [fmean(stage) for stage in by_stage.values()]
        for task, by_stage in results.items()
        if visits.count(task) > 1
    ]
