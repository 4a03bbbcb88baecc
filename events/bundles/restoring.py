"""Restoring a whole agent's log from a bundle, into rows of its own."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple
from uuid import UUID

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import insert

from minutebook.events import agents, bulk, erasure, ranges
from minutebook.events.agents import END, Agent
from minutebook.events.bundles.checking import BundleChecker
from minutebook.events.bundles.reading import Bundle
from minutebook.events.clock import record_setbacks
from minutebook.events.errors import MinutebookError
from minutebook.events.log import Log
from minutebook.events.ranges import Ranges
from minutebook.events.records import StoredEvent
from minutebook.events.storage.tables import heads, subjects
from minutebook.events.types.housekeeping import AgentCreated, AgentForked, ErasureMade


class RestoredAgent(NamedTuple):
    agent: Agent
    left_out: Ranges
    """The bodies that this database has erased since. The caller must record their erasure."""


def restore(connection: sa.Connection, bundle: Bundle, name: str) -> RestoredAgent:
    """Insert a bundle's events as a new agent. The caller must roll back on an error."""
    check = BundleChecker(bundle)
    stream = check.events()
    first = next(stream)
    family = first.envelope.origin
    erasures = _Erasures(connection, family)
    agent = _register(connection, name, bundle.checkpoint.agent, family)
    tokens: set[bytes] = set()
    last = first.envelope

    def to_insert() -> Iterator[StoredEvent]:
        """Yield the events, and collect the last envelope and the tokens that are in use."""
        nonlocal last
        for stored in map(erasures.applied_to, chain([first], stream)):
            last = stored.envelope
            tokens.update(stored.body.subjects if stored.body else ())
            yield stored

    bulk.insert(connection, agent, to_insert())
    connection.execute(
        heads.update().where(heads.c.agent == agent.id).values(size=last.position, time=last.time)
    )
    record_setbacks(connection, agent)
    rows = [
        {"family": family, "token": token, "salt": subject.salt, "name": subject.name}
        for token, subject in check.subjects.items()
        if token in tokens
    ]
    if rows:
        connection.execute(insert(subjects).on_conflict_do_nothing(), rows)
    return RestoredAgent(agent, ranges.of(erasures.left_out))


class _Erasures:
    """What a family has erased in this database. It locks the family against further erasures."""

    def __init__(self, connection: sa.Connection, family: UUID) -> None:
        self.left_out: list[int] = []
        self._erased: dict[UUID, Ranges] = defaultdict(tuple)
        self._by_subject: dict[UUID, Ranges] = defaultdict(tuple)
        erasure.lock_family(connection, family)
        for relative in agents.list_agents(connection, family):
            log = Log(connection, relative)
            made = [record.event for record in log.scan(ErasureMade, facts_only=True)]
            _group_by_origin(log, made, self._erased)
            named = [one for one in made if one.basis in ("subject", "conversation")]
            _group_by_origin(log, named, self._by_subject)
        known = sa.select(subjects.c.token).where(subjects.c.family == family)
        self._known = set(connection.scalars(known))
        self._forgotten: set[bytes] = set()

    def applied_to(self, stored: StoredEvent) -> StoredEvent:
        """Drop the body if it was erased, or is about a subject who was."""
        envelope, _, body = stored
        if body is None:
            return stored
        # An erasure names no subject. An erased decision, or body with one subject, shows whose.
        # Shared events come first in a bundle, so this is known before a fork's own arrive.
        by_subject = ranges.contains(self._by_subject[envelope.origin], envelope.position)
        if by_subject and (len(body.subjects) == 1 or envelope.type == "decision.opened"):
            self._forgotten.update(set(body.subjects) - self._known)
        erased = ranges.contains(self._erased[envelope.origin], envelope.position)
        if not erased and self._forgotten.isdisjoint(body.subjects):
            return stored
        self.left_out.append(envelope.position)
        return stored._replace(body=None)


def _group_by_origin(
    log: Log, erasures: Iterable[ErasureMade], by_origin: dict[UUID, Ranges]
) -> None:
    """Group erased positions by the agent that wrote them, since forks reuse positions."""
    erased = ranges.merge(span for made in erasures for span in made.positions)
    beginnings = [AgentCreated.type_name, AgentForked.type_name]
    starts = [stored.envelope for stored in log.stored(beginnings, facts_only=True)]
    ends = [*(start.position for start in starts[1:]), END]
    for start, end in zip(starts, ends, strict=False):
        own = ranges.clip(erased, start.position, end - 1)
        by_origin[start.origin] = ranges.merge((*by_origin[start.origin], *own))


def _register(connection: sa.Connection, name: str, uuid: UUID, family: UUID) -> Agent:
    if agent := agents.register(connection, name, uuid=uuid, family=family):
        return agent
    for relative in agents.list_agents(connection, family):
        if relative.uuid == uuid:
            raise MinutebookError(
                f"This agent already exists here, as {relative.name!r}. "
                "Import it into another database, or copy it with `minutebook fork`."
            )
    raise MinutebookError(f"An agent named {name!r} already exists. Choose a name with --as.")
