"""Erasing from a family of agents: works out what must go, then removes it everywhere at once."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import TypeAlias

import sqlalchemy as sa

from minutebook.events import agents, erasure, ranges
from minutebook.events.agents import Agent
from minutebook.events.ranges import Ranges
from minutebook.events.records import Record
from minutebook.events.storage.tables import assemblies, bodies, parts, subjects
from minutebook.events.types import Event
from minutebook.events.types.acting import WorldDeclared
from minutebook.events.types.handling import HandlersRegistered
from minutebook.events.types.housekeeping import (
    AgentForked,
    Basis,
    ErasureMade,
    FileStored,
    StoredCode,
)
from minutebook.events.types.learning import Change, ItemsErased, RevisionWritten
from minutebook.events.types.skills import AccessGranted
from minutebook.projections import search
from minutebook.projections.erasure import holds
from minutebook.projections.store import Store, Transaction
from minutebook.projections.tables import in_force, spans

TABLES = (bodies, parts, assemblies, subjects, *search.TABLES)
"""Those that erasure deletes from."""

_SETTINGS: tuple[type[Event], ...] = (
    AccessGranted,
    AgentForked,
    FileStored,
    HandlersRegistered,
    StoredCode,
    WorldDeclared,
)
"""These hold however old they are."""

Scope: TypeAlias = Mapping[int, Ranges]
"""Positions, by the id of the agent whose rows hold them."""


@contextmanager
def family_locked(store: Store, agent: Agent, actor: str) -> Iterator[list[Transaction]]:
    """One database transaction, which holds the lock of each agent in the family."""
    with store.transaction() as connection:
        erasure.lock_family(connection, agent.family)
        members = agents.listed(connection, agent.family)
        yield [Transaction(connection, member, actor) for member in members]


def scope_of(found: Iterable[tuple[Agent, Ranges]]) -> Scope:
    """Assign positions in agents' logs to the agents that hold them."""
    held: defaultdict[int, list[tuple[int, int]]] = defaultdict(list)
    for agent, within in found:
        for segment in agent.segments:
            held[segment.holder] += ranges.clip(within, segment.first, segment.last)
    return {holder: ranges.merge(within) for holder, within in held.items()}


def seen_by(agent: Agent, scope: Scope) -> Ranges:
    """The part of a scope that lies in one agent's log, inherited or its own."""
    return ranges.merge(
        bounds
        for holder, first, last in agent.segments
        for bounds in ranges.clip(scope.get(holder, ()), first, last)
    )


def older_than(family: Sequence[Transaction], time: datetime) -> Scope:
    """All that was written before a time, but for what an agent still needs or a hold covers."""
    tokens = {t for tx in family for hold in holds.in_force(tx.log) for t in hold.tokens}
    old = scope_of(
        (tx.agent, ranges.subtract(((1, tx.log.position_at(time)),), erasure.erased(tx.log)))
        for tx in family
    )
    spared = scope_of(
        (tx.agent, ranges.of(_needed(tx) | erasure.about(tx.log, tokens))) for tx in family
    )
    return {holder: ranges.subtract(within, spared[holder]) for holder, within in old.items()}


def revisions_in(tx: Transaction, within: Ranges) -> list[Record[RevisionWritten]]:
    """The revisions at these positions that still have their content."""
    if not within:
        return []
    written = tx.log.scan(RevisionWritten, first=within[0][0], last=within[-1][1], facts_only=True)
    positions = [r.position for r in written if ranges.contains(within, r.position)]
    return [record for record in tx.log.many(positions, RevisionWritten) if not record.erased]


def erase(family: Sequence[Transaction], scope: Scope, basis: Basis, reason: str) -> dict[str, int]:
    """Return the position of each affected agent's erasure event, by its name."""
    made = {}
    for tx in family:
        if doomed := seen_by(tx.agent, scope):
            event = ErasureMade(positions=doomed, basis=basis, reason=reason)
            made[tx.agent.name] = tx.append(event).position
            _drop_from_memory(tx, doomed, made[tx.agent.name])
            search.forget(
                tx.connection, tx.agent.id, [r.position for r in revisions_in(tx, doomed)]
            )
    # Only now, since a fork reads its revisions from its parent's bodies.
    for tx in family:
        if tx.agent.name in made:
            erasure.delete_bodies(tx.log, made[tx.agent.name])
    erasure.forget_unmentioned_subjects(family[0].connection, family[0].agent.family)
    return made


def inherit(tx: Transaction, erased: Ranges, cause: int | None = None) -> None:
    """Bring a forked or imported agent in line with what its relatives have erased of its past."""
    if unexplained := ranges.subtract(erased, erasure.erased(tx.log)):
        event = ErasureMade(positions=unexplained, basis="inherited")
        cause = tx.append(event, cause=cause).position
    _drop_from_memory(tx, erased, cause)


def in_memory(tx: Transaction) -> dict[int, Change]:
    """The revisions in force, erased or not, each with the change that would remove it."""
    query = sa.select(spans.c.revision, spans.c.key, spans.c.kind)
    rows = tx.connection.execute(query.where(in_force(tx.agent.id, tx.version())))
    return {row.revision: Change(key=row.key, kind=row.kind, revision=None) for row in rows}


def _drop_from_memory(tx: Transaction, erased: Ranges, cause: int | None) -> None:
    held = sorted(in_memory(tx).items())
    if gone := tuple(removal for revision, removal in held if ranges.contains(erased, revision)):
        tx.append(ItemsErased(version=tx.version() + 1, changes=gone), cause=cause)


def _needed(tx: Transaction) -> set[int]:
    lasting = tx.log.scan(*_SETTINGS, facts_only=True)
    return {*in_memory(tx), *(record.position for record in lasting)}
