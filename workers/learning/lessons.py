"""Lessons: one learner's work on some failures, as the payload that passes from job to job."""

from typing import Self

from pydantic import BaseModel

from minutebook.events.encoding import Json
from minutebook.memory.rulebook.checking.contest import GatePolicy
from minutebook.workers.metering import ModelConfig

STAGES = REFLECT, COMPILE, VERIFY = "reflect", "compile", "verify"
"""The jobs of a lesson. Only rulebooks are compiled."""


class LearningConfig(BaseModel, frozen=True):
    """How the operator wants the agent to learn."""

    model: ModelConfig | None = None
    rounds: int = 3
    """How often a proposer may try. Each round is told why the earlier ones failed."""
    embedder: str = "none"
    embedder_timeout: float = 60.0
    gate: GatePolicy = "exact"
    """The policy of the replay gate."""
    candidates: int = 1
    """How many executables to compile. The smallest that passes is adopted."""
    population: int = 1
    team: bool = False
    """Whether the six roles keep the first member's rulebook."""


class FailedRound(BaseModel, frozen=True):
    position: int
    """The position of the event that says why it failed."""
    revisions: tuple[int, ...] = ()
    """The positions of the revisions that it wrote."""


class NextJob(BaseModel, frozen=True):
    stage: str
    cause: int
    payload: Json


class Lesson(BaseModel, frozen=True):
    """The payload of a learner's jobs. It holds names, settings and positions, and never text."""

    learner: str
    settings: dict[str, Json] = {}
    """The learner's fields."""
    config: LearningConfig
    failed_rounds: tuple[FailedRound, ...] = ()
    evidence: tuple[int, ...] = ()
    """The failures that the proposer has been shown."""
    proposals: tuple[int, ...] = ()
    """Rival proposals to judge in order. The first that does not fail is the one that counts."""
    limit: int | None = None
    """How many failures it may take, after the model has refused a prompt that held more."""
    may_retry: bool = True
    judged: tuple[int, ...] = ()
    """The proposals that this chain of jobs has sent to the gates."""
    rebase: bool = False
    """Whether to judge the proposals on the version in force, for a person to review again."""
    then: NextJob | None = None
    """What follows the lesson, where it is part of a schedule."""

    def replace(self, **changes: object) -> Self:
        return self.model_copy(update=changes)

    def successor(self) -> Self:
        """Return the lesson that follows this one, for the same learner."""
        return type(self)(
            learner=self.learner,
            settings=self.settings,
            config=self.config,
            judged=self.judged,
            then=self.then,
        )
