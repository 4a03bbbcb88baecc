"""Compares a candidate executable with the one in force (the incumbent) on the same evidence.

The evidence comes in batches, of which only counts and a bounded number of faults are kept.
"""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Literal, Self, TypeAlias

from minutebook.events.types.acting import Match
from minutebook.memory.rulebook.checking import contradictions
from minutebook.memory.rulebook.checking.trial import Trial, run_trial
from minutebook.memory.rulebook.evidence import BATCH, Evidence, Transition
from minutebook.memory.rulebook.proposer import Miss
from minutebook.memory.sandbox import Sandbox

GatePolicy: TypeAlias = Literal["exact", "regression"]

_RANK = {"wrong": 0, "unknown": 1, "right": 2}
_EXAMPLES = 3


class Faults:
    """Misses that count against a candidate. Those where the evidence conflicts are left out."""

    def __init__(self, situations: contradictions.Situations) -> None:
        self._situations = situations
        self._kept: list[tuple[bytes, Miss]] = []
        self._overflow = 0
        """How many there was no room for."""

    @property
    def count(self) -> int:
        return len(self._kept) + self._overflow

    @property
    def examples(self) -> list[Miss]:
        return [miss for _, miss in self._kept[:_EXAMPLES]]

    def add(self, batch: Evidence, misses: list[Miss]) -> None:
        if not misses:
            return
        keyed = list(self._situations(batch))
        where = {transition.position: situation for situation, transition in keyed}
        new = _unexcused([(where[miss.transition.position], miss) for miss in misses], keyed)
        room = BATCH - len(self._kept)
        self._kept += new[:room]
        self._overflow += len(new[room:])

    def excuse_contradicted(self, batches: Iterable[Evidence]) -> None:
        """Drop the misses that a transition in another batch contradicts."""
        # With a surplus the candidate is refused anyway.
        if self._kept and not self._overflow:
            keyed = (pair for batch in batches for pair in self._situations(batch))
            self._kept = _unexcused(self._kept, keyed)


def _unexcused(
    faults: list[tuple[bytes, Miss]], keyed: Iterable[tuple[bytes, Transition]]
) -> list[tuple[bytes, Miss]]:
    excused = contradictions.contradicted({situation for situation, _ in faults}, keyed)
    return [fault for fault in faults if fault[0] not in excused]


@dataclass(slots=True)
class Contest:
    seen: int
    """The last position that the proposer could see."""
    policy: GatePolicy = "regression"
    matches: Counter[Match] = field(default_factory=Counter)
    support: Counter[str] = field(default_factory=Counter)
    """For each of the candidate's rules, how many right predictions rested on it."""
    fixes: int = 0
    net_gain: int = 0
    """How many more transitions it predicts than the executable in force does."""
    values_gained: int = 0
    """How many more single values it predicts. Used only while `fixes` is 0.

    It shows progress in a world where one field is always unknown, so no miss is ever fixed.
    """
    broken: Faults = field(default_factory=lambda: Faults(contradictions.by_observation))
    """Transitions on which it does worse. One whose action has had several results is exempt."""
    broken_late: Faults = field(default_factory=lambda: Faults(contradictions.by_observation))
    """Those of `broken` that the proposer could not see."""
    unexplained: Faults = field(default_factory=lambda: Faults(contradictions.by_history))
    """Counted only under the exact policy."""
    failure: str | None = None
    shown: tuple[int, ...] = ()
    """The episodes that the code was given when it failed, and so that `failure` may quote."""

    def run(
        self,
        sandbox: Sandbox,
        incumbent: str | None,
        candidate: str,
        history: Callable[[], Iterable[Evidence]],
    ) -> Self:
        """Run both executables on the batches from `history`, which may be called again."""
        batches = 0
        for batch in history():
            batches += 1
            self.add(
                batch, run_trial(sandbox, incumbent, batch), run_trial(sandbox, candidate, batch)
            )
            if self.failure:
                return self
        if batches > 1:
            for faults in (self.broken, self.broken_late, self.unexplained):
                faults.excuse_contradicted(history())
        return self

    def add(self, batch: Evidence, incumbent: Trial, candidate: Trial) -> Self:
        was = incumbent.matches
        self.matches.update(candidate.matches.values())
        self.support.update(candidate.support)
        self.fixes += sum(_RANK[now] > _RANK[was[p]] for p, now in candidate.matches.items())
        if not self.fixes:
            self.values_gained += incumbent.missed_values() - candidate.missed_values()
        self.net_gain += len(incumbent.misses) - len(candidate.misses)
        worse = self._worse(incumbent, candidate)
        self.broken.add(batch, worse)
        self.broken_late.add(batch, [m for m in worse if m.transition.position > self.seen])
        if self.policy == "exact":
            seen = [miss for miss in candidate.misses if miss.transition.position <= self.seen]
            self.unexplained.add(batch, seen)
        if candidate.failure and not self.failure:
            self.failure = candidate.failure
            self.shown = tuple(episode.position for episode in batch.episodes)
        return self

    def _worse(self, incumbent: Trial, candidate: Trial) -> list[Miss]:
        """Return the misses that are worse than the incumbent's result.

        Going from "right" to "unknown" counts, or an executable that predicts nothing would pass.
        """

        def is_worse(position: int) -> bool:
            was, now = incumbent.matches[position], candidate.matches[position]
            return _RANK[now] < _RANK[was] and (position <= self.seen or was == "right")

        return [miss for miss in candidate.misses if is_worse(miss.transition.position)]
