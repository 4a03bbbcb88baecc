"""Places hooks in the embedder's space, for retrieval and for merging."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from minutebook.memory.embedder import Embedder
from minutebook.memory.schemas.bank.hooks import Hook
from minutebook.memory.schemas.bank.schema import Schema
from minutebook.memory.schemas.episodes import Episode
from minutebook.projections.memory import Memory
from minutebook.projections.schemas import banks
from minutebook.projections.schemas.centroids import Centroids, are_embedded
from minutebook.projections.search.indexer import Indexer
from minutebook.projections.search.spaces import spaces_of
from minutebook.projections.store import Store

_BATCH = 32


@dataclass(frozen=True, slots=True)
class Hooks:
    """The hooks of some schemas, with the episodes that they are made of."""

    bank: Sequence[Schema]
    by_key: Mapping[str, Hook]
    episodes: Mapping[int, Episode]

    @classmethod
    def read(cls, memory: Memory, bank: Sequence[Schema]) -> "Hooks":
        hooks = banks.hooks(memory.log, bank)
        positions = (position for hook in hooks.values() for position in hook.weights)
        return cls(bank, hooks, banks.episodes(memory.log, positions))

    def centroids(self, store: Store, memory: Memory, embedder: Embedder, size: int) -> Centroids:
        """Any schema whose text has no vector yet is embedded first."""
        offsets = {
            s.revision.position: self.by_key[s.key].offset(self.episodes, embedder.name, size)
            for s in self.bank
        }
        space = spaces_of(memory).get(embedder.name)
        if space is None or not are_embedded(memory, space, offsets):
            indexer = Indexer(store, memory.agent)
            space = indexer.catch_up(embedder.name, memory.version())
            while space.has_backlog and not are_embedded(memory, space, offsets):
                space = indexer.embed(embedder, space, size, _BATCH, newest=True)
        space.check(size)
        return Centroids(memory, space, offsets)
