"""Finds a conversation's decisions, and the conversation that a request's history continues.

A conversation is known by the position of its first decision. Its name is stored as a subject's is,
so everything that quotes the conversation carries its token, and can be found and erased by it. One
name under two subjects makes two conversations.
"""

from collections.abc import Collection
from hashlib import sha256

import sqlalchemy as sa

from minutebook.events import erasure, subjects
from minutebook.events.encoding import encode
from minutebook.events.log import Log, any_of
from minutebook.events.ranges import Ranges
from minutebook.events.records import Record
from minutebook.events.redaction import REDACTED
from minutebook.events.storage.statements import Statement, array
from minutebook.events.storage.tables import FIRST, histories
from minutebook.events.types.handling import DecisionOpened
from minutebook.memory.decisions.decision import DecisionRecord
from minutebook.projections import decisions
from minutebook.projections.store import Writer

_LABELLED = Statement("""
    SELECT agent, position, subjects FROM unnest(CAST(:tokens AS bytea[])) AS token, LATERAL (
        SELECT agent, position, subjects FROM minutebook.bodies
        WHERE subjects @> ARRAY[token] OFFSET 0
    ) AS body
    WHERE (
        SELECT type FROM minutebook.events WHERE agent = body.agent AND position = body.position
    ) = 'decision.opened'
""")
_LATER = Statement(f"""
    SELECT position, {FIRST} FROM minutebook.events
    WHERE agent = :holder AND type = 'decision.opened' AND {FIRST} = ANY(CAST(:firsts AS bigint[]))
""")
_NAMED = Statement("""
    SELECT wanted FROM unnest(CAST(:positions AS bigint[])) AS wanted
    WHERE (
        SELECT bool_or(starts_with(name, :prefix)) FROM unnest((
            SELECT subjects FROM minutebook.bodies WHERE agent = :holder AND position = wanted
        )) AS held, LATERAL (
            SELECT name FROM minutebook.subjects WHERE family = :family AND token = held LIMIT 1
        ) AS label
    )
""")
_MAX_COMPARED, _MAX_TURNS = 50, 200
_REPEATED = Statement(f"""
    SELECT agent, position FROM minutebook.histories
    WHERE digest = :digest AND agent = ANY(CAST(:holders AS bigint[])) LIMIT {_MAX_COMPARED}
""")
_ADD = """
    INSERT INTO minutebook.histories
    SELECT agent, position, digest
    FROM head, json_to_recordset(CAST(:rows AS json)) AS new (position bigint, digest text)
    ON CONFLICT DO NOTHING
"""


def start_of(opened: Record[DecisionOpened]) -> int:
    """Return the position by which a decision's conversation is known."""
    return opened.event.first or opened.position


def openings(log: Log, label: str) -> dict[int, set[bytes]]:
    """Return the decisions that carry a subject's or a conversation's token, with their others."""
    tokens = subjects.tokens(log.connection, log.agent.family, label)
    rows = _LABELLED(log.connection, tokens=tokens) if tokens else ()
    return {
        at: set(held) - set(tokens) for agent, at, held in rows if log.agent.includes(agent, at)
    }


def in_any(log: Log, positions: Collection[int]) -> list[int]:
    """Return those of some decisions that belong to a conversation, and are not erased."""
    return [
        position
        for holder, first, last in log.agent.segments
        for (position,) in _NAMED(
            log.connection,
            holder=holder,
            family=log.agent.family,
            prefix=subjects.CONVERSATION,
            positions=array(one for one in positions if first <= one <= last),
        )
    ]


def start(log: Log, name: str, subject: str | None) -> int | None:
    """Return where a subject's conversation of this name began, if it has."""
    if not (found := openings(log, subjects.conversation_label(name))):
        return None
    own = [] if subject is None else subjects.tokens(log.connection, log.agent.family, subject)
    same = [p for p, others in found.items() if others.intersection(own) or not (others or subject)]
    return next(map(start_of, log.many(sorted(same)[:1], DecisionOpened, facts_only=True)), None)


def starts(log: Log, name: str, subject: str | None = None) -> list[int]:
    """Return where each conversation of a name began: one subject's, or by default anyone's."""
    if subject is not None:
        return [found] if (found := start(log, name, subject)) else []
    named = openings(log, subjects.conversation_label(name))
    return sorted(set(map(start_of, log.many(named, DecisionOpened, facts_only=True))))


def turns(log: Log, start: int) -> tuple[list[DecisionRecord], set[int]]:
    """Return a conversation's latest decisions that are not erased, and the events they hold."""
    records, sources = [], set()
    for opened in log.many(members(log, [start])[-_MAX_TURNS:], DecisionOpened):
        course = decisions.course(log, opened.position)
        if not (record := decisions.record_of(log, opened, course)).erased:
            records.append(record)
            sources |= {p.position for p in (opened, *course.calls.values(), course.closed) if p}
    return records, sources


def members(log: Log, starts: Collection[int]) -> list[int]:
    """Return the positions of all the decisions of some conversations, in order."""
    return sorted({position for found in grouped(log, starts).values() for position in found})


def grouped(log: Log, starts: Collection[int]) -> dict[int, list[int]]:
    """Return the positions of each conversation's decisions, in order."""
    found = {start: [start] for start in starts}
    for holder, _, last in log.agent.segments:
        for position, start in sorted(_LATER(log.connection, holder=holder, firsts=array(starts))):
            if position <= last:
                found[start].append(position)
    return found


def continued_by(log: Log, history: str) -> str | None:
    """Return the name of the one conversation that has had this history, if just one has.

    A history includes its subject.
    """
    holders = array([segment.holder for segment in log.agent.segments])
    rows = _REPEATED(log.connection, digest=_digest(log, history), holders=holders)
    positions = [position for agent, position in rows if log.agent.includes(agent, position)]
    matches = log.many(positions, DecisionOpened, facts_only=True)
    if len(set(map(start_of, matches))) != 1:
        return None
    name = log.get(matches[-1].position, DecisionOpened).event.conversation
    return name if name and REDACTED not in name else None


def add_histories(tx: Writer, decision: int, made: Collection[str]) -> None:
    """Note the histories by which a later request may continue a decision.

    They commit with its event, so no erasure misses them.
    """
    for history in made:
        tx.also(_ADD, {"position": decision, "digest": _digest(tx.log, history)})


def delete_histories(log: Log, within: Ranges) -> None:
    """A hash confirms a guess, so it goes when its decision is erased."""
    opened = erasure.of_type(log, DecisionOpened.type_name, within)
    own: sa.ColumnElement[bool] = histories.c.agent == log.agent.id
    log.connection.execute(histories.delete().where(own, histories.c.position == any_of(opened)))


def _digest(log: Log, history: str) -> str:
    return sha256(log.agent.family.bytes + encode(history)).hexdigest()[:32]
