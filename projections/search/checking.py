"""Checks the search index against the log, and repairs it. Neither calls an embedder.

So vectors' values are not checked. They decide the ranking, and never who sees an item.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import insert

from minutebook.events import subjects
from minutebook.events.agents import Agent
from minutebook.events.log import any_of
from minutebook.memory.embedder import NO_EMBEDDER
from minutebook.memory.items import Revision
from minutebook.projections.memory import Memory
from minutebook.projections.search import descriptions
from minutebook.projections.search.backlog import passage_digest
from minutebook.projections.search.indexer import ACTOR, WORDS_BATCH
from minutebook.projections.search.spaces import Space, spaces_of
from minutebook.projections.search.tables import GENERAL, backlog, spaces, terms, vectors
from minutebook.projections.search.terms import add_words, terms_of
from minutebook.projections.search.texts import passages
from minutebook.projections.store import Store, Transaction
from minutebook.projections.tables import spans


class _BadEntry(NamedTuple):
    """A revision whose rows are wrong, missing or should not be there."""

    revision: int
    space: Space | None
    """The space of the wrong vectors. None if the full-text terms are wrong."""


def differences(memory: Memory) -> dict[str, int]:
    """Count the revisions whose rows are wrong, by table. `memory` must be a snapshot."""
    found = Counter(vectors.name if fault.space else terms.name for fault in _bad_entries(memory))
    found[spaces.name] = sum(s.version > memory.version() for s in spaces_of(memory).values())
    return dict(+found)


def repair(store: Store, agent: Agent) -> None:
    """Reindex wrong terms, and queue wrong vectors. The search for them takes no lock."""
    with store.snapshot(agent) as memory:
        faults = list(_bad_entries(memory))
        ahead = [s.id for s in spaces_of(memory).values() if s.version > memory.version()]
    for start in range(0, len(faults), WORDS_BATCH):
        with store.writing(agent, ACTOR) as tx:
            _repair(tx, faults[start : start + WORDS_BATCH])
    with store.writing(agent, ACTOR) as tx:
        tx.connection.execute(spaces.update().where(spaces.c.id.in_(ahead)).values(version=0))
        own = spaces.update().where(spaces.c.agent == agent.id)
        tx.connection.execute(own.values(repairs=spaces.c.repairs + 1))  # Every cache is dropped.


def _repair(tx: Transaction, faults: Sequence[_BadEntry]) -> None:
    by_space = defaultdict(list)
    for revision, space in faults:
        by_space[space].append(revision)
    for space, revisions in by_space.items():
        table, own = _rows(tx, space)
        tx.connection.execute(table.delete().where(own, table.c.revision == any_of(revisions)))
        if space is None:
            add_words(tx, revisions)
        elif not descriptions.is_routers(space):  # The router embeds what it lacks.
            rows = [(space.id, revision) for revision in revisions]
            tx.connection.execute(insert(backlog).values(rows).on_conflict_do_nothing())


def _bad_entries(memory: Memory) -> Iterator[_BadEntry]:
    known = spaces_of(memory).values()
    # Words are indexed before any space advances.
    reached: dict[Space | None, int] = {None: max((s.version for s in known), default=0)}
    reached |= {space: space.version for space in known if space.embedder != NO_EMBEDDER}
    for space, version in reached.items():
        positions = _to_check(memory, space, version)
        for start in range(0, len(positions), WORDS_BATCH):
            batch = positions[start : start + WORDS_BATCH]
            yield from (_BadEntry(revision, space) for revision in _wrong(memory, space, batch))


def _rows(memory: Memory, space: Space | None) -> tuple[sa.Table, sa.ColumnElement[bool]]:
    """Return the table and the condition for a space's vectors, or else the agent's terms."""
    if space is None:
        return terms, terms.c.agent == memory.agent.id
    return vectors, vectors.c.space == space.id


def _to_check(memory: Memory, space: Space | None, version: int) -> list[int]:
    """Return the revisions that have rows, and those that should have rows by a version."""
    table, own = _rows(memory, space)
    held = sa.select(spans.c.revision).where(
        spans.c.agent == memory.agent.id, spans.c.since <= version, spans.c.revision.is_not(None)
    )
    due = set(memory.connection.scalars(held))
    if space:
        waiting = sa.select(backlog.c.revision).where(backlog.c.space == space.id)
        due.difference_update(memory.connection.scalars(waiting))
    return sorted(due.union(memory.connection.scalars(sa.select(table.c.revision).where(own))))


def _wrong(memory: Memory, space: Space | None, positions: Collection[int]) -> set[int]:
    table, own = _rows(memory, space)
    content = vectors.c.digest if space else sa.cast(terms.c.terms, sa.Text)
    query = sa.select(table.c.revision, table.c.part, table.c.kind, content, table.c.subject)
    rows = memory.connection.execute(query.where(own, table.c.revision == any_of(positions))).all()
    revisions = memory.written(positions)
    items = {revision.position: revision.item for revision in revisions}
    expected = {
        (revision, part, items[revision].kind, content)
        for revision, part, content in _contents(memory, space, revisions)
    }
    stored = {(revision, part, kind, content) for revision, part, kind, content, _ in rows}
    wrong = {revision for revision, *_ in expected ^ stored}
    tokens = {
        name: [GENERAL]
        if name is None
        else subjects.tokens(memory.connection, memory.agent.family, name)
        for name in {item.subject for item in items.values()}
    }
    return wrong | {
        row.revision
        for row in rows
        if row.revision in items and row.subject not in tokens[items[row.revision].subject]
    }


def _contents(
    memory: Memory, space: Space | None, revisions: Sequence[Revision]
) -> Sequence[tuple[int, int, str | bytes]]:
    """Return the terms, or the passage's digest, for each part of each revision."""
    if space is None:
        return terms_of(memory.connection, memory.agent.id, revisions)
    if descriptions.is_routers(space):
        return [(revision.position, 0, b"") for revision in revisions]
    return [
        (revision.position, part, passage_digest(memory.agent, space.embedder, text))
        for revision in revisions
        for part, text in enumerate(passages(revision.item))
    ]
