"""The options of a run in an environment. A detached run stores them."""

from dataclasses import dataclass, field

from minutebook.daemon.service.options import LearningOptions


@dataclass(frozen=True, slots=True)
class RunRequest:
    environment: str
    episodes: int | None = None
    max_actions: int | None = None
    seed: int = 0
    frozen: bool = False
    wait: bool = True
    subject: str | None = None
    learning: LearningOptions = field(default_factory=LearningOptions)
    shadow: bool = False
    """Decide and predict, and never act."""
    allow: tuple[str, ...] = ()
    """Actions that need approval, and have it for this run."""
    patience: int = 0
    """Actions to take after a miss before learning from it, so that one lesson answers several."""
