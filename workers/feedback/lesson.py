"""A lesson from feedback: the payload that passes from reflection to the gate, and back."""

from collections.abc import Collection

from pydantic import BaseModel

from minutebook.events.types.handling import FeedbackConsidered
from minutebook.projections import feedback
from minutebook.projections.store import Transaction
from minutebook.workers import handlers, jobs
from minutebook.workers.jobs import Publisher
from minutebook.workers.metering import ModelConfig
from minutebook.workers.work import Work

LANE = "feedback"
CONSIDER, RERUN = STAGE_NAMES = "consider", "rerun"
_TRIES = 3
NO_GATE = "No gate can check it: no worker has the handler and a scorer (`worker --handlers`)."


class Lesson(BaseModel, frozen=True):
    """Every number is a position."""

    model: ModelConfig | None = None
    """None for a proposal from outside, which gets one verdict and no second try."""
    shown: tuple[int, ...] = ()
    """The feedback that the proposer has seen."""
    setbacks: tuple[int, ...] = ()
    """The verdicts and failures of earlier tries."""


def request(tx: Transaction, publisher: Publisher, cause: int, lesson: Lesson) -> None:
    jobs.request(tx, publisher, LANE, CONSIDER, cause, lesson)


def check_alone(tx: Transaction, publisher: Publisher, proposal: int) -> str:
    """Send an outsider's proposal to the gate. Return the lane that its job is in."""
    lane = f"proposal:{proposal}"
    jobs.follow(tx, publisher, lane, handlers.stage(RERUN, tx.agent.id), proposal, Lesson())
    return lane


def try_again(work: Work, tx: Transaction, lesson: Lesson, setback: int) -> None:
    setbacks = (*lesson.setbacks, setback)
    if len(setbacks) < _TRIES:
        work.then(tx, CONSIDER, setback, lesson.model_copy(update={"setbacks": setbacks}))
    else:
        conclude(work, tx, lesson)


def conclude(work: Work, tx: Transaction, lesson: Lesson, fixed: Collection[int] = ()) -> None:
    """End a lesson. Start the next if bad feedback still waits, such as what was kept back."""
    pending = feedback.unconsidered(tx)
    if done := tuple(p for p in pending if p in lesson.shown or p in fixed):
        tx.append(FeedbackConsidered(positions=done), cause=work.job.cause)
    if left := [position for position in pending if position not in done]:
        request(tx, work.worker.publisher, left[-1], Lesson(model=lesson.model))
