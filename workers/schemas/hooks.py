"""Places hooks in the embedder's space, for retrieval and for merging."""

from collections.abc import Mapping

from minutebook.memory.embedder import Embedder
from minutebook.memory.schemas.bank.retrieval import Weighted, offset
from minutebook.projections.memory import Memory
from minutebook.projections.schemas.centroids import Centroids, are_embedded
from minutebook.projections.search.indexer import Indexer
from minutebook.projections.search.spaces import spaces_of
from minutebook.projections.store import Store

_BATCH = 32


def centroids(
    store: Store, memory: Memory, hooks: Mapping[int, Weighted], embedder: Embedder, size: int
) -> Centroids:
    """Place hooks, given by revision. A schema whose text has no vector is embedded first."""
    space = spaces_of(memory).get(embedder.name)
    if space is None or not are_embedded(memory, space, hooks):
        indexer = Indexer(store, memory.agent)
        space = indexer.catch_up(embedder.name, memory.version())
        while space.has_backlog and not are_embedded(memory, space, hooks):
            space = indexer.embed(embedder, space, size, _BATCH, newest=True)
    space.check(size)
    return Centroids(memory, space, {p: offset(h, embedder.name, size) for p, h in hooks.items()})
