"""The centroids of schemas' hooks, compared in pgvector. A bank is small, so this is exact."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

import sqlalchemy as sa

from minutebook.memory.embedder import Vectors
from minutebook.projections.memory import Memory
from minutebook.projections.search.nearest import literal
from minutebook.projections.search.spaces import Space
from minutebook.projections.search.tables import vectors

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


@dataclass(frozen=True, slots=True)
class Centroids:
    memory: Memory
    space: Space
    offsets: Mapping[int, Vectors]
    """How far use has moved each schema's hook from its text's vector, by revision."""

    def cosines_to(self, query: Vectors) -> dict[int, float]:
        rows = self.memory.connection.execute(_TO_QUERY, self._given() | {"query": literal(query)})
        return {revision: round(cosine, 6) for revision, cosine in rows}

    def pairwise(self) -> dict[tuple[int, int], float]:
        rows = self.memory.connection.execute(_PAIRWISE, self._given())
        return {(one, other): round(cosine, 6) for one, other, cosine in rows}

    def _given(self) -> dict[str, object]:
        offsets = list(map(literal, self.offsets.values()))
        return {"space": self.space.id, "revisions": list(self.offsets), "offsets": offsets}


def are_embedded(memory: Memory, space: Space, revisions: Collection[int]) -> bool:
    found = sa.select(sa.func.count(vectors.c.revision.distinct())).where(
        vectors.c.space == space.id, vectors.c.revision.in_(revisions)
    )
    return memory.connection.scalar(found) == len(revisions)
