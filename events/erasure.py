"""Erasure, as the log sees it: bodies go, envelopes and proofs stay, and an event says which."""

from collections.abc import Collection
from uuid import UUID

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import ARRAY, array

from minutebook.events import ranges
from minutebook.events.log import Log
from minutebook.events.ranges import Ranges
from minutebook.events.storage.tables import agents, bodies, subjects
from minutebook.events.types.housekeeping import ErasureMade


def lock_family(connection: sa.Connection, family: UUID) -> None:
    """Keep erasures and forks of one family apart, until the transaction ends."""
    key = sa.literal(int.from_bytes(family.bytes[:8], signed=True), sa.BigInteger)
    connection.execute(sa.select(sa.func.pg_advisory_xact_lock(key)))


def about(log: Log, tokens: Collection[bytes]) -> set[int]:
    """The positions whose bodies concern any of some subjects."""
    if not tokens:
        return set()
    concerned = bodies.c.subjects.overlap(sa.literal(list(tokens), ARRAY(sa.LargeBinary)))
    query = sa.select(bodies.c.position).where(log.holds(bodies), concerned)
    return set(log.connection.scalars(query))


def erased(log: Log) -> Ranges:
    events = log.scan(ErasureMade, facts_only=True)
    return ranges.merge(bounds for record in events for bounds in record.event.positions)


def count_bodies(log: Log, within: Ranges) -> int:
    """How many bodies the agent itself holds at these positions."""
    pairs = sa.func.unnest(
        *(sa.literal([pair[end] for pair in within], ARRAY(sa.BigInteger)) for end in (0, 1))
    )
    bounds = pairs.table_valued("low", "high").render_derived()
    inside = bodies.c.position.between(bounds.c.low, bounds.c.high)
    query = sa.select(sa.func.count()).select_from(bodies.join(bounds, inside))
    return log.connection.execute(query.where(bodies.c.agent == log.agent.id)).scalar_one()


def delete_bodies(log: Log, erasure: int) -> None:
    """Delete the agent's own bodies that the erasure event at a position lists."""
    log.connection.exec_driver_sql(
        "SELECT minutebook.erase_bodies(%s, %s)", (log.agent.id, erasure)
    )


def forget_unmentioned_subjects(connection: sa.Connection, family: UUID) -> None:
    members = sa.select(agents.c.id).where(agents.c.family == family)
    mentioned = sa.exists().where(
        bodies.c.subjects.contains(array([subjects.c.token])),
        bodies.c.agent.in_(members),
    )
    connection.execute(subjects.delete().where(subjects.c.family == family, ~mentioned))
