"""Recall: the items that bear on a query, at any version. It appends no event."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import starmap

from minutebook.daemon.service.search.embedding import EmbeddedQuery
from minutebook.daemon.session import Session
from minutebook.events import subjects
from minutebook.events.errors import MinutebookError
from minutebook.events.log import Log
from minutebook.events.redaction import redact
from minutebook.events.types.learning import Change
from minutebook.memory.decisions.sources import Hit
from minutebook.memory.items import Revision
from minutebook.projections import personal
from minutebook.projections.memory import Memory
from minutebook.projections.search import cache, places, spaces
from minutebook.projections.search.indexer import Indexer
from minutebook.projections.search.state import read_state

_MAX_HITS = 2**30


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
    store, embedder = session.store, session.facilities.settings.embedder
    indexer = Indexer(store, store.find(agent))
    if not (supposing or cache.has_searched(indexer.agent)):
        with store.reading(indexer.agent) as memory:
            if memory.resolve(at) == 0:  # An empty memory should not load an embedder.
                return Recalled(0, [], [])
    from minutebook.projections.search.searching import Search  # It needs numpy.

    asked = EmbeddedQuery(session, query)
    supposed = [change.revision for change in supposing if change.revision]
    has_indexed = False
    while True:
        with store.reading(indexer.agent) as memory:
            state = read_state(memory, embedder, query, subject)
            at = state.version if at is None or at == state.version else memory.resolve(at)
            space = state.space if state.space and state.space.version >= at else None
            if space and (has_indexed or not (supposed or asked.can_advance(space))):
                meaning, warnings = asked.meaning(space)
                search = Search(memory, state, meaning)
                scope = search.scope(at, kind, subject, supposing)
                found = places.fill(scope, search.best, min(k, _MAX_HITS))
                return Recalled(at, list(starmap(_hit, found)), warnings)
        # The connection is given back meanwhile, since an embedder may be slow.
        space = space or indexer.catch_up(embedder, at)
        asked.advance(indexer, indexer.include(space, supposed) if supposed else space)
        has_indexed = True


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
