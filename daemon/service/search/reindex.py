"""Reindexing: handing an agent's backlog to the workers, and following their progress."""

from collections.abc import Callable
from dataclasses import dataclass

from minutebook.daemon.session import Session
from minutebook.daemon.waiting import until_idle
from minutebook.events.errors import MinutebookError
from minutebook.events.types.housekeeping import JobFailed
from minutebook.projections.search import checking, spaces
from minutebook.projections.search.indexer import Indexer
from minutebook.workers import indexing, periodic
from minutebook.workers.embedders import open_embedder

_PROGRESS_SECONDS = 0.25


@dataclass(frozen=True, slots=True)
class ReindexReport:
    embedder: str
    indexed: int
    """Revisions, of this version and of past ones, that were indexed meanwhile."""
    unindexed: int


def reindex(
    session: Session,
    agent: str,
    *,
    wait: bool = True,
    on_progress: Callable[[int, int], None] = lambda done, total: None,
) -> ReindexReport:
    """Mend the index, and have the workers add all that the configured embedder has not seen."""
    settings = session.facilities.settings
    with session.reading(agent) as memory:
        version, start = memory.version(), memory.log.size()
    checking.repair(session.store, memory.agent)
    indexer = Indexer(session.store, memory.agent)

    def remaining() -> int:
        with session.store.reading(indexer.agent) as memory:
            return spaces.unindexed(memory, settings.embedder)

    embedder = open_embedder(settings.embedder, timeout=settings.model_timeout)
    if embedder is None:
        total = remaining()
        indexer.catch_up(settings.embedder, version)
        return ReindexReport(settings.embedder, total, remaining())
    dimensions = embedder.embed(["size"]).shape[1]
    with session.writing(agent) as tx:
        space = spaces.spaces_of(tx).get(embedder.name)
        if space and space.dimensions not in (None, dimensions):
            spaces.discard(tx, space)
    total = remaining()
    queue_indexing(session, indexer, dimensions)

    def report() -> None:
        on_progress(max(0, total - remaining()), total)

    if wait:
        report()
        with periodic.every(_PROGRESS_SECONDS, report):
            until_idle(session, indexer.agent, indexing.LANE)
        report()
    left = remaining()
    with session.store.reading(indexer.agent) as memory:
        failures = [r.event for r in memory.log.scan(JobFailed, first=start + 1)]
    if left and (errors := [f.error for f in failures if f.stage == indexing.INDEX]):
        raise MinutebookError(f"Reindexing stopped with {left:,} left. {errors[-1]}")
    return ReindexReport(embedder.name, max(0, total - left), left)


def queue_indexing(session: Session, indexer: Indexer, dimensions: int) -> None:
    settings = session.facilities.settings
    order = indexing.IndexRequest(
        embedder=settings.embedder,
        dimensions=dimensions,
        timeout=settings.model_timeout,
        attempts=settings.model_attempts,
    )
    publisher = session.facilities.ensure_workers(indexer.agent)
    with session.store.writing(indexer.agent, session.actor) as tx:
        indexing.request(tx, publisher, order)
