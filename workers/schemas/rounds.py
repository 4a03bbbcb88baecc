"""A round of upkeep: the payload that passes from job to job, one mechanism after another."""

from typing import Self

from pydantic import BaseModel

from minutebook.events.records import Record
from minutebook.events.types.schemas import EpisodeGraded, Mechanism
from minutebook.memory.schemas.tuning import Tuning
from minutebook.projections.store import Transaction
from minutebook.workers import jobs
from minutebook.workers.jobs import Publisher
from minutebook.workers.metering import ModelConfig
from minutebook.workers.work import Work

LANE = "bank"
PLAN, VERIFY = "bank.plan", "bank.verify"


class Terms(BaseModel, frozen=True):
    """How the operator wants the bank to learn."""

    tuning: Tuning
    model: ModelConfig | None
    """None leaves only the mechanisms that need none."""
    embedder: str
    timeout: float


class Trial(BaseModel, frozen=True):
    """A proposal on its way to the gates."""

    mechanism: Mechanism
    proposal: int
    shown: tuple[int, ...]


class Round(BaseModel, frozen=True):
    terms: Terms
    episode: int
    """The position of the last episode that it sees."""
    number: int
    """That episode's number."""
    after: int = 0
    """The number that the round before it had reached."""
    pending: tuple[Mechanism, ...] = ()
    handled: tuple[str, ...] = ()
    """The keys of the schemas that the first pending mechanism is done with."""
    trial: Trial | None = None

    def onward(self) -> Self:
        """With the first pending mechanism done."""
        return self.model_copy(update={"pending": self.pending[1:], "handled": ()})


def stage(mechanism: Mechanism) -> str:
    return f"bank.{mechanism}"


def request(
    tx: Transaction, publisher: Publisher, episode: Record[EpisodeGraded], terms: Terms
) -> None:
    """Ask for whatever an episode calls for."""
    graded, position = episode.event, episode.position
    round_ = Round(terms=terms, episode=position, number=graded.number)
    match graded.arm, graded.outcome:
        case ("rag", "right") | ("reflexion", "wrong"):
            # Each is about its own episode, so none may join another.
            only: Mechanism = "exemplify" if graded.arm == "rag" else "reflexion"
            round_ = round_.model_copy(update={"pending": (only,)})
            jobs.follow(tx, publisher, LANE, stage(only), position, round_)
        case ("passive" | "ism", outcome):
            failed = outcome == "wrong" and terms.tuning.may_evolve(graded.number)
            if failed or terms.tuning.due(graded.number - 1, graded.number):
                jobs.request(tx, publisher, LANE, PLAN, position, round_)


def go_on(work: Work, tx: Transaction, round_: Round) -> None:
    """Start the round's next job, if it has one."""
    if round_.trial:
        work.then(tx, VERIFY, round_.trial.proposal, round_)
    elif round_.pending:
        work.then(tx, stage(round_.pending[0]), round_.episode, round_)
