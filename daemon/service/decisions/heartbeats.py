"""Heartbeats distinguish an effect that is still running from one whose process has died."""

from collections.abc import Sequence
from datetime import timedelta

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import ARRAY, insert

from minutebook.daemon.session import Session
from minutebook.daemon.tables import heartbeats
from minutebook.events.records import Record
from minutebook.events.types.handling import CallMade
from minutebook.projections.decisions import positions_of
from minutebook.projections.memory import Memory

INTERVAL = timedelta(seconds=1)
TIMEOUT = 5 * INTERVAL
"""After so long without a heartbeat, an effect's process is taken for dead."""
_KEPT = timedelta(hours=1)


def beat(session: Session, agent: str, decisions: Sequence[str]) -> int:
    """Say, every second, which decisions have an effect that is still being made. Count them."""
    now = sa.func.clock_timestamp()
    with session.reading(agent) as memory:
        positions = sorted({position for one in decisions for position in positions_of(one)})
        ours = heartbeats.c.agent == memory.agent.id
        memory.connection.execute(heartbeats.delete().where(ours, heartbeats.c.time < now - _KEPT))
        listed = sa.func.unnest(sa.literal(positions, ARRAY(sa.BigInteger)))
        rows = sa.select(sa.literal(memory.agent.id), listed, now)
        upsert = insert(heartbeats).from_select(list(heartbeats.c), rows)
        key = list(heartbeats.primary_key)
        memory.connection.execute(
            upsert.on_conflict_do_update(index_elements=key, set_={"time": now})
        )
    return len(positions)


def running(memory: Memory, intent: Record[CallMade]) -> bool:
    """Whether an effect is still being made. An attempt's intent counts as its first heartbeat."""
    last = sa.select(heartbeats.c.time).where(
        heartbeats.c.agent == memory.agent.id, heartbeats.c.decision == intent.event.decision
    )
    query = sa.select(sa.func.clock_timestamp(), last.scalar_subquery())
    now, beaten = memory.connection.execute(query).one()
    times = [beaten, intent.time if intent.event.attempt else None]
    return any(abs(now - time) < TIMEOUT for time in times if time)
