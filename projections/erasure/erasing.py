"""Erases from an agent and all its forks, in one transaction."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TypeAlias

import sqlalchemy as sa

from minutebook.events import agents, erasure, ranges
from minutebook.events.agents import Agent
from minutebook.events.keyring import Keyring
from minutebook.events.log import any_of
from minutebook.events.ranges import Ranges
from minutebook.events.records import Record
from minutebook.events.storage.tables import (
    assemblies,
    bodies,
    decision_keys,
    histories,
    parts,
    subjects,
)
from minutebook.events.types.housekeeping import Basis, ErasureMade
from minutebook.events.types.learning import Change, ItemsErased, RevisionWritten
from minutebook.projections import conversations, keys
from minutebook.projections.search.spaces import delete_revisions
from minutebook.projections.search.tables import SEARCH_TABLES
from minutebook.projections.store import Store, Transaction
from minutebook.projections.tables import OPEN, spans

TABLES = (bodies, parts, assemblies, subjects, decision_keys, histories, *SEARCH_TABLES)
"""The tables that erasure deletes from."""

ErasureScope: TypeAlias = Mapping[int, Ranges]
"""Positions, by the id of the agent whose rows hold them."""


@contextmanager
def family_locked(store: Store, agent: Agent, actor: str) -> Iterator[list[Transaction]]:
    """Open one database transaction that holds the lock of every agent in the family."""
    with store.transaction() as connection:
        erasure.lock_family(connection, agent.family)
        members = agents.list_agents(connection, agent.family)
        family = [Transaction(connection, member, actor) for member in members]
        erasure.lock_copying(connection, agent.family, shared=False)
        yield family


def scope_of(found: Iterable[tuple[Agent, Ranges]]) -> ErasureScope:
    """Assign positions in agents' logs to the agents that hold them."""
    held: defaultdict[int, list[tuple[int, int]]] = defaultdict(list)
    for agent, within in found:
        for segment in agent.segments:
            held[segment.holder] += ranges.clip(within, segment.first, segment.last)
    return {holder: ranges.merge(within) for holder, within in held.items()}


def part_in_log(agent: Agent, scope: ErasureScope) -> Ranges:
    """Return the part of a scope that is in one agent's log, inherited or its own."""
    return ranges.merge(
        bounds
        for holder, first, last in agent.segments
        for bounds in ranges.clip(scope.get(holder, ()), first, last)
    )


def subtract(scope: ErasureScope, holes: ErasureScope) -> ErasureScope:
    return {one: ranges.subtract(within, holes.get(one, ())) for one, within in scope.items()}


def count_bodies(family: Sequence[Transaction], scope: ErasureScope) -> int:
    """Count the events in a scope that still have their text."""
    return sum(erasure.count_bodies(tx.log, scope.get(tx.agent.id, ())) for tx in family)


def revisions_in(tx: Transaction, within: Ranges) -> list[Record[RevisionWritten]]:
    """Return the revisions at these positions that have not been erased."""
    written = tx.log.many(_revisions(tx, within), RevisionWritten)
    return [record for record in written if not record.erased]


def erase(
    family: Sequence[Transaction],
    scope: ErasureScope,
    basis: Basis,
    reason: str,
    keyring: Keyring,
) -> dict[str, int]:
    """Erase a scope. Return the position of each affected agent's erasure event, by its name."""
    made, tokens = {}, tokens_on(family, scope)
    for tx in family:
        if to_erase := part_in_log(tx.agent, scope):
            event = ErasureMade(positions=to_erase, basis=basis, reason=reason)
            made[tx.agent.name] = tx.append(event).position
            _drop_from_memory(tx, to_erase, made[tx.agent.name])
            delete_revisions(tx.connection, tx.agent.id, _revisions(tx, to_erase))
            keys.seal(tx.log, to_erase, keyring)
            conversations.delete_histories(tx.log, to_erase)
    # Only now, since a fork reads its revisions from its parent's bodies.
    for tx in family:
        if tx.agent.name in made:
            erasure.delete_bodies(tx.log, made[tx.agent.name])
    erasure.forget_subjects(family[0].connection, family[0].agent.family, tokens)
    return made


def tokens_on(family: Sequence[Transaction], scope: ErasureScope) -> set[bytes]:
    """Return the tokens of the subjects of all the bodies in a scope."""
    return {t for tx in family for t in erasure.tokens_on(tx.log, scope.get(tx.agent.id, ()))}


def inherit(tx: Transaction, erased: Ranges, cause: int | None = None) -> None:
    """Record, in a forked or imported agent, what its relatives have erased of its past."""
    if unexplained := ranges.subtract(erased, erasure.erased(tx.log)):
        event = ErasureMade(positions=unexplained, basis="inherited")
        cause = tx.append(event, cause=cause).position
    _drop_from_memory(tx, erased, cause)


def in_memory(tx: Transaction, revisions: Collection[int]) -> dict[int, Change]:
    """Return a change that removes each of these revisions that is in force, erased or not."""
    query = sa.select(spans).where(
        spans.c.agent == tx.agent.id, spans.c.revision == any_of(revisions)
    )
    rows = (row for row in tx.connection.execute(query) if row.until == OPEN)
    return {row.revision: Change(key=row.key, kind=row.kind, revision=None) for row in rows}


def _drop_from_memory(tx: Transaction, erased: Ranges, cause: int | None) -> None:
    if held := in_memory(tx, _revisions(tx, erased)):
        gone = tuple(held[revision] for revision in sorted(held))
        tx.append(ItemsErased(version=tx.version() + 1, changes=gone), cause=cause)


def _revisions(tx: Transaction, within: Ranges) -> list[int]:
    return erasure.of_type(tx.log, RevisionWritten.type_name, within)
