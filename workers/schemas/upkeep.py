"""Upkeep: the mechanisms that an episode calls for, as the payload of the schedule's jobs."""

from dataclasses import dataclass
from typing import Self

from pydantic import BaseModel

from minutebook.events.records import Record
from minutebook.events.types.schemas import EpisodeGraded, Mechanism
from minutebook.memory.schemas.tuning import Tuning
from minutebook.projections.store import Transaction
from minutebook.workers import jobs
from minutebook.workers.jobs import Publisher
from minutebook.workers.learning import registry
from minutebook.workers.learning.lessons import LearningConfig

LANE, UPKEEP = registry.SCHEMAS, "bank.upkeep"


class Upkeep(BaseModel, frozen=True):
    config: LearningConfig
    """With no model, only the mechanisms that need none run."""
    tuning: Tuning
    episode: int
    """The position of the last episode that it sees."""
    number: int
    """That episode's number."""
    after: int = 0
    """The number that the upkeep before it had reached."""
    pending: tuple[Mechanism, ...] | None = None
    """The mechanisms that are left, in order. None until it is known which are due."""
    handled: tuple[str, ...] = ()
    """The keys of the schemas that the first pending mechanism is done with."""

    def advanced(self) -> Self:
        """Return it with the first pending mechanism done."""
        return self.model_copy(update={"pending": (self.pending or ())[1:], "handled": ()})


@dataclass(frozen=True, slots=True)
class Scheduler:
    publisher: Publisher
    config: LearningConfig
    tuning: Tuning

    def request(self, tx: Transaction, episode: Record[EpisodeGraded]) -> None:
        """Queue whatever an episode calls for."""
        graded, position, tuning = episode.event, episode.position, self.tuning
        upkeep = Upkeep(config=self.config, tuning=tuning, episode=position, number=graded.number)
        match graded.arm, graded.outcome:
            case ("rag", "right") | ("reflexion", "wrong"):
                # Each is about its own episode, so none may join another.
                only = "exemplify" if graded.arm == "rag" else "reflexion"
                upkeep = upkeep.model_copy(update={"pending": (only,)})
                jobs.follow(tx, self.publisher, LANE, UPKEEP, position, upkeep)
            case ("passive" | "ism", outcome):
                failed = outcome == "wrong" and tuning.may_evolve(graded.number)
                if failed or tuning.due(graded.number - 1, graded.number):
                    jobs.request(tx, self.publisher, LANE, UPKEEP, position, upkeep)
