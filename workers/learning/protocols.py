"""What a kind of learner supplies, and what the engine hands it."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, Protocol, Self, TypeVar

from pydantic import TypeAdapter

from minutebook.events.records import Record
from minutebook.events.types import Event
from minutebook.events.types.learning import (
    CompileAttempted,
    Figures,
    ModelCalled,
    ProposalMade,
    ProposalRejected,
    ReflectionFailed,
    ReflectionMade,
    VerdictGiven,
)
from minutebook.memory.drafts import Draft
from minutebook.memory.gates import Verdict
from minutebook.memory.items import Revision
from minutebook.memory.model import Model
from minutebook.memory.sandbox import Sandbox
from minutebook.projections.memory import Memory
from minutebook.projections.store import Transaction
from minutebook.workers.learning.lessons import FailedRound, LearningConfig, Lesson
from minutebook.workers.work import Work


@dataclass(frozen=True)
class Rejection:
    """An earlier round of the lesson, and why it failed."""

    reason: str
    record: Record[Event]
    """The event that gives the reason."""
    written: Sequence[Revision]

    @classmethod
    def read(cls, memory: Memory, failed: FailedRound) -> Self:
        record = memory.log.get(failed.position, Event)
        match event := record.event:
            case ReflectionFailed() | CompileAttempted():
                reason = f"The reply could not be used: {event.error}"
            case VerdictGiven():
                reason = f"The {event.gate} gate refused it: {event.reason}"
            case _:
                assert isinstance(event, ProposalRejected)
                reason = f"It was rejected. {event.reason}"
        return cls(reason, record, memory.written(failed.revisions))


@dataclass(frozen=True)
class Round:
    """One try at a lesson."""

    work: Work
    lesson: Lesson
    base: int
    """The version in force, which the draft is to change."""
    pending: Sequence[int]
    """The positions of the failures in the learner's queue, oldest first."""
    rejections: Sequence[Rejection]

    @property
    def config(self) -> LearningConfig:
        return self.lesson.config


@dataclass(frozen=True)
class Context:
    """What a proposer is shown. A learner subclasses it, with the fields that it needs."""

    evidence: Sequence[int]
    """The failures that it is to answer. They leave the queue when the lesson ends."""
    sources: Collection[int]
    """The events whose text it holds. What is learned from them is erased with them."""


@dataclass(frozen=True)
class Candidate:
    """A proposal at the gates."""

    work: Work
    lesson: Lesson
    proposal: Record[ProposalMade]
    base: int
    """The version that it is judged on."""
    written: Sequence[Revision]
    """The revisions that it adds."""
    replaced: Sequence[Revision]
    """The revisions that it replaces or retires."""
    log_size: int
    """The last position of the evidence that it has been checked against."""
    verdicts: Sequence[Verdict]
    """The verdicts of the gates that have checked it so far."""

    @property
    def failed(self) -> bool:
        return any(verdict.failed for verdict in self.verdicts)

    def seen_by_proposer(self, memory: Memory) -> set[int]:
        """Return the events that the prompts behind the proposal quoted."""
        log, cause = memory.log, self.proposal.cause
        reflections = log.many([cause] if cause else [], ReflectionMade, facts_only=True)
        made = [position for one in reflections for position in one.event.sources]
        calls = log.many(made, ModelCalled, facts_only=True)
        return {position for call in calls for position in call.event.sources}

    @property
    def config(self) -> LearningConfig:
        return self.lesson.config


class Gate(Protocol):
    """A check on a proposal. It sees the proposal, and not the conversation that wrote it."""

    needs_handlers: ClassVar[bool] = False
    """Whether it reruns users' handlers on scored decisions. If so, it runs on the worker that has
    them, and judges a waiting proposal again as feedback arrives."""

    def check(self, candidate: Candidate) -> Verdict | None:
        """Return a verdict, or None if this gate has nothing to say of such a proposal."""
        ...

    def check_late(
        self, memory: Memory, sandbox: Callable[[], Sandbox], proposal: ProposalMade, after: int
    ) -> Verdict | None:
        """Return a failed verdict, if evidence that arrived after a position calls for one.

        The last call before an adoption holds the agent's lock, so it may not call a model.
        """
        return None


C = TypeVar("C", bound=Context)


class Learner(Protocol[C]):
    """How one kind of item is learned. It is a frozen dataclass, whose fields all have defaults.

    Each job builds it anew from those fields, perhaps on another host.
    """

    name: ClassVar[str]
    kind: ClassVar[str]
    """Its kind of item. It answers bad feedback on the decisions that searched for one."""
    needs_model: ClassVar[bool] = True
    can_rebase: ClassVar[bool] = True
    """Whether its proposals make sense on a later version. If not, a newer one that changes the
    same item supersedes one that waits."""

    def context(self, round_: Round, memory: Memory) -> C | Draft | None:
        """Gather what the proposer is to see.

        Return None if there is nothing to do, or a draft if the answer needs no proposer.
        """
        ...

    def propose(self, round_: Round, context: C, model: Model) -> Draft:
        """Draft a change. Raise `ReplyError` if the model's reply cannot be used."""
        ...

    def gates(self) -> Sequence[Gate]:
        """Return the gates in order, the cheapest first. The first that fails ends the checking."""
        ...

    @property
    def lane(self) -> str:
        """One lesson runs at a time in each of an agent's lanes."""
        return self.name

    @property
    def tidies(self) -> bool:
        """Whether it may find something to do when its queue is empty, such as a merge."""
        return False

    def compile(
        self, tx: Transaction, round_: Round, context: C, draft: Draft, reflection: int
    ) -> bool:
        """Take over a draft that is compiled before it is proposed. Return whether it is."""
        return False

    def statistics(self, tx: Transaction, candidate: Candidate) -> Mapping[str, Figures]:
        """Return the statistics that items take if the candidate is adopted, by key."""
        return {key: figures for one in candidate.verdicts for key, figures in one.stats.items()}

    def lesson(self, config: LearningConfig) -> Lesson:
        """Return a new lesson for this learner."""
        settings = TypeAdapter(type(self)).dump_python(self, mode="json")
        return Lesson(learner=self.name, settings=settings, config=config)
