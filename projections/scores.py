"""Reads the score that counts for each decision: its own, or else its conversation's."""

from collections.abc import Collection, Sequence

from minutebook.events.log import Log
from minutebook.events.records import Record
from minutebook.events.storage.statements import Statement
from minutebook.events.storage.tables import SCORE, SCORING
from minutebook.events.types.handling import (
    ConversationScored,
    DecisionOpened,
    FeedbackGiven,
    Scoring,
)
from minutebook.projections import conversations

_BELOW = Statement(f"""
    SELECT position, cause, type FROM minutebook.events
    WHERE agent = :holder AND {SCORING} AND {SCORE} < CAST(:limit AS numeric)
""")


def of(log: Log, opened: Sequence[Record[DecisionOpened]]) -> dict[int, float]:
    """Return the scores of those of some decisions that have one, by position."""
    starts = {one.position: conversations.start_of(one) for one in opened}
    own: dict[int | None, float] = {}
    shared: dict[int | None, float] = {}
    for record in log.caused_by({*starts, *starts.values()}, Scoring, facts_only=True):
        match record.event:
            case FeedbackGiven(overruled=False, traced=None) as given:
                own[record.cause] = given.score
            case ConversationScored(overruled=False) as given:
                shared[record.cause] = given.score
    found = {position: own.get(position, shared.get(start)) for position, start in starts.items()}
    return {position: score for position, score in found.items() if score is not None}


def ever_below(log: Log, limit: float) -> Collection[int]:
    """Return the decisions that have had a score under a limit. A later one may count instead."""
    rows = [
        (cause, kind)
        for holder, _, last in log.agent.segments
        for position, cause, kind in _BELOW(log.connection, holder=holder, limit=repr(limit))
        if position <= last
    ]
    starts = {cause for cause, kind in rows if kind == ConversationScored.type_name}
    return {*(cause for cause, _ in rows), *conversations.members(log, starts)}
