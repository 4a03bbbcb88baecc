"""Erasure in the log: bodies are deleted, envelopes and proofs stay, and an event lists them.

Subqueries end in OFFSET 0, so that the planner uses the index meant for them at any size of log.
"""

from collections.abc import Collection
from uuid import UUID

import sqlalchemy as sa

from minutebook.events import ranges
from minutebook.events.log import Log
from minutebook.events.ranges import Ranges
from minutebook.events.storage.locks import Lock
from minutebook.events.storage.statements import Statement, array
from minutebook.events.types.housekeeping import ErasureMade

_RANGES = "unnest(CAST(:lows AS bigint[]), CAST(:highs AS bigint[])) AS bounds (low, high)"
_INSIDE = "agent = :agent AND position BETWEEN low AND high"
_BODIES = f"{_RANGES}, LATERAL (SELECT subjects FROM minutebook.bodies WHERE {_INSIDE} OFFSET 0) b"
_COUNT = Statement(f"SELECT count(*) FROM {_BODIES}")
_TOKENS = Statement(f"SELECT DISTINCT unnest(subjects) FROM {_BODIES}")
_OF_TYPE = Statement(f"""
    SELECT position FROM {_RANGES},
        LATERAL (SELECT position FROM minutebook.events WHERE {_INSIDE} AND type = :type OFFSET 0) e
""")
_MENTIONS = "SELECT agent, position FROM minutebook.bodies WHERE subjects @> ARRAY[token] OFFSET 0"
_ABOUT = Statement(f"""
    SELECT agent, position FROM unnest(CAST(:tokens AS bytea[])) AS token, LATERAL ({_MENTIONS}) b
""")
_FORGET = Statement(f"""
    DELETE FROM minutebook.subjects WHERE family = :family AND token = ANY(ARRAY(
        SELECT token FROM unnest(CAST(:tokens AS bytea[])) AS token
        WHERE (SELECT count(*) FROM ({_MENTIONS}) b) = 0
    ))
""")


def lock_family(connection: sa.Connection, family: UUID) -> None:
    """Block other erasures and forks of one family until the transaction ends."""
    key = sa.literal(int.from_bytes(family.bytes[:8], signed=True), sa.BigInteger)
    connection.execute(sa.select(sa.func.pg_advisory_xact_lock(key)))


def lock_copying(connection: sa.Connection, family: UUID, *, shared: bool) -> None:
    """Keep an erasure apart from the promotions out of its family, until the transaction ends.

    A promotion then either finds its original erased, or has committed a copy that the erasure
    finds. Take this after every agent's lock, so that it cannot deadlock.
    """
    lock = sa.func.pg_advisory_xact_lock_shared if shared else sa.func.pg_advisory_xact_lock
    key = sa.literal(int.from_bytes(family.bytes[:4], signed=True), sa.Integer)
    connection.execute(sa.select(lock(Lock.COPYING.value, key)))


def positions_about(log: Log, tokens: Collection[bytes]) -> set[int]:
    """Return the positions whose bodies are about any of these subjects."""
    rows = _ABOUT(log.connection, tokens=list(tokens))
    return {position for agent, position in rows if log.agent.includes(agent, position)}


def erased(log: Log, first: int = 1) -> Ranges:
    """Return the positions erased by the erasure events from position `first` on."""
    events = log.scan(ErasureMade, first=first, facts_only=True)
    return ranges.merge(bounds for record in events for bounds in record.event.positions)


def of_type(log: Log, type_name: str, within: Ranges) -> list[int]:
    """Return the positions within some ranges that hold events of a type."""
    return [
        position
        for holder, first, last in log.agent.segments
        for (position,) in _OF_TYPE(
            log.connection, type=type_name, **_bounds(holder, ranges.clip(within, first, last))
        )
    ]


def count_bodies(log: Log, within: Ranges) -> int:
    """Count the bodies stored under the agent itself at these positions."""
    return int(_COUNT(log.connection, **_bounds(log.agent.id, within))[0][0])


def tokens_on(log: Log, within: Ranges) -> set[bytes]:
    """Return the subjects of the bodies stored under the agent itself at these positions."""
    return {token for (token,) in _TOKENS(log.connection, **_bounds(log.agent.id, within))}


def delete_bodies(log: Log, erasure: int) -> None:
    """Delete the agent's own bodies that the erasure event at a position lists."""
    log.connection.exec_driver_sql(
        "SELECT minutebook.erase_bodies(%s, %s)", (log.agent.id, erasure)
    )


def forget_subjects(connection: sa.Connection, family: UUID, tokens: Collection[bytes]) -> None:
    """Delete those of these subjects' names that no body refers to any more."""
    _FORGET(connection, family=family, tokens=list(tokens))


def _bounds(agent: int, within: Ranges) -> dict[str, object]:
    lows, highs = (array(bounds[end] for bounds in within) for end in (0, 1))
    return {"agent": agent, "lows": lows, "highs": highs}
