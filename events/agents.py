"""Agents. Each has a name and one log without gaps. A fork's log starts with its parent's."""

import re
from dataclasses import dataclass
from typing import NamedTuple
from uuid import UUID, uuid4

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import insert

from minutebook.events.envelope import EPOCH
from minutebook.events.errors import MinutebookError, NotFoundError
from minutebook.events.storage.tables import agents, heads

END = 2**63 - 1
"""A number larger than any position, for a range with no upper bound."""

_NAME = re.compile(r"\w[\w.@:+ -]{0,127}(?<! )")


class Segment(NamedTuple):
    """A range of a log's positions, and the id of the agent under which its rows are stored."""

    holder: int
    first: int
    last: int


@dataclass(frozen=True, slots=True)
class Agent:
    id: int
    name: str
    uuid: UUID
    family: UUID
    """The id that an agent shares with all its forks."""
    segments: tuple[Segment, ...]

    def includes(self, holder: int, position: int) -> bool:
        """Whether the row stored under agent `holder` at `position` is part of this log."""
        return any(s.holder == holder and s.first <= position <= s.last for s in self.segments)


def find(connection: sa.Connection, name: str) -> Agent:
    agent = _load(connection, agents.c.name == name) if _NAME.fullmatch(name) else None
    if agent is None:
        raise NotFoundError(f"There is no agent named {name!r}. `minutebook agents` lists them.")
    return agent


def by_id(connection: sa.Connection, agent_id: int) -> Agent:
    agent = _load(connection, agents.c.id == agent_id)
    assert agent is not None, "agents are never deleted"
    return agent


def by_uuid(connection: sa.Connection, uuid: str) -> Agent | None:
    return _load(connection, agents.c.uuid == UUID(uuid))


def list_agents(connection: sa.Connection, family: UUID | None = None) -> list[Agent]:
    """Return all agents, or one family's, oldest first."""
    query = sa.select(agents.c.id).order_by(agents.c.id)
    if family is not None:
        query = query.where(agents.c.family == family)
    return [by_id(connection, agent_id) for agent_id in connection.scalars(query).all()]


def names(connection: sa.Connection) -> list[str]:
    """Return the names of all agents, newest first."""
    return list(connection.scalars(sa.select(agents.c.name).order_by(agents.c.id.desc())))


def register(
    connection: sa.Connection,
    name: str,
    *,
    uuid: UUID | None = None,
    family: UUID | None = None,
    parent: int | None = None,
    forked_at: int = 0,
) -> Agent | None:
    """Add an agent with no events of its own. Return None if its name or UUID is taken."""
    if not _NAME.fullmatch(name):
        raise MinutebookError(
            f"{name!r} cannot name an agent. Use up to 128 letters, digits, spaces and _ . @ : + -."
        )
    uuid = uuid or uuid4()
    agent_id = connection.scalar(
        insert(agents)
        .values(name=name, uuid=uuid, family=family or uuid, parent=parent, forked_at=forked_at)
        .on_conflict_do_nothing()
        .returning(agents.c.id)
    )
    if agent_id is None:
        return None
    inherited_time = sa.select(heads.c.time).where(heads.c.agent == parent).scalar_subquery()
    time = sa.func.coalesce(inherited_time, EPOCH)
    connection.execute(
        heads.insert().values(agent=agent_id, origin=uuid, size=forked_at, time=time)
    )
    return by_id(connection, agent_id)


def _load(connection: sa.Connection, condition: sa.ColumnElement[bool]) -> Agent | None:
    row = connection.execute(sa.select(agents).where(condition)).one_or_none()
    if row is None:
        return None
    inherited = by_id(connection, row.parent).segments if row.parent else ()
    segments = (
        *(
            s._replace(last=min(s.last, row.forked_at))
            for s in inherited
            if s.first <= row.forked_at
        ),
        Segment(row.id, row.forked_at + 1, END),
    )
    return Agent(row.id, row.name, row.uuid, row.family, segments)
