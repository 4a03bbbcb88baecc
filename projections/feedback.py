"""Reads the feedback that counts, with the decisions that it scores."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

from minutebook.events import ranges
from minutebook.events.log import Log
from minutebook.events.records import Record
from minutebook.events.types.handling import DecisionOpened, FeedbackGiven
from minutebook.memory.decisions.decision import DecisionRecord, Feedback
from minutebook.projections import decisions
from minutebook.projections.quarantine import quarantined


@dataclass(frozen=True, slots=True)
class ScoredDecision:
    position: int
    """Of the feedback."""
    feedback: Feedback
    record: DecisionRecord
    sources: frozenset[int]
    """The events whose text the record holds."""


def standing(log: Log) -> Iterator[Record[FeedbackGiven]]:
    """Yield the facts of the feedback that counts on each decision, newest first.

    That is a reviewer's latest, or else a customer's latest, unless it is in quarantine.
    """
    held, seen = quarantined(log), set()
    for record in log.scan(FeedbackGiven, backwards=True, facts_only=True):
        if not record.event.overruled:
            if record.cause not in seen and not ranges.contains(held, record.position):
                yield record
            seen.add(record.cause)


def scored(log: Log, positions: Collection[int]) -> list[ScoredDecision]:
    """Return the decisions that some feedback scores, in order, leaving out what is erased."""
    found = []
    for given in log.many(positions, FeedbackGiven):
        assert given.cause is not None
        opened, course = log.get(given.cause, DecisionOpened), decisions.course(log, given.cause)
        record = decisions.record_of(log, opened, course)
        if not (record.erased or given.erased):
            parts = (opened, *course.calls.values(), course.closed, given)
            sources = frozenset(part.position for part in parts if part)
            found.append(ScoredDecision(given.position, Feedback.of(given.event), record, sources))
    return found
