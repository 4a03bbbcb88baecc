"""When each log was last verified, and with what result."""

from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import insert

from minutebook.events.log import Log
from minutebook.projections.tables import verifications


@dataclass(frozen=True, slots=True)
class Verified:
    time: datetime
    events: int
    ok: bool


def last_verified(log: Log) -> Verified | None:
    query = sa.select(verifications).where(verifications.c.agent == log.agent.id)
    row = log.connection.execute(query).first()
    return Verified(row.time, row.events, row.ok) if row else None


def note_verification(log: Log, events: int, *, ok: bool) -> None:
    """Store the result outside the log, because verifying a log must not change it."""
    values = {"time": sa.func.now(), "events": events, "ok": ok}
    add = insert(verifications).values(agent=log.agent.id, **values)
    log.connection.execute(add.on_conflict_do_update(index_elements=["agent"], set_=values))
