"""Legal holds. One placed on any agent of a family binds them all, since they share bodies."""

from dataclasses import dataclass
from uuid import UUID

import sqlalchemy as sa

from minutebook.events.log import Log
from minutebook.events.storage.tables import subjects
from minutebook.events.subjects import all_tokens
from minutebook.events.types.control import HoldPlaced, HoldReleased


@dataclass(frozen=True, slots=True)
class Hold:
    agent: str
    position: int
    reason: str
    tokens: frozenset[bytes]
    """The tokens of the subject that it covers. Empty if it covers everything."""


def in_force(log: Log) -> list[Hold]:
    """Return the unreleased holds placed on this agent itself, and not on its parent."""
    first = log.agent.segments[-1].first
    released = {record.cause for record in log.scan(HoldReleased, first=first, facts_only=True)}
    holds = []
    for stored in log.stored([HoldPlaced.type_name], first):
        record = stored.decoded()
        if isinstance(record.event, HoldPlaced) and record.position not in released:
            named = stored.body.subjects if stored.body else ()
            tokens = frozenset(all_tokens(log.connection, log.agent.family, named))
            holds.append(Hold(log.agent.name, record.position, record.event.reason, tokens))
    return holds


def subject_of(connection: sa.Connection, family: UUID, hold: Hold) -> str | None:
    named = sa.select(subjects.c.name).where(subjects.c.family == family)
    name: str | None = connection.scalar(named.where(subjects.c.token.in_(hold.tokens)))
    return name
