"""The payloads of the library's jobs. Every number that is not a count is a position."""

from pydantic import BaseModel

from minutebook.workers.metering import ModelConfig

LANE, ROUTER_LANE = "skills", "router"
WRITE, CHECK, TIDY, TRAIN = "skill.write", "skill.check", "skill.tidy", "router.train"


class Embedding(BaseModel, frozen=True):
    """Which embedder a job is to use."""

    embedder: str
    timeout: float


class Lesson(BaseModel, frozen=True):
    """It passes from the writer to the gates, and back after a refusal."""

    model: ModelConfig | None = None
    failure: int | None = None
    """The outcome to learn from. A proposal without one gets a single verdict."""
    tries: int = 3
    reruns: int = 3
    """How many past successes the gate reruns with the model."""
    attributed: bool = False
    blamed: int | None = None
    """The revision to rewrite, once the failure is attributed. None means a new skill."""
    setbacks: tuple[int, ...] = ()
    """For each try that failed: its proposal, or else the event that says why there was none."""


class Tidying(BaseModel, frozen=True):
    embedding: Embedding
    lesson: Lesson
