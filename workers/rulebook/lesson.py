"""A lesson: the payload that passes from job to job while counterexamples are answered."""

from pydantic import BaseModel

from minutebook.memory.rulebook.checking.contest import Policy
from minutebook.projections.store import Transaction
from minutebook.workers import jobs
from minutebook.workers.jobs import Publisher
from minutebook.workers.metering import ModelConfig
from minutebook.workers.work import Work

LANE = "rulebook"
REFLECT, COMPILE, VERIFY = "reflect", "compile", "verify"
MEETINGS, CONFER = "meeting", "confer"
_INDUCER_ROUNDS = 3


class Terms(BaseModel, frozen=True):
    """How the operator wants the agent to learn."""

    model: ModelConfig | None = None
    """None for the inducer."""
    gate: Policy = "exact"
    candidates: int = 1
    """How many executables to compile. The smallest that passes is adopted."""
    rounds: int = 3
    """How often a model may try, with each verdict as feedback for the next round."""
    population: int = 1
    team: bool = False
    """Whether the six roles keep the first member's rulebook."""


class Draft(BaseModel, frozen=True):
    """A rulebook on its way to the gates. Every number but `base` is a position."""

    base: int
    seen: int
    """The end of the log when reflection read the evidence."""
    reflection: int
    evidence: tuple[int, ...]
    rules: tuple[int, ...]
    proposals: tuple[int, ...] = ()
    partial: bool = False
    """Whether its proposer was given only some of the evidence."""


class Setback(BaseModel, frozen=True):
    """A round that failed."""

    feedback: int
    rules: tuple[int, ...] = ()
    executable: int | None = None


class Lesson(BaseModel, frozen=True):
    terms: Terms
    member: int = 1
    setbacks: tuple[Setback, ...] = ()
    draft: Draft | None = None

    @property
    def retries_left(self) -> int:
        rounds = self.terms.rounds if self.terms.model else _INDUCER_ROUNDS
        return rounds - len(self.setbacks) - 1


def lane(member: int) -> str:
    """Each member has its own, so that they learn at the same time."""
    return LANE if member == 1 else f"{LANE}:{member}"


def request(
    tx: Transaction, publisher: Publisher, cause: int, terms: Terms, member: int = 1
) -> None:
    """Ask for a rulebook to be brought into line with the evidence."""
    jobs.request(tx, publisher, lane(member), REFLECT, cause, Lesson(terms=terms, member=member))


def try_again(work: Work, tx: Transaction, lesson: Lesson, setback: Setback) -> None:
    """Start another round, if one is left. On the same evidence, the inducer would repeat."""
    setbacks = (*lesson.setbacks, setback)
    may_differ = lesson.terms.model or (lesson.draft and lesson.draft.partial)
    if may_differ and lesson.retries_left > 0:
        again = Lesson(terms=lesson.terms, member=lesson.member, setbacks=setbacks)
        work.then(tx, REFLECT, setback.feedback, again)
