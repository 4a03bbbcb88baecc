"""Neighbours: the items of one kind and subject that were written just before or after an item.

Where memory holds a conversation or a document in pieces, an answer often lies beside the piece
that matches the question. Among unrelated notes it does not. So neighbours count only in stretches
where the vectors show that order matters: there, items are nearer to the one before them than to
those some way back, far more often than chance would have it.
"""

import numpy as np
from numpy.typing import NDArray

from minutebook.memory.embedder import Vectors

REACH = 2
"""How many items on each side are neighbours."""

_STRETCH = 32
"""How many items on each side are tested."""
_SOME_WAY_BACK = range(9, 13)
_MIN_EVIDENCE = 3.0
"""For the mean of the comparisons, each 1 or -1, times the root of the number of items tested.
Among shuffled items this is 0, give or take 0.75."""

BEFORE, AFTER = _STRETCH + max(_SOME_WAY_BACK), _STRETCH
"""How many items around one decide whether its neighbours count."""


def in_sequence(vectors: Vectors) -> NDArray[np.bool_]:
    """Given a vector for each item, in the order written, say whose neighbours count."""
    size, first = len(vectors), max(_SOME_WAY_BACK)
    if size <= first:
        return np.zeros(size, bool)

    def cosines(back: int) -> Vectors:
        found: Vectors = np.vecdot(vectors[first:], vectors[first - back : size - back])
        return found

    adjacent = cosines(1)
    wins = np.mean([np.sign(adjacent - cosines(back)) for back in _SOME_WAY_BACK], axis=0)
    places = np.arange(size) - first
    starts, ends = (np.clip(places + step, 0, len(wins)) for step in (-_STRETCH, _STRETCH + 1))
    totals = np.concatenate([[0], wins.cumsum()])
    evidence: NDArray[np.float64] = (totals[ends] - totals[starts]) / np.sqrt(ends - starts)
    return evidence > _MIN_EVIDENCE


def lifted(scores: NDArray[np.float64], counting: NDArray[np.bool_]) -> NDArray[np.float64]:
    """Raise each score halfway to that of a better neighbour, if that one's neighbours count.

    No item overtakes the one that raised it, so the best hit never changes.
    """
    given = np.where(counting, scores, -np.inf)
    best = scores.copy()
    for step in range(1, REACH + 1):
        np.maximum(best[step:], given[:-step], out=best[step:])
        np.maximum(best[:-step], given[step:], out=best[:-step])
    return (scores + best) / 2
