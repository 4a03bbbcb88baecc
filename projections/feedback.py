"""Reads the feedback that counts, with the decisions that it scores."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from minutebook.events import ranges
from minutebook.events.log import Log
from minutebook.events.records import Record
from minutebook.events.types.handling import DecisionOpened, FeedbackGiven
from minutebook.memory.comparison import MAX_PER_SUBJECT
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


def capped(log: Log, given: Sequence[Record[FeedbackGiven]]) -> list[Record[FeedbackGiven]]:
    """Keep the first few of each customer's scores, so that none of them can outvote the rest."""
    opened = log.many({record.cause for record in given if record.cause}, DecisionOpened)
    subjects = {record.position: record.event.subject for record in opened}
    kept, counts = [], Counter[str | None]()
    for record in given:
        subject = None if record.event.reviewer else subjects.get(record.cause or 0)
        counts[subject] += 1
        if subject is None or counts[subject] <= MAX_PER_SUBJECT:
            kept.append(record)
    return kept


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
