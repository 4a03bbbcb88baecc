"""Records feedback, and reads the feedback that counts, with the decisions that it scores."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

from minutebook.events import ranges
from minutebook.events.encoding import Json, fields_of
from minutebook.events.log import Log
from minutebook.events.names import KEY_ACTOR
from minutebook.events.records import Record
from minutebook.events.types.handling import (
    ConversationScored,
    DecisionOpened,
    FeedbackGiven,
    Scoring,
)
from minutebook.memory.comparison import MAX_PER_SUBJECT
from minutebook.memory.decisions import built_in
from minutebook.memory.decisions.decision import DecisionRecord, Feedback
from minutebook.projections import decisions
from minutebook.projections.conversations import start_of
from minutebook.projections.quarantine import quarantined
from minutebook.projections.store import Transaction

S = TypeVar("S", bound=Scoring)


@dataclass(frozen=True, slots=True)
class ScoredDecision:
    position: int
    """Of the feedback."""
    feedback: Feedback
    record: DecisionRecord
    sources: frozenset[int]
    """The events whose text the record holds."""
    remote: bool
    """Whether any of the record came through a server, where a key's holder could forge it."""


def record(
    tx: Transaction, decision: DecisionRecord, given: Feedback
) -> tuple[Record[FeedbackGiven], bool]:
    """Return the event of some feedback on a decision, and whether it is new and not a repeat."""
    earlier = _direct(tx.log, decision)
    if last := repeated(earlier, given):
        return last, False
    return _append(tx, decision, fields(given, earlier)), True


def pass_on(
    tx: Transaction,
    scored: Record[ConversationScored],
    turn: DecisionRecord,
    finding: str = "",
    *sources: int,
) -> Record[FeedbackGiven] | None:
    """Give a conversation's score to one of its turns, unless that has a score of its own.

    It never counts as a reviewer's, since no person chose that turn.
    """
    if _direct(tx.log, turn):
        return None
    given = scored.event
    note = " ".join(filter(None, (finding, given.note)))
    expected = None if finding else given.expected
    values = {"score": given.score, "note": note, "expected": expected, "traced": scored.position}
    return _append(tx, turn, values, scored.position, *sources)


def repeated(earlier: Sequence[Record[S]], given: Feedback) -> Record[S] | None:
    """Return the last score from the same side, reviewer or customer, if `given` repeats it."""
    same_side = [one for one in earlier if one.event.reviewer == given.reviewer]
    return same_side[-1] if same_side and Feedback.of(same_side[-1].event) == given else None


def fields(given: Feedback, earlier: Sequence[Record[S]]) -> dict[str, Json]:
    """Return the fields of a new score's event."""
    overruled = not given.reviewer and any(one.event.reviewer for one in earlier)
    return fields_of(given) | {"overruled": overruled}


def effective(log: Log) -> Iterator[Record[FeedbackGiven]]:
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
    subjects = {record.position: record.event.subject or start_of(record) for record in opened}
    kept, counts = [], Counter[str | int | None]()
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
            parts = [part for part in (opened, *course.calls.values(), course.closed) if part]
            sources = frozenset(part.position for part in (*parts, given))
            remote = any(part.actor.startswith(KEY_ACTOR) for part in parts)
            found.append(
                ScoredDecision(given.position, Feedback.of(given.event), record, sources, remote)
            )
    return found


def _direct(log: Log, decision: DecisionRecord) -> list[Record[FeedbackGiven]]:
    """Return the feedback given on the decision itself, and not passed on by its conversation."""
    given = log.caused_by(decisions.positions_of(decision.id), FeedbackGiven)
    return [one for one in given if one.event.traced is None]


def _append(
    tx: Transaction, decision: DecisionRecord, values: dict[str, Json], *sources: int
) -> Record[FeedbackGiven]:
    (opened,) = decisions.positions_of(decision.id)
    event = FeedbackGiven(
        **values,
        version=decision.version,
        used=tuple(sorted({revision for call in decision.calls for revision in call.used})),
        built_in=decision.handler == built_in.RESPOND,
        sources=(opened, *sources),
    )
    return tx.append(event, cause=opened)
