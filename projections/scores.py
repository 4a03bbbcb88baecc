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
    ORDER BY {SCORE} LIMIT :most
""")


def of(log: Log, opened: Sequence[Record[DecisionOpened]]) -> dict[int, float]:
    """Return these decisions' scores, by position. Those with no score are left out."""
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


def of_conversations(log: Log, starts: Collection[int]) -> dict[int, Record[ConversationScored]]:
    """Return the facts of the score that counts for each conversation that has one."""
    given = log.caused_by(starts, ConversationScored, facts_only=True)
    return {one.cause: one for one in given if one.cause and not one.event.overruled}


def latest_change(log: Log, members: Sequence[int]) -> int:
    """Return the position of a conversation's last turn, or of its score if that came later."""
    scored = of_conversations(log, members[:1]).values()
    return max([members[-1], *(one.position for one in scored)])


def ever_below(log: Log, limit: float, most: int) -> Collection[int] | None:
    """Return the decisions that have had a score under a limit. A later one may count instead.

    Return None if there are `most` such scores, or more.
    """
    scored, starts = set[int](), set[int]()
    for holder, _, last in log.agent.segments:
        rows = _BELOW(log.connection, holder=holder, limit=repr(limit), most=most)
        if len(rows) == most:
            return None
        for position, cause, kind in rows:
            if position <= last:
                (starts if kind == ConversationScored.type_name else scored).add(cause)
    return {*scored, *conversations.members(log, starts)}
