"""Spaces: each holds one agent's vectors from one embedder, and knows how far behind it is."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

import sqlalchemy as sa

from minutebook.events import agents
from minutebook.events.log import any_of
from minutebook.events.storage.statements import Statement
from minutebook.events.storage.tables import bodies, heads
from minutebook.memory.embedder import EmbedderError
from minutebook.projections.memory import Memory
from minutebook.projections.search.tables import backlog, spaces, terms, vectors
from minutebook.projections.store import Transaction
from minutebook.projections.tables import spans

SPACE_COLUMNS = """
    id, embedder, version, dimensions, graph,
    (
        SELECT revision FROM minutebook.search_backlog WHERE space = id ORDER BY revision LIMIT 1
    ) IS NOT NULL AS has_backlog,
    graph IS NOT NULL AND (
        SELECT kind FROM minutebook.search_vectors
        WHERE space = id AND subject = '' AND graph IS NULL ORDER BY graph, kind LIMIT 1
    ) IS NOT NULL AS has_unlinked
"""
_SPACES = Statement(f"SELECT {SPACE_COLUMNS} FROM minutebook.search_spaces WHERE agent = :agent")


class Space(NamedTuple):
    id: int
    embedder: str
    version: int
    """Each revision up to this version is either indexed or in the backlog."""
    dimensions: int | None
    """None until the first vector is stored."""
    graph: int | None
    """The width of its HNSW index, once it has outgrown exact search."""
    has_backlog: bool
    has_unlinked: bool
    """Whether vectors from before it had a graph have yet to join it."""

    def check(self, dimensions: int) -> None:
        if self.dimensions not in (None, dimensions):
            raise EmbedderError(
                f"The embedder {self.embedder} gave a vector of size {dimensions}, and the index "
                f"holds size {self.dimensions}. If it has changed, run `minutebook reindex`."
            )


def spaces_of(memory: Memory) -> Mapping[str, Space]:
    """Return an agent's spaces, by embedder."""
    found = map(Space._make, _SPACES(memory.connection, agent=memory.agent.id))
    return {space.embedder: space for space in found}


def discard(tx: Transaction, space: Space) -> None:
    for table in (vectors, backlog):
        tx.connection.execute(table.delete().where(table.c.space == space.id))
    tx.connection.execute(spaces.delete().where(spaces.c.id == space.id))


def delete_revisions(connection: sa.Connection, agent_id: int, positions: Collection[int]) -> None:
    """Delete all that one agent's index holds of some revisions. Other positions are ignored.

    Call it in the transaction that deletes their bodies. It takes the agent's lock, so an indexer
    has either written before, or will find the bodies gone.
    """
    connection.execute(sa.select(heads.c.size).where(heads.c.agent == agent_id).with_for_update())
    erased = any_of(positions)
    connection.execute(terms.delete().where(terms.c.agent == agent_id, terms.c.revision == erased))
    for space in connection.scalars(sa.select(spaces.c.id).where(spaces.c.agent == agent_id)).all():
        for table in (backlog, vectors):
            connection.execute(
                table.delete().where(table.c.space == space, table.c.revision == erased)
            )


def unindexed(memory: Memory, embedder: str) -> int:
    """Count the revisions that lack their vectors or, with no embedder, their terms."""
    space = spaces_of(memory).get(embedder)
    agent = memory.agent.id
    earlier = spans.alias()
    reached = space.version if space else 0
    later = sa.select(sa.func.count(spans.c.revision.distinct())).where(
        spans.c.agent == agent,
        spans.c.since > reached,
        sa.select(sa.func.min(earlier.c.since))
        .where(earlier.c.agent == agent, earlier.c.revision == spans.c.revision)
        .scalar_subquery()
        > reached,
        sa.select(bodies.c.position)
        .where(memory.log.owns_row(bodies), bodies.c.position == spans.c.revision)
        .scalar_subquery()
        .is_not(None),
    )
    count = memory.connection.execute(later).scalar_one()
    if space:
        waiting = sa.select(sa.func.count()).where(backlog.c.space == space.id)
        count += memory.connection.execute(waiting).scalar_one()
    return count


def lagging(connection: sa.Connection, embedder: str) -> list[agents.Agent]:
    """Return the agents that may have unindexed revisions."""
    query = sa.text("""
        SELECT agents.id FROM minutebook.agents
        LEFT JOIN minutebook.search_spaces AS own ON own.agent = agents.id AND embedder = :embedder
        WHERE EXISTS (SELECT FROM minutebook.search_backlog WHERE space = own.id)
            OR coalesce(own.version, 0)
                < (SELECT max(version) FROM minutebook.versions WHERE agent = agents.id)
    """)
    found = connection.scalars(query, {"embedder": embedder}).all()
    return [agents.by_id(connection, agent_id) for agent_id in found]
