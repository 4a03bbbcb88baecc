"""Chooses the skills to stop patching, to retire and to merge."""

from collections.abc import Mapping, Sequence

from minutebook.memory.embedder import Vectors
from minutebook.memory.gates import Verdict

_GATE = "track-record"

_ENOUGH_USES = 5
_LOW_RATE = 0.4
"""After enough uses at or under this rate, a failure gets a new skill and not another patch."""
_DEAD_USES, _DEAD_RATE = 10, 0.1
"""After this many uses at or under this success rate, a skill is retired."""
_ALIKE = 0.9
"""The dot product of two descriptions from which their skills count as duplicates."""


def is_beyond_repair(stats: Mapping[str, float]) -> bool:
    return stats.get("uses", 0) >= _ENOUGH_USES and stats["success_rate"] <= _LOW_RATE


def retirement(stats: Mapping[str, float]) -> Verdict:
    """Pass the retirement of a skill that nearly always fails."""
    uses, successes = stats.get("uses", 0), stats.get("successes", 0)
    dead = uses >= _DEAD_USES and successes <= _DEAD_RATE * uses
    reason = f"It has succeeded in {successes} of {uses} uses since it was last rewritten."
    return Verdict(_GATE, dead, reason, {"uses": uses, "successes": successes})


def duplicates(descriptions: Vectors, merits: Sequence[float]) -> list[tuple[int, int]]:
    """Return disjoint pairs of indices, the closest first. The first of a pair is to stay."""
    dots = descriptions @ descriptions.T
    close = [(int(a), int(b)) for a, b in zip(*(dots >= _ALIKE).nonzero(), strict=True) if a < b]
    pairs: list[tuple[int, int]] = []
    for a, b in sorted(close, key=lambda pair: -dots[pair]):
        if not any({a, b} & set(pair) for pair in pairs):
            pairs.append((a, b) if merits[a] >= merits[b] else (b, a))
    return pairs
