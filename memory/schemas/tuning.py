"""The bank's constants. The defaults are those of ISM (Dixit and Oates, 2026)."""

from typing import Annotated, Literal, TypeAlias, get_args

from pydantic import BaseModel, Field

from minutebook.events.types.schemas import Maintenance, Mechanism

_Share: TypeAlias = Annotated[float, Field(ge=0, le=1)]
_Count: TypeAlias = Annotated[int, Field(ge=1, le=10**9)]
_Episode: TypeAlias = Annotated[int, Field(ge=0, le=10**9)]

Switch: TypeAlias = Literal[Maintenance, "evolve", "hooks", "classify", "tools"]
"""What an ablation can leave out."""

MAINTENANCE: tuple[Mechanism, ...] = get_args(Maintenance)


class Weights(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    """The weight of each part of a schema's retrieval score."""

    embedding: _Share = 0.55
    structure: _Share = 0.15
    heuristics: _Share = 0.15
    rate: _Share = 0.10
    quantities: _Share = 0.05


class Tuning(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    """The bank's thresholds and schedules. Times are counted in episodes."""

    without: tuple[Switch, ...] = ()
    agreement: _Share = 0.60

    hook_on_success: _Share = 0.04
    hook_on_failure: _Share = 0.01
    rate_on_success: _Share = 0.15
    rate_on_failure: _Share = 0.10

    warm_up: _Episode = 10
    audit_every: _Count = 10
    correct_every: _Count = 10
    promote_every: _Count = 10
    reinforce_every: _Count = 15
    merge_every: _Count = 20
    antipattern_every: _Count = 20
    prune_every: _Count = 25
    prune_from: _Episode = 60

    least_uses: _Count = 5
    """The uses needed before a schema is corrected, promoted, demoted, or pruned for failing."""
    strong_lift: float = 0.10
    weak_lift: float = -0.05
    promote_rate: _Share = 0.8
    promote_factor: float = Field(1.02, ge=1)
    highest_rate: _Share = 0.97
    demote_rate: _Share = 0.4
    demote_factor: _Share = 0.95
    lowest_rate: _Share = 0.2
    merge_cosine: float = 0.88
    prune_rate: _Share = 0.38
    evolve_failures: _Count = 3
    evolve_window: _Count = 20

    budget: _Count = 8192
    """Output tokens for one problem, in every arm."""
    most_schemas: _Count = 32
    most_shown: _Count = 3
    """Episodes of each schema that a proposer sees."""
    held_out: _Count = 3
    """Problems that the gate solves again."""

    def due(self, after: int, up_to: int) -> list[Mechanism]:
        """Return the mechanisms that are due at some episode in (after, up_to]."""

        def comes(mechanism: Mechanism) -> bool:
            latest = up_to - up_to % self.period(mechanism)
            earliest = max(self.warm_up, self.prune_from if mechanism == "prune" else 0)
            return latest > after and latest >= earliest

        return [m for m in MAINTENANCE if m not in self.without and comes(m)]

    def may_evolve(self, number: int) -> bool:
        return "evolve" not in self.without and number >= self.warm_up

    def period(self, mechanism: Mechanism) -> int:
        every: int = getattr(self, f"{mechanism}_every")
        return every
