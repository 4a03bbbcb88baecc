"""Vector search: exact while that is fast, and through an HNSW graph beyond.

Only general items join a graph. A subject's own are few beside them, and are always read exactly.
"""

from collections.abc import Collection
from functools import cache
from typing import NamedTuple

from minutebook.events.storage.statements import array
from minutebook.memory.embedder import Vectors
from minutebook.projections.search.scope import ELIGIBLE, IN_FORCE, Scope
from minutebook.projections.search.spaces import Space
from minutebook.projections.search.tables import GRAPH_WIDTHS

EXACT_LIMIT = 5_000
"""Up to this many vectors are compared one by one."""

_SIMILARITY = "-min(vector <#> CAST(:vector AS halfvec))"

# Sorting comes first, so that only the nearest are looked up in `spans`.
_EXACT = f"""
    SELECT * FROM (
        SELECT revision, {_SIMILARITY} AS similarity FROM minutebook.search_vectors AS entry
        WHERE space = :space AND {ELIGIBLE} AND {{rows}}
        GROUP BY revision ORDER BY similarity DESC, revision DESC OFFSET 0
    ) AS entry
    WHERE {IN_FORCE} LIMIT :limit
"""
_ALL = _EXACT.replace("{rows}", "true")
_OUTSIDE_GRAPH = _EXACT.replace("{rows}", "graph IS NULL")
_CHOSEN = f"""
    SELECT revision, {_SIMILARITY} FROM minutebook.search_vectors
    WHERE space = :space AND revision = ANY(CAST(:revisions AS bigint[])) GROUP BY revision
"""
_FEW = f"""
    SELECT count(*) < :most FROM (
        SELECT FROM minutebook.search_vectors AS entry
        WHERE space = :space AND graph = :graph AND {ELIGIBLE} LIMIT :most
    ) AS eligible
"""


class QueryVector(NamedTuple):
    """A query's vector, and the space in which to look for it."""

    space: Space
    vector: Vectors


def width(dimensions: int) -> int:
    return next((width for width in GRAPH_WIDTHS if width >= dimensions), dimensions)


def literal(vector: Vectors) -> str:
    """Format a vector for Postgres, padded with zeros, which change no inner product."""
    numbers = ",".join(["%.5g"] * len(vector)) % tuple(vector.tolist())
    return f"[{numbers}{',0' * (width(len(vector)) - len(vector))}]"


def nearest(scope: Scope, space: Space, vector: str, limit: int) -> dict[int, float]:
    """Return the cosines of at least the `limit` nearest revisions in scope, by revision."""
    narrow = scope.kind is not None or scope.version < space.version
    if space.graph is None or (narrow and _are_few(scope, space)):
        return exactly(scope, space, vector, limit)
    asked = {"space": space.id, "vector": vector}
    for wanted in (limit, 8 * limit):  # The passages of a few long items may fill the first.
        passages = scope.execute(_through_graph(space.graph), **asked, limit=wanted)
        passages.sort(key=lambda row: row[1])  # Each one's best is last.
        found: dict[int, float] = dict(passages)
        if len(found) >= limit:
            if scope.subject is not None or space.has_unlinked:
                found.update(scope.execute(_OUTSIDE_GRAPH, **asked, limit=limit))
            return found
        if len(passages) < wanted:  # The scan gave up.
            break
    return exactly(scope, space, vector, limit)


def exactly(scope: Scope, space: Space, vector: str, limit: int) -> dict[int, float]:
    return dict(scope.execute(_ALL, space=space.id, vector=vector, limit=limit))


def cosines(scope: Scope, space: Space, vector: str, among: Collection[int]) -> dict[int, float]:
    return dict(scope.execute(_CHOSEN, space=space.id, vector=vector, revisions=array(among)))


def _are_few(scope: Scope, space: Space) -> bool:
    return bool(scope.execute(_FEW, space=space.id, graph=space.graph, most=EXACT_LIMIT)[0][0])


@cache
def _through_graph(width: int) -> str:
    return f"""
        SELECT revision, -distance AS similarity FROM (
            SELECT space, revision, kind, subject,
                CAST(vector AS halfvec({width})) <#> CAST(:vector AS halfvec({width})) AS distance
            FROM minutebook.search_vectors WHERE graph = {width} ORDER BY distance OFFSET 0
        ) AS entry
        WHERE space = :space AND {ELIGIBLE} AND {IN_FORCE} LIMIT :limit
    """
