"""Tells an effect that is still being made from one whose process has died."""

from datetime import datetime, timedelta

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import insert

from minutebook.daemon.session import Session
from minutebook.daemon.tables import heartbeats
from minutebook.events.records import Record
from minutebook.events.types.handling import CallMade
from minutebook.projections import decisions
from minutebook.projections.memory import Memory

INTERVAL = timedelta(seconds=1)
TIMEOUT = 5 * INTERVAL
"""After so long without a heartbeat, an effect's process is taken for dead."""
_KEPT = timedelta(hours=1)


def beat(session: Session, agent: str, identifier: str) -> datetime:
    """Say that an effect of this decision is still being made. Send it every second."""
    now = sa.func.clock_timestamp()
    with session.reading(agent) as memory:
        decision = decisions.find_handled(memory.log, identifier, facts_only=True).position
        ours = heartbeats.c.agent == memory.agent.id
        memory.connection.execute(heartbeats.delete().where(ours, heartbeats.c.time < now - _KEPT))
        upsert = (
            insert(heartbeats)
            .values(agent=memory.agent.id, decision=decision, time=now)
            .on_conflict_do_update(index_elements=list(heartbeats.primary_key), set_={"time": now})
        )
        time: datetime = memory.connection.execute(upsert.returning(heartbeats.c.time)).scalar_one()
        return time


def running(memory: Memory, intent: Record[CallMade]) -> bool:
    """Whether an effect is still being made. An attempt's intent counts as its first heartbeat."""
    last = sa.select(heartbeats.c.time).where(
        heartbeats.c.agent == memory.agent.id, heartbeats.c.decision == intent.event.decision
    )
    query = sa.select(sa.func.clock_timestamp(), last.scalar_subquery())
    now, beaten = memory.connection.execute(query).one()
    times = [beaten, intent.time if intent.event.attempt else None]
    return any(abs(now - time) < TIMEOUT for time in times if time)
