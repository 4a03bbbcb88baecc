"""A handler's decision as it stands on record: a fold of the events that it caused."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime

from minutebook.events.encoding import Json
from minutebook.events.records import Record
from minutebook.events.types import Event
from minutebook.events.types.handling import (
    GOOD,
    CallMade,
    DecisionClosed,
    DecisionResumed,
    FeedbackGiven,
    Sort,
    Status,
)


@dataclass(frozen=True, slots=True)
class Call:
    ordinal: int
    sort: Sort
    name: str
    request: Json
    status: Status = "returned"
    reply: Json = None
    used: tuple[int, ...] = ()
    """The revisions that a recall returned."""

    @property
    def label(self) -> str:
        return f"{self.sort} {self.name!r}" if self.name else self.sort


@dataclass(frozen=True, slots=True)
class Ending:
    result: Json
    failed: bool = False
    """The handler raised, and `result` describes the exception."""


@dataclass(frozen=True, slots=True)
class Feedback:
    score: float
    """From 0, bad, to 1, good."""
    note: str = ""
    expected: Json = None
    """The right answer, in whatever form the scorer reads."""

    @property
    def bad(self) -> bool:
        return self.score < GOOD


@dataclass(frozen=True, slots=True)
class DecisionRecord:
    id: str
    version: int
    time: datetime
    nonce: str
    """Unique to the decision, and the same each time that it is taken up."""
    handler: str
    """As `module:name`."""
    code: str | None
    """The digest of the handler's module. None where no handler was recorded."""
    input: Json
    subject: str | None
    calls: list[Call]
    ending: Ending | None
    feedback: Feedback | None
    erased: bool


@dataclass(slots=True)
class Course:
    """How a decision went: the events that still count, out of all that it caused.

    It reads no event's body, so it works after an erasure.
    """

    calls: dict[int, Record[CallMade]] = field(default_factory=dict)
    closed: Record[DecisionClosed] | None = None
    feedback: Record[FeedbackGiven] | None = None

    @classmethod
    def of(cls, effects: Iterable[Record[Event]]) -> "Course":
        course = cls()
        for record in effects:
            match record.event:
                case CallMade(status="voided", ordinal=ordinal):
                    course.calls.pop(ordinal, None)
                case CallMade() as event:
                    course.calls[event.ordinal] = record.holding(event)
                case DecisionClosed() as event:
                    course.closed = record.holding(event)
                case DecisionResumed():
                    course.closed = None
                    course._forget_last_failures()
                case FeedbackGiven() as event:
                    course.feedback = record.holding(event)
        return course

    def _forget_last_failures(self) -> None:
        """A retry makes again the calls that raised last, unless one is an effect."""
        for ordinal, record in sorted(self.calls.items(), reverse=True):
            if record.event.status != "raised" or record.event.sort == "effect":
                return
            del self.calls[ordinal]


def call_of(event: CallMade) -> Call:
    return Call(
        event.ordinal, event.sort, event.name, event.request, event.status, event.reply, event.used
    )
