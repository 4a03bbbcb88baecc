"""A schema as a version holds it: its content, and the statistics of its use."""

from dataclasses import asdict, dataclass, replace
from typing import Literal, TypeAlias

from pydantic import TypeAdapter

from minutebook.events.types.learning import Change, Figures
from minutebook.memory.items import Item, Revision
from minutebook.memory.schemas.bank.content import Content
from minutebook.memory.schemas.tuning import Tuning

SCHEMA = "schema"

Health: TypeAlias = Literal["strong", "neutral", "weak", "unused"]


@dataclass(frozen=True, slots=True)
class Stats:
    rate: float = 0.5
    """A moving average of its successes."""
    uses: int = 0
    wins: int = 0
    """`uses` and `wins` are reset at each correction."""
    corrections: int = 0
    lift: float | None = None
    """At its last audit, its accuracy less the whole bank's."""
    born: int = 0
    """The number of the episode after which it was written."""
    hook: int | None = None
    """The position of its hook. None while it is found by its own text alone."""

    def figures(self) -> Figures:
        return {name: round(value, 6) for name, value in asdict(self).items() if value is not None}

    def after(self, right: bool, tuning: Tuning) -> "Stats":
        """Return the statistics after one more use."""
        step = tuning.rate_on_success if right else tuning.rate_on_failure
        rate = self.rate + step * (right - self.rate)
        return replace(self, rate=rate, uses=self.uses + 1, wins=self.wins + right)

    def before(self, right: bool, tuning: Tuning) -> "Stats":
        """Take a use back as if it were the latest, unless a correction has reset the counts."""
        step = tuning.rate_on_success if right else tuning.rate_on_failure
        if not (self.wins if right else self.uses - self.wins):
            return self
        rate = min(max((self.rate - step * right) / (1 - step or 1), 0.0), 1.0)
        return replace(self, rate=rate, uses=self.uses - 1, wins=self.wins - right)

    def audited(self, accuracy: float) -> "Stats":
        """Set the lift: how far the share of wins is above the whole bank's `accuracy`."""
        return replace(self, lift=self.wins / self.uses - accuracy if self.uses else None)

    def promoted(self, tuning: Tuning) -> "tuple[Literal['promoted', 'demoted'] | None, Stats]":
        """Promote, demote or neither. A rate that is already past its limit stays where it is."""
        if self.uses >= tuning.least_uses and self.rate >= tuning.promote_rate:
            raised = min(self.rate * tuning.promote_factor, tuning.highest_rate)
            return "promoted", replace(self, rate=max(self.rate, raised))
        if self.uses >= tuning.least_uses and self.rate <= tuning.demote_rate:
            lowered = max(self.rate * tuning.demote_factor, tuning.lowest_rate)
            return "demoted", replace(self, rate=min(self.rate, lowered))
        return None, self

    def corrected(self) -> "Stats":
        return Stats(corrections=self.corrections + 1, born=self.born, hook=self.hook)

    def joined(self, other: "Stats") -> "Stats":
        """Return the statistics of the schema that merges two."""
        share = self.share(other)
        return Stats(
            rate=share * self.rate + (1 - share) * other.rate,
            uses=self.uses + other.uses,
            wins=self.wins + other.wins,
            corrections=min(self.corrections, other.corrections),
            born=min(self.born, other.born),
        )

    def share(self, other: "Stats") -> float:
        """Return this schema's weight in a merge with another."""
        return (self.uses + 1) / (self.uses + other.uses + 2)

    def health(self, tuning: Tuning) -> Health:
        if not self.uses:
            return "unused"
        if self.lift is None or tuning.weak_lift <= self.lift <= tuning.strong_lift:
            return "neutral"
        return "strong" if self.lift > tuning.strong_lift else "weak"


_STATS = TypeAdapter(Stats)


@dataclass(frozen=True, slots=True)
class Schema:
    revision: Revision
    content: Content
    stats: Stats

    @classmethod
    def of(cls, revision: Revision) -> "Schema":
        return cls(
            revision, Content.parse(revision.item.text), _STATS.validate_python(revision.stats)
        )

    @property
    def key(self) -> str:
        return self.revision.key

    @property
    def name(self) -> str:
        return self.revision.item.name

    def restated(self, stats: Stats) -> Change:
        """Return a change that keeps the content, and sets other statistics."""
        return self.revision.added().model_copy(update={"stats": stats.figures()})

    def rewritten(self, content: Content) -> Item:
        return replace(self.revision.item, text=content.text)
