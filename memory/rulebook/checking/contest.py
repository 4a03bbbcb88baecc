"""A contest: a candidate and the executable in force are held to the same evidence, and compared.

The evidence comes in batches, of which only counts and a few examples are kept.
"""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal, Self, TypeAlias

from minutebook.events.types.acting import Match
from minutebook.memory.rulebook.checking import contradictions
from minutebook.memory.rulebook.checking.trial import Trial, hold
from minutebook.memory.rulebook.evidence import Evidence
from minutebook.memory.rulebook.proposer import Miss
from minutebook.memory.sandbox import Sandbox

Policy: TypeAlias = Literal["exact", "regression"]

_MERIT = {"wrong": 0, "unknown": 1, "right": 2}
_EXAMPLES = 3


@dataclass(slots=True)
class Faults:
    count: int = 0
    examples: list[Miss] = field(default_factory=list)

    def add(self, misses: list[Miss]) -> None:
        self.count += len(misses)
        self.examples = [*self.examples, *misses][:_EXAMPLES]


@dataclass(slots=True)
class Contest:
    seen: int
    """The last position that the proposer could see."""
    policy: Policy = "regression"
    matches: Counter[Match] = field(default_factory=Counter)
    support: Counter[str] = field(default_factory=Counter)
    """For each of the candidate's rules, how many right predictions rested on it."""
    fixes: int = 0
    values_gained: int = 0
    """Counted only until something is fixed. Where one field is always unknown, nothing ever is."""
    broken: Faults = field(default_factory=Faults)
    broken_late: Faults = field(default_factory=Faults)
    """Those of `broken` that the proposer could not see."""
    unexplained: Faults = field(default_factory=Faults)
    """Counted only under the exact policy."""
    failure: str | None = None
    shown: tuple[int, ...] = ()
    """The episodes that the code was given when it failed, and so that `failure` may quote."""

    def run(
        self, sandbox: Sandbox, incumbent: str | None, candidate: str, batches: Iterable[Evidence]
    ) -> Self:
        for batch in batches:
            self.add(batch, hold(sandbox, incumbent, batch), hold(sandbox, candidate, batch))
            if self.failure:
                break
        return self

    def add(self, batch: Evidence, incumbent: Trial, candidate: Trial) -> Self:
        was = incumbent.matches
        self.matches.update(candidate.matches.values())
        self.support.update(candidate.support)
        self.fixes += sum(_MERIT[now] > _MERIT[was[p]] for p, now in candidate.matches.items())
        if not self.fixes:
            self.values_gained += incumbent.gaps() - candidate.gaps()
        broken = self._broken(batch, incumbent, candidate)
        self.broken.add(broken)
        self.broken_late.add([miss for miss in broken if miss.transition.position > self.seen])
        if self.policy == "exact":
            self.unexplained.add(self._unexplained(batch, candidate))
        if candidate.failure and not self.failure:
            self.failure = candidate.failure
            self.shown = tuple(episode.position for episode in batch.episodes)
        return self

    def _broken(self, batch: Evidence, incumbent: Trial, candidate: Trial) -> list[Miss]:
        """Retreating to "unknown" breaks a transition too, or saying nothing would always pass."""

        def is_worse(position: int) -> bool:
            was, now = incumbent.matches[position], candidate.matches[position]
            return _MERIT[now] < _MERIT[was] and (position <= self.seen or was == "right")

        worse = [miss for miss in candidate.misses if is_worse(miss.transition.position)]
        # Where one action had several results, the incumbent was right by luck.
        lucky = contradictions.positions(contradictions.ambiguous(batch)) if worse else set()
        return [miss for miss in worse if miss.transition.position not in lucky]

    def _unexplained(self, batch: Evidence, candidate: Trial) -> list[Miss]:
        missed = [miss for miss in candidate.misses if miss.transition.position <= self.seen]
        excused = contradictions.positions(contradictions.impossible(batch)) if missed else set()
        return [miss for miss in missed if miss.transition.position not in excused]
