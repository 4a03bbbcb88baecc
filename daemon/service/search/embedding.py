"""Embeds a recall's query, and what is new in memory. A failure becomes a warning."""

from minutebook.daemon.service.search import queries
from minutebook.daemon.service.search.reindex import queue_indexing
from minutebook.daemon.session import Session
from minutebook.events.errors import DatabaseError, MinutebookError
from minutebook.memory.embedder import EmbedderError, Vectors
from minutebook.projections.search.indexer import Indexer
from minutebook.projections.search.nearest import QueryVector
from minutebook.projections.search.spaces import Space
from minutebook.workers import indexing, jobs
from minutebook.workers.embedders import open_embedder

INLINE = 256
"""How many passages a recall embeds before it leaves the rest to the workers."""

LONGEST_WAIT = 15.0
"""Seconds for which a search waits for the embedder. After them it goes on without."""

_INLINE_BESIDE_WORKERS = 16


class EmbeddedQuery:
    def __init__(self, session: Session, query: str) -> None:
        settings = session.facilities.settings
        timeout = min(settings.model_timeout, LONGEST_WAIT)
        self._session, self._embedder = session, open_embedder(settings.embedder, timeout=timeout)
        self._vector: Vectors | None = None
        self._error: EmbedderError | None = None
        self._advice = "The workers are embedding them."
        if self._embedder:
            try:
                self._vector = queries.embed(self._embedder, query)
            except EmbedderError as error:
                self._error = error

    def can_advance(self, space: Space) -> bool:
        """Whether the space has work waiting that this embedder can do or hand on."""
        return (space.has_backlog or space.has_unlinked) and self._vector_for(space) is not None

    def advance(self, indexer: Indexer, space: Space) -> None:
        """Embed the newest of the backlog, and hand the rest to the workers."""
        if not self._embedder or (vector := self._vector_for(space)) is None:
            return
        try:
            if space.has_backlog:
                limit = _INLINE_BESIDE_WORKERS if _is_under_way(indexer) else INLINE
                space = indexer.embed(self._embedder, space, len(vector), limit, newest=True)
            if space.has_backlog or space.has_unlinked:
                queue_indexing(self._session, indexer, len(vector))
        except DatabaseError:
            raise
        except MinutebookError as error:
            self._advice = str(error)

    def meaning(self, space: Space | None) -> tuple[QueryVector | None, list[str]]:
        """Return what to search a space with, if it can be searched, and any warning."""
        if space is None or (vector := self._vector_for(space)) is None:
            return None, [f"Only full text was searched. {self._error}"] if self._error else []
        warning = f"Some items were searched by full text only. {self._advice}"
        meaning = QueryVector(space, vector) if space.dimensions else None
        return meaning, [warning] if space.has_backlog else []

    def _vector_for(self, space: Space) -> "Vectors | None":
        if self._vector is not None:
            try:
                space.check(len(self._vector))
            except EmbedderError as error:
                self._vector, self._error = None, error
        return self._vector


def _is_under_way(indexer: Indexer) -> bool:
    with indexer.store.reading(indexer.agent) as memory:
        return bool(jobs.states(memory.connection, indexer.agent.id, indexing.LANE))
