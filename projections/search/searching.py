"""One query's search: it ranks the catalogs that the process has, or else a shortlist."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from minutebook.events.encoding import encode
from minutebook.events.types.learning import Change
from minutebook.memory.items import Revision
from minutebook.projections.memory import Memory
from minutebook.projections.search import shortlist
from minutebook.projections.search.blocks import Block, integers
from minutebook.projections.search.cache import Cache
from minutebook.projections.search.catalogs import Catalog, CatalogReader
from minutebook.projections.search.nearest import QueryVector
from minutebook.projections.search.ranking import rank
from minutebook.projections.search.scope import Scope
from minutebook.projections.search.state import State


class Search:
    """It finds only what is indexed, so have the index catch up with the version first."""

    def __init__(self, memory: Memory, state: State, meaning: QueryVector | None) -> None:
        self._memory, self._state, self._meaning = memory, state, meaning
        self._cache = Cache(memory.agent, state.stamp)
        self._catalogs: dict[tuple[bytes, ...], Catalog | None] = {}

    def scope(
        self, version: int, kind: str | None, subject: str | None, supposing: Sequence[Change] = ()
    ) -> Scope:
        scope = Scope.of(self._memory, version, kind, subject, supposing, self._state.tokens)
        return scope if self._state.has_namesakes else replace(scope, read=self._items)

    def best(self, scope: Scope, k: int, *, by_neighbours: bool = True) -> dict[int, float]:
        """Return the scores of the best `k` revisions in a scope, best first."""
        terms, meaning = self._state.terms, self._meaning
        if (blocks := self._blocks(scope)) is None:
            return shortlist.best(scope, terms, meaning, k, by_neighbours=by_neighbours)
        vector = meaning.vector if meaning else None
        return rank(blocks, terms, vector, k, by_neighbours=by_neighbours)

    def _blocks(self, scope: Scope) -> list[Block] | None:
        """Return all the entries in a scope, or None if a catalog is not whole."""
        blocks: list[Block] = []
        for subjects in scope.owners:
            if subjects not in self._catalogs:
                self._catalogs[subjects] = self._catalog(scope, subjects)
            if (catalog := self._catalogs[subjects]) is None:
                return None
            for kind, some in catalog.changed(integers(scope.dropped), {}).by_kind.items():
                blocks += some if scope.has_kind(kind) else ()
        return blocks

    def _catalog(self, scope: Scope, subjects: tuple[bytes, ...]) -> Catalog | None:
        if self._state.space is None or self._state.space.version < scope.version:
            return None  # A catalog would go on lacking what the index lacks now.
        space = self._meaning.space if self._meaning else None
        reader = CatalogReader(self._memory, self._cache, space, subjects)
        catalog = reader.at(scope.version)
        return catalog and catalog.changed(integers(scope.added), reader.entries(scope.added))

    def _items(self, positions: Collection[int]) -> list[Revision]:
        kept = {position: self._cache.get(position) for position in positions}
        read = self._memory.written(position for position, one in kept.items() if one is None)
        for revision in read:
            item = revision.item
            size = item.text.__sizeof__() + (0 if item.data is None else 4 * len(encode(item.data)))
            self._cache.put(revision.position, revision, size)
        return [*filter(None, kept.values()), *read]
