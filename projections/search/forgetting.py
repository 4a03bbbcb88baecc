"""Deletes erased revisions from the search index."""

from collections.abc import Collection

import sqlalchemy as sa

from minutebook.events.log import any_of
from minutebook.events.storage.tables import heads
from minutebook.projections.search.tables import backlog, spaces, terms, vectors


def forget(connection: sa.Connection, agent_id: int, positions: Collection[int]) -> None:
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
