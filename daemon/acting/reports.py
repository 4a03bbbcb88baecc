"""What the agent loop reports of an episode."""

from dataclasses import dataclass

from minutebook.events.encoding import Json


@dataclass(frozen=True, slots=True)
class Withheld:
    """An action that was chosen but not taken."""

    decision: str
    action: Json
    ground: str
    """Why not: "shadow", "unasked" or "refused"."""


@dataclass(frozen=True, slots=True)
class EpisodeReport:
    seed: int
    won: bool = False
    reward: float = 0.0
    actions: int = 0
    mispredictions: int = 0
    """Predictions that were wrong, or left something unknown."""
    withheld: tuple[Withheld, ...] = ()
    watched: int = 0
    """In shadow mode, the actions that someone else took."""
    agreed: int = 0
    """How many of the watched actions the agent had chosen too."""
    stuck: int = 0
    """How often the policy reported that it had no plan and made no progress."""

    @property
    def decisions(self) -> int:
        return self.actions + len(self.withheld)
