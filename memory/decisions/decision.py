"""The record of a handler's decision, folded from the events that the decision caused."""

from collections.abc import Iterable
from dataclasses import dataclass, field, fields, replace
from datetime import datetime
from itertools import pairwise

from minutebook.events.encoding import Json
from minutebook.events.records import Record
from minutebook.events.types import Event
from minutebook.events.types.handling import (
    GOOD,
    AttemptId,
    CallMade,
    DecisionClosed,
    DecisionResumed,
    FeedbackGiven,
    Scoring,
    Sort,
    Status,
    Timing,
    Via,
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
    request_types: Json = None
    reply_types: Json = None
    """How to restore each value from its JSON. Without them, annotations decide."""
    yielded: Json = None
    """The pieces of a streamed reply that reached the handler."""
    timing: Timing | None = None
    attempt: AttemptId | None = None

    @property
    def label(self) -> str:
        return label(self.sort, self.name)

    @property
    def cancelled(self) -> bool:
        """Whether the handler stopped waiting for it. It may still have an outcome."""
        return self.status == "cancelled" or bool(self.timing and self.timing.cancelled)

    @property
    def concurrent(self) -> bool:
        return bool(self.timing and self.timing.concurrent)

    @property
    def aside(self) -> bool:
        return bool(self.timing and self.timing.aside)


@dataclass(frozen=True, slots=True)
class Ending:
    result: Json
    failed: bool = False
    """The handler raised, and `result` describes the exception."""
    types: Json = None
    yielded: Json = None
    """What a handler that is a generator yielded."""
    attempt: AttemptId | None = None


@dataclass(frozen=True, slots=True)
class Feedback:
    score: float
    """From 0, bad, to 1, good."""
    note: str = ""
    expected: Json = None
    """The right answer, in whatever form the scorer reads."""
    reviewer: bool = False
    """Whether a reviewer gave it. Otherwise it is a customer's."""

    @classmethod
    def of(cls, event: Scoring) -> "Feedback":
        return cls(event.score, event.note, event.expected, event.reviewer)

    @property
    def bad(self) -> bool:
        return self.score < GOOD


@dataclass(frozen=True, slots=True)
class DecisionRecord:
    id: str
    version: int
    time: datetime
    nonce: str
    """A value that is unique to the decision, and the same on every retry."""
    handler: str
    """The handler's path, as `module:name`."""
    code: str | None
    """The digest of the handler's module. None where no handler was recorded."""
    input: Json
    subject: str | None
    calls: list[Call]
    ending: Ending | None
    feedback: Feedback | None
    erased: bool
    input_types: Json = None
    highest: int = 0
    """The highest ordinal ever used. One that has been freed is not used again."""
    secrets: tuple[str, ...] = ()
    """The texts that were hidden. It is filled in once the record has been unsealed."""
    sealed: bool = False
    """Whether secrets in it stand as "[redacted]", and can be revealed."""
    seconds: float = 0.0
    """The time from its opening to its ending, if it has one."""
    code_position: int | None = None
    """Where its code is stored. Unlike the digest, it tells apart code with other secrets."""
    conversation: str | None = None
    via: Via = "handler"

    @property
    def voice(self) -> str | None:
        """Whose it is, where evidence is counted: its subject, or else its conversation."""
        return self.subject or (self.conversation and f"conversation {self.conversation}")

    @property
    def unanswered(self) -> bool:
        """Whether it is a call to a provider that got no whole answer. Memory is not to blame."""
        return self.via != "handler" and (self.ending is None or self.ending.failed)

    @property
    def untyped(self) -> bool:
        """Whether it was opened without types, as by version 0.1, which kept no secrets either."""
        return self.input_types is None


@dataclass(slots=True)
class DecisionState:
    """A decision's state: those of its events that no later one has superseded.

    It reads no event's body, so it works after an erasure.
    """

    calls: dict[int, Record[CallMade]] = field(default_factory=dict)
    closed: Record[DecisionClosed] | None = None
    feedback: Record[FeedbackGiven] | None = None
    highest: int = 0
    """The highest ordinal ever used."""
    last_call: int | None = None
    """The position of the latest event about a call."""

    @classmethod
    def of(cls, caused: Iterable[Record[Event]]) -> "DecisionState":
        state = cls()
        for record in caused:
            match record.event:
                case CallMade() as event:
                    state.calls[event.ordinal] = record.holding(event)
                    state.last_call = record.position
                    state.highest = max(state.highest, event.ordinal)
                    if event.status == "voided":
                        del state.calls[event.ordinal]
                case DecisionClosed() as event:
                    state.closed = record.holding(event)
                case DecisionResumed():
                    state.closed = None
                    for failure in state.last_failures():
                        if failure.sort != "effect":  # The retry makes it again.
                            del state.calls[failure.ordinal]
                case FeedbackGiven(overruled=False) as event:
                    state.feedback = record.holding(event)
        return state

    def last_failures(self) -> list[CallMade]:
        """Return the calls that raised, with no effect or successful call begun since.

        Where branches ran side by side, the success of a concurrent call does not count.
        """
        calls = [record.event for record in self.calls.values()]
        timed = all(call.timing for call in calls)

        def period(call: CallMade) -> tuple[int, int]:
            if timed and call.timing:
                return call.timing.began, call.timing.ended or call.timing.began
            return call.ordinal, call.ordinal

        periods = sorted(period(call) for call in calls if call.timing and not call.timing.aside)
        branched = any(began < ended for (_, ended), (began, _) in pairwise(periods))

        def builds_on_the_past(call: CallMade) -> bool:
            in_branch = branched and call.timing and call.timing.concurrent
            return call.sort == "effect" or (call.status == "returned" and not in_branch)

        latest = max((period(call)[0] for call in calls if builds_on_the_past(call)), default=0)
        return [call for call in calls if call.status == "raised" and period(call)[1] >= latest]

    def in_doubt(self) -> dict[int, Record[CallMade]]:
        """Return the effects that may or may not have happened, by ordinal."""
        raised = self.closed.event.doubtful if self.closed else ()
        calls = sorted(self.calls.items())
        return {n: r for n, r in calls if r.event.status == "intended" or n in raised}

    def as_calls(self) -> list[Call]:
        """Return the calls in order, with the timings of the attempt that ended the decision."""
        calls = [call_of(record.event) for _, record in sorted(self.calls.items())]
        if self.closed is None or self.closed.event.timings is None:
            return calls
        timings, aside = dict(self.closed.event.timings), Timing(0, aside=True)
        return [replace(call, timing=timings.get(call.ordinal, aside)) for call in calls]


_CALL_FIELDS = [each.name for each in fields(Call)]


def call_of(event: CallMade) -> Call:
    return Call(*(getattr(event, name) for name in _CALL_FIELDS))


def ending_of(event: DecisionClosed) -> Ending:
    return Ending(event.result, event.failed, event.types, event.yielded, event.attempt)


def label(sort: Sort, name: str) -> str:
    return f"{sort} {name!r}" if name else sort


def simplified(recorded: Json) -> Json:
    """A recorded input, as people and scorers see it."""
    match recorded:
        case {"args": [only], "kwargs": dict(keywords)} if not keywords:
            return only
    return recorded


def describe_error(recorded: Json) -> str:
    if not isinstance(recorded, dict):
        return str(recorded)
    return f"{str(recorded.get('type')).rpartition(':')[2]}: {recorded.get('message')}"
