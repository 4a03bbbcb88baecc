"""The router's part of the index: one vector for each skill, of its name and description.

They are a space of their own in the search tables, so erasure reaches them as it does the rest.
"""

from collections.abc import Collection, Mapping

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import insert

from minutebook.events import subjects
from minutebook.memory.embedder import Vectors
from minutebook.projections.memory import Memory
from minutebook.projections.search import nearest
from minutebook.projections.search.spaces import Space, spaces_of
from minutebook.projections.search.tables import GENERAL, spaces, vectors
from minutebook.projections.store import Transaction

_PREFIX = "router "
_STORE = sa.text("""
    INSERT INTO minutebook.search_vectors (space, revision, part, kind, subject, digest, vector)
    VALUES (:space, :revision, 0, :kind, :subject, '', CAST(:vector AS halfvec))
    ON CONFLICT DO NOTHING
""")


def space_of(memory: Memory, embedder: str, dimensions: int) -> Space | None:
    return spaces_of(memory).get(_name(embedder, dimensions))


def is_routers(space: Space) -> bool:
    return space.embedder.startswith(_PREFIX)


def missing(memory: Memory, space: Space | None, revisions: Collection[int]) -> set[int]:
    if space is None:
        return set(revisions)
    indexed = sa.select(vectors.c.revision).where(vectors.c.space == space.id)
    return set(revisions).difference(memory.connection.scalars(indexed))


def store(tx: Transaction, embedder: str, dimensions: int, made: Mapping[int, Vectors]) -> Space:
    """Store some revisions' vectors, unless the revisions have been erased meanwhile."""
    name, family = _name(embedder, dimensions), tx.agent.family
    new = insert(spaces).values(agent=tx.agent.id, embedder=name, version=0, dimensions=dimensions)
    tx.connection.execute(new.on_conflict_do_nothing())
    space = spaces_of(tx)[name]
    for revision in tx.written(made):
        about = revision.item.subject
        row = {
            "space": space.id,
            "revision": revision.position,
            "kind": revision.item.kind,
            "subject": GENERAL if about is None else subjects.token(tx.connection, family, about),
            "vector": nearest.literal(made[revision.position]),
        }
        tx.connection.execute(_STORE, row)
    return space


def _name(embedder: str, dimensions: int) -> str:
    return f"{_PREFIX}{embedder} {dimensions}"
