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

    @property
    def episode_limit(self) -> int | None:
        """How many episodes to play: one if no limit is given, None if only `max_actions` is."""
        return 1 if self.episodes is None and self.max_actions is None else self.episodes
