"""Takes passages from a space's backlog, and stores their vectors."""

from collections.abc import Mapping
from hashlib import sha256
from typing import NamedTuple

from minutebook.events.agents import Agent
from minutebook.events.storage.statements import Statement, array
from minutebook.projections.memory import Memory
from minutebook.projections.search import nearest, texts
from minutebook.projections.search.spaces import Space, spaces_of
from minutebook.projections.search.tables import GRAPH_WIDTHS
from minutebook.projections.store import Transaction

_WAITING = "SELECT revision FROM minutebook.search_backlog WHERE space = :space ORDER BY revision"
_OLDEST, _NEWEST = Statement(f"{_WAITING} LIMIT :limit"), Statement(f"{_WAITING} DESC LIMIT :limit")
_KNOWN = Statement("""
    SELECT wanted.digest, CAST(known.vector AS text)
    FROM unnest((SELECT CAST(:digests AS bytea[]))) AS wanted (digest), LATERAL (
        SELECT vector FROM minutebook.search_vectors WHERE digest = wanted.digest AND (
            SELECT dimensions FROM minutebook.search_spaces WHERE id = space
        ) = :dimensions LIMIT 1
    ) AS known
""")
_TAKE = Statement("""
    DELETE FROM minutebook.search_backlog
    WHERE space = :space AND revision = ANY(CAST(:revisions AS bigint[])) RETURNING revision
""")
# Only general items join the graph. A vector takes its kind and subject from its words' row.
_STORE = Statement("""
    INSERT INTO minutebook.search_vectors
    SELECT :space, new.revision, new.part, CASE subject WHEN '' THEN CAST(:graph AS integer) END,
        kind, subject, digest, CAST(vector AS halfvec)
    FROM unnest(
        (SELECT CAST(:revisions AS bigint[])), (SELECT CAST(:parts AS integer[])),
        (SELECT CAST(:digests AS bytea[])), (SELECT CAST(:vectors AS text[]))
    ) AS new (revision, part, digest, vector), LATERAL (
        SELECT kind, subject FROM minutebook.search_terms
        WHERE agent = :agent AND revision = new.revision LIMIT 1
    ) AS labels
""")
_SIZE_UP = Statement("""
    UPDATE minutebook.search_spaces SET dimensions = :dimensions, graph = CASE WHEN EXISTS (
        SELECT FROM minutebook.search_vectors WHERE space = :space AND subject = '' OFFSET :few
    ) THEN CAST(:graph AS integer) END
    WHERE id = :space
""")


class Passage(NamedTuple):
    revision: int
    part: int
    text: str
    digest: bytes


class Batch(NamedTuple):
    revisions: list[int]
    passages: list[Passage]
    """An erased revision has none."""


def passage_digest(agent: Agent, embedder: str, text: str) -> bytes:
    """Return the key by which a vector is reused, which an agent shares only with its forks."""
    return sha256(f"{agent.family} {embedder} {text}".encode()).digest()[:16]


def next_batch(memory: Memory, space: Space, limit: int, *, newest: bool) -> Batch:
    """Return about `limit` passages from one end of the backlog."""
    rows = (_NEWEST if newest else _OLDEST)(memory.connection, space=space.id, limit=limit)
    waiting = [position for (position,) in rows]
    items = {revision.position: revision.item for revision in memory.written(waiting)}
    batch = Batch([], [])
    for position in waiting:
        batch.revisions.append(position)
        for part, text in enumerate(texts.passages(items[position]) if position in items else ()):
            digest = passage_digest(memory.agent, space.embedder, text)
            batch.passages.append(Passage(position, part, text, digest))
        if len(batch.passages) >= limit:
            break
    return batch


def known_vectors(memory: Memory, batch: Batch, dimensions: int) -> dict[bytes, str]:
    """Return, by digest, the vectors that the index already has for the same texts."""
    digests = [passage.digest for passage in batch.passages]
    return dict(_KNOWN(memory.connection, digests=digests, dimensions=dimensions))


def store(
    tx: Transaction, space: Space, batch: Batch, vectors: Mapping[bytes, str], dimensions: int
) -> None:
    """Add a batch's vectors, and give the space a graph once it has outgrown exact search."""
    # What was erased meanwhile, or indexed by another, has left the backlog.
    rows = _TAKE(tx.connection, space=space.id, revisions=array(batch.revisions))
    taken = set(tx.log.unerased([revision for (revision,) in rows]))
    if not (passages := [passage for passage in batch.passages if passage.revision in taken]):
        return
    space = spaces_of(tx)[space.embedder]
    space.check(dimensions)
    _STORE(
        tx.connection,
        agent=tx.agent.id,
        space=space.id,
        graph=space.graph,
        revisions=array(passage.revision for passage in passages),
        parts=array(passage.part for passage in passages),
        digests=[passage.digest for passage in passages],
        vectors=[vectors[passage.digest] for passage in passages],
    )
    if space.graph is None:
        width = nearest.width(dimensions)
        graph = width if width in GRAPH_WIDTHS else None
        few = nearest.EXACT_LIMIT
        _SIZE_UP(tx.connection, space=space.id, dimensions=dimensions, graph=graph, few=few)
