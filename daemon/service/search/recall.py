"""Recall: the items that bear on a query, at any version. It appends no event."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import starmap

from minutebook.daemon.service.search.reindex import queue_indexing
from minutebook.daemon.session import Session
from minutebook.events import subjects
from minutebook.events.errors import DatabaseError, MinutebookError
from minutebook.events.log import Log
from minutebook.events.redaction import redact
from minutebook.events.types.learning import Change
from minutebook.memory.decisions.sources import Hit
from minutebook.memory.embedder import Embedder, EmbedderError
from minutebook.memory.items import Revision
from minutebook.projections import personal
from minutebook.projections.memory import Memory
from minutebook.projections.search import places, spaces
from minutebook.projections.search.indexer import Indexer
from minutebook.projections.search.ranking import QueryVector, rank
from minutebook.projections.search.scope import Scope
from minutebook.projections.search.spaces import Space
from minutebook.projections.search.texts import PASSAGE_CHARACTERS, sanitise
from minutebook.workers import indexing, jobs
from minutebook.workers.embedders import open_embedder

INLINE = 256
"""How many passages a recall embeds before it leaves the rest to the workers."""

LONGEST_WAIT = 15.0
"""Seconds for which a search waits for the embedder. After them it goes on without."""

_INLINE_BESIDE_WORKERS = 16
_MOST_HITS = 2**30


@dataclass(frozen=True, slots=True)
class Recalled:
    version: int
    hits: list[Hit]
    warnings: list[str]
    """Why the hits may be worse than usual."""


def recall(
    session: Session,
    agent: str,
    query: str,
    *,
    k: int = 5,
    kind: str | None = None,
    subject: str | None = None,
    at: int | datetime | None = None,
    supposing: Sequence[Change] = (),
) -> Recalled:
    """Find general items and, given a subject, that subject's too.

    With `supposing`, the hits are those that the version would give if it took these changes.
    """
    _check(query, k, kind, subject)
    query = redact(query)  # Items hold no secrets, and an embedder should be sent none.
    settings = session.facilities.settings
    with session.reading(agent) as memory:
        space = spaces.spaces_of(memory).get(settings.embedder)
        indexed = range(space.version + 1 if space else 0)
        # A version that is indexed exists, which saves the query that would check it.
        version = at if isinstance(at, int) and at in indexed else memory.resolve(at)
    if version == 0 and not supposing:
        return Recalled(version, [], [])
    indexer = Indexer(session.store, memory.agent)
    if space is None or space.version < version:
        space = indexer.catch_up(settings.embedder, version)
    if supposed := [change.revision for change in supposing if change.revision]:
        space = indexer.include(space, supposed)
    embedder = open_embedder(settings.embedder, timeout=min(settings.model_timeout, LONGEST_WAIT))
    meaning, warnings = None, list[str]()
    if embedder:
        meaning, warnings = _query_vector(session, indexer, embedder, space, query)
    with session.store.snapshot(memory.agent) as memory:
        scope = Scope.of(memory, version, kind, subject, supposing)
        found = places.fill(
            scope, lambda within, n: rank(within, query, meaning, n), min(k, _MOST_HITS)
        )
    return Recalled(version, list(starmap(_hit, found)), warnings)


def own_items(
    session: Session,
    agent: str,
    subject: str | None,
    at: int | datetime | None = None,
    supposing: Sequence[Change] = (),
) -> Recalled:
    """List all of a subject's own items as hits. With no subject there are none."""
    with session.reading(agent) as memory:
        version = memory.resolve(at)
        own = [] if subject is None else personal.items(memory, version, subject, supposing)
    return Recalled(version, [_hit(revision, 0.0) for revision in own], [])


def unindexed(session: Session) -> int:
    """How many revisions, over all agents, the configured embedder has yet to index."""
    embedder = session.facilities.settings.embedder
    with session.store.engine.connect() as connection:
        return sum(
            spaces.unindexed(Memory(Log(connection, agent)), embedder)
            for agent in spaces.lagging(connection, embedder)
        )


def _hit(revision: Revision, score: float) -> Hit:
    item = revision.item
    return Hit(item.kind, item.name, item.text, score, item.subject, revision.position)


def _check(query: str, k: int, kind: str | None, subject: str | None) -> None:
    if not query.strip():
        raise MinutebookError("The query is empty. Say what you are looking for.")
    if k < 1:
        raise MinutebookError(f"{k} hits cannot be recalled. Ask for 1 or more.")
    if kind is not None and not (kind and kind.isprintable()):
        raise MinutebookError(f"{kind!r} cannot be a kind. Use one lower-case word, like note.")
    if subject is not None:
        subjects.check(subject)


def _query_vector(
    session: Session, indexer: Indexer, embedder: Embedder, space: Space, query: str
) -> tuple[QueryVector | None, list[str]]:
    """Embed the query and what is new in memory. Return warnings in place of errors."""
    try:
        (vector,) = embedder.embed([sanitise(query)[: 2 * PASSAGE_CHARACTERS]], query=True)
        space.check(len(vector))
    except EmbedderError as error:
        return None, [f"Only full text was searched. {error}"]
    advice = "The workers are embedding them."
    try:
        if space.has_backlog:
            limit = _INLINE_BESIDE_WORKERS if _is_under_way(session, indexer) else INLINE
            space = indexer.embed(embedder, space, len(vector), limit, newest=True)
        if space.has_backlog or space.has_unlinked:
            queue_indexing(session, indexer, len(vector))
    except DatabaseError:
        raise
    except MinutebookError as error:
        advice = str(error)
    warnings = (
        [f"Some items were searched by full text only. {advice}"] if space.has_backlog else []
    )
    return QueryVector(space, vector) if space.dimensions else None, warnings


def _is_under_way(session: Session, indexer: Indexer) -> bool:
    with session.store.reading(indexer.agent) as memory:
        return bool(jobs.states(memory.connection, indexer.agent.id, indexing.LANE))
