"""The centroids of schemas' hooks, compared in pgvector. A bank is small, so this is exact."""

from collections.abc import Collection, Mapping

import sqlalchemy as sa

from minutebook.memory.embedder import Embedder, Vectors
from minutebook.memory.schemas.bank.retrieval import Weighted, offset
from minutebook.projections.memory import Memory
from minutebook.projections.search.indexer import Indexer
from minutebook.projections.search.nearest import literal
from minutebook.projections.search.spaces import Space, spaces_of
from minutebook.projections.search.tables import vectors
from minutebook.projections.store import Store

_BATCH = 32
_CENTROIDS = """
    WITH hook AS (
        SELECT revision, CAST(shift AS vector) + (
            SELECT l2_normalize(avg(CAST(entry.vector AS vector) ORDER BY part))
            FROM minutebook.search_vectors AS entry
            WHERE space = :space AND entry.revision = given.revision
        ) AS centroid
        FROM unnest(CAST(:revisions AS bigint[]), CAST(:offsets AS text[]))
            AS given (revision, shift)
    )
"""
_TO_QUERY = sa.text(f"""{_CENTROIDS}
    SELECT revision, 1 - (centroid <=> CAST(:query AS vector)) FROM hook WHERE centroid IS NOT NULL
""")
_PAIRWISE = sa.text(f"""{_CENTROIDS}
    SELECT one.revision, other.revision, 1 - (one.centroid <=> other.centroid)
    FROM hook AS one JOIN hook AS other ON one.revision < other.revision
    WHERE one.centroid IS NOT NULL AND other.centroid IS NOT NULL
""")


class Centroids:
    """Compares schemas, given with their hooks by revision. Any without a vector is embedded."""

    def __init__(
        self,
        store: Store,
        memory: Memory,
        hooks: Mapping[int, Weighted],
        embedder: Embedder,
        size: int,
    ) -> None:
        space = spaces_of(memory).get(embedder.name)
        if space is None or not _are_embedded(memory, space, hooks):
            indexer = Indexer(store, memory.agent)
            space = indexer.catch_up(embedder.name, memory.version())
            while space.has_backlog and not _are_embedded(memory, space, hooks):
                space = indexer.embed(embedder, space, size, _BATCH, newest=True)
        space.check(size)
        offsets = [literal(offset(hook, embedder.name, size)) for hook in hooks.values()]
        self._connection = memory.connection
        self._given = {"space": space.id, "revisions": list(hooks), "offsets": offsets}

    def cosines_to(self, query: Vectors) -> dict[int, float]:
        rows = self._connection.execute(_TO_QUERY, self._given | {"query": literal(query)})
        return {revision: round(cosine, 6) for revision, cosine in rows}

    def pairwise(self) -> dict[tuple[int, int], float]:
        rows = self._connection.execute(_PAIRWISE, self._given)
        return {(one, other): round(cosine, 6) for one, other, cosine in rows}


def _are_embedded(memory: Memory, space: Space, revisions: Collection[int]) -> bool:
    found = sa.select(sa.func.count(vectors.c.revision.distinct())).where(
        vectors.c.space == space.id, vectors.c.revision.in_(revisions)
    )
    return memory.connection.scalar(found) == len(revisions)
