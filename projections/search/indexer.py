"""Brings an agent's index up to date, in steps that each hold its lock for a moment."""

from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import sha256

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import insert

from minutebook.events import subjects
from minutebook.events.agents import Agent
from minutebook.events.log import any_of
from minutebook.memory.embedder import NO_EMBEDDER, Embedder
from minutebook.projections import spellings
from minutebook.projections.memory import Memory
from minutebook.projections.search import nearest, terms
from minutebook.projections.search.spaces import Space, spaces_of
from minutebook.projections.search.tables import GENERAL, GRAPH_WIDTHS, backlog, spaces
from minutebook.projections.search.texts import passages
from minutebook.projections.store import Store, Transaction

ACTOR = "indexer"

WORDS_BATCH = 200

# The revisions that entered memory for the first time in versions (after, up_to].
_FIRST_HELD = """
    SELECT DISTINCT revision FROM minutebook.spans AS span
    WHERE agent = :agent AND since > :after AND since <= :up_to AND (
        SELECT min(since) FROM minutebook.spans WHERE agent = :agent AND revision = span.revision
    ) > :after
"""
_HAS_WORDS = """(
    SELECT part FROM minutebook.search_terms
    WHERE agent = :agent AND revision = held.revision LIMIT 1
) IS NOT NULL"""
_NEW_WITHOUT_WORDS = sa.text(
    f"SELECT * FROM ({_FIRST_HELD}) AS held WHERE NOT {_HAS_WORDS} ORDER BY revision"
)
_LACKS_VECTORS = """(
    SELECT part FROM minutebook.search_vectors
    WHERE space = :space AND revision = held.revision LIMIT 1
) IS NULL"""
_ENQUEUE = f"""
    INSERT INTO minutebook.search_backlog
    SELECT :space, revision FROM ({{}}) AS held WHERE {_HAS_WORDS} AND {_LACKS_VECTORS}
    ON CONFLICT DO NOTHING
"""
_ENQUEUE_HELD = sa.text(_ENQUEUE.format(_FIRST_HELD))
_GIVEN = "SELECT unnest(CAST(:revisions AS bigint[])) AS revision"
_ENQUEUE_GIVEN = sa.text(_ENQUEUE.format(_GIVEN))
_LACKING = sa.text(f"""
    SELECT revision FROM ({_GIVEN}) AS held WHERE NOT {_HAS_WORDS} OR :embeds AND {_LACKS_VECTORS}
""")
_CACHED = sa.text("""
    SELECT wanted.digest, CAST(cached.vector AS text)
    FROM unnest(CAST(:digests AS bytea[])) AS wanted (digest), LATERAL (
        SELECT vector FROM minutebook.search_vectors WHERE digest = wanted.digest AND (
            SELECT dimensions FROM minutebook.search_spaces WHERE id = space
        ) = :dimensions LIMIT 1
    ) AS cached
""")
# Only general items join the graph. A vector takes its kind and subject from its words' row.
_STORE = sa.text("""
    INSERT INTO minutebook.search_vectors
    SELECT :space, new.revision, new.part, CASE subject WHEN '' THEN CAST(:graph AS integer) END,
        kind, subject, digest, CAST(vector AS halfvec)
    FROM unnest(
        CAST(:revisions AS bigint[]), CAST(:parts AS integer[]),
        CAST(:digests AS bytea[]), CAST(:vectors AS text[])
    ) AS new (revision, part, digest, vector), LATERAL (
        SELECT kind, subject FROM minutebook.search_terms
        WHERE agent = :agent AND revision = new.revision LIMIT 1
    ) AS labels
""")
_GENERAL_VECTORS = sa.text(
    "SELECT count(*) FROM minutebook.search_vectors WHERE space = :space AND subject = ''"
)
# It never waits for a row, so it cannot deadlock with an erasure, and needs no lock.
_LINK = sa.text("""
    UPDATE minutebook.search_vectors SET graph = :graph WHERE ctid = ANY(ARRAY(
        SELECT ctid FROM minutebook.search_vectors
        WHERE space = :space AND subject = '' AND graph IS NULL
        LIMIT :limit FOR UPDATE SKIP LOCKED
    ))
""")


@dataclass(frozen=True)
class Indexer:
    """Indexes one agent's revisions. Any number of indexers may work on an agent at once."""

    store: Store
    agent: Agent

    def catch_up(self, embedder: str, version: int) -> Space:
        """Index the words of the revisions up to a version, and add them to a space's backlog."""
        with self.store.reading(self.agent) as memory:
            known = spaces_of(memory)
            spellings.prepare(memory)
        if embedder in known and known[embedder].version >= version:
            return known[embedder]
        after = known[NO_EMBEDDER].version if NO_EMBEDDER in known else 0
        self._index_words(self._find(_NEW_WITHOUT_WORDS, after=after, up_to=version))
        with self.store.writing(self.agent, ACTOR) as tx:
            _advance(tx, NO_EMBEDDER, version)
            if embedder != NO_EMBEDDER:
                before = spaces_of(tx).get(embedder)
                window = {"after": before.version if before else 0, "up_to": version}
                space = _advance(tx, embedder, version)
                place = {"agent": self.agent.id, "space": space}
                tx.connection.execute(_ENQUEUE_HELD, place | window)
            return spaces_of(tx)[embedder]

    def include(self, space: Space, revisions: list[int]) -> Space:
        """Do as `catch_up` does, for revisions that no version holds, such as a proposal's."""
        embeds = space.embedder != NO_EMBEDDER
        lacking = self._find(_LACKING, space=space.id, revisions=revisions, embeds=embeds)
        self._index_words(lacking)
        if not (lacking and embeds):
            return space
        with self.store.writing(self.agent, ACTOR) as tx:
            place = {"agent": self.agent.id, "space": space.id}
            tx.connection.execute(_ENQUEUE_GIVEN, place | {"revisions": lacking})
            return spaces_of(tx)[space.embedder]

    def embed(
        self, embedder: Embedder, space: Space, dimensions: int, limit: int, *, newest: bool
    ) -> Space:
        """Embed about `limit` passages from one end of the backlog. Return the updated space."""
        space.check(dimensions)
        with self.store.reading(self.agent) as memory:
            batch = _next_batch(memory, space, limit, newest=newest)
            digests = {
                text: passage_digest(self.agent, embedder.name, text)
                for texts in batch.values()
                for text in texts
            }
            asked = {"digests": list(digests.values()), "dimensions": dimensions}
            vectors: dict[bytes, str] = dict(memory.connection.execute(_CACHED, asked).all())
        if missing := [text for text, digest in digests.items() if digest not in vectors]:
            made = embedder.embed(missing)
            space._replace(dimensions=dimensions).check(made.shape[1])
            for text, vector in zip(missing, made, strict=True):
                vectors[digests[text]] = nearest.literal(vector)
        with self.store.writing(self.agent, ACTOR) as tx:
            # What was erased meanwhile, or indexed by another, has left the backlog.
            taken = tx.connection.scalars(
                backlog.delete()
                .where(backlog.c.space == space.id, backlog.c.revision == any_of(batch))
                .returning(backlog.c.revision)
            ).all()
            rows = [
                (revision, part, digests[text], vectors[digests[text]])
                for revision in tx.log.unerased(taken)
                for part, text in enumerate(batch[revision])
            ]
            if rows:
                _store(tx, spaces_of(tx)[embedder.name], dimensions, rows)
            return spaces_of(tx).get(embedder.name, space)

    def link(self, space: Space, limit: int) -> None:
        """Add up to `limit` of the vectors that predate a space's HNSW graph to that graph."""
        with self.store.engine.begin() as connection:
            connection.execute(_LINK, {"space": space.id, "graph": space.graph, "limit": limit})

    def _find(self, query: sa.TextClause, **parameters: object) -> Sequence[int]:
        with self.store.reading(self.agent) as memory:
            return memory.connection.scalars(query, {"agent": self.agent.id} | parameters).all()

    def _index_words(self, positions: Sequence[int]) -> None:
        for start in range(0, len(positions), WORDS_BATCH):
            with self.store.writing(self.agent, ACTOR) as tx:
                add_words(tx, positions[start : start + WORDS_BATCH])


def add_words(tx: Transaction, positions: Sequence[int]) -> None:
    """Index the words of some revisions. They are read under the lock, so none is erased."""
    revisions = tx.written(positions)
    tokens = {
        name: GENERAL if name is None else subjects.token(tx.connection, tx.agent.family, name)
        for name in {revision.item.subject for revision in revisions}
    }
    labelled = [(revision, tokens[revision.item.subject]) for revision in revisions]
    terms.add(tx.connection, tx.agent.id, labelled)


def passage_digest(agent: Agent, embedder: str, text: str) -> bytes:
    """Return a vector's key in the cache, which an agent shares only with its forks."""
    return sha256(f"{agent.family} {embedder} {text}".encode()).digest()[:16]


def _advance(tx: Transaction, embedder: str, version: int) -> int:
    """Mark a space as indexed up to a version, creating it if need be. Return its id."""
    space: int = tx.connection.execute(
        insert(spaces)
        .values(agent=tx.agent.id, embedder=embedder, version=version)
        .on_conflict_do_update(
            index_elements=[spaces.c.agent, spaces.c.embedder],
            set_={"version": sa.func.greatest(spaces.c.version, version)},
        )
        .returning(spaces.c.id)
    ).scalar_one()
    return space


def _next_batch(memory: Memory, space: Space, limit: int, *, newest: bool) -> dict[int, list[str]]:
    """Return the backlog's next passages, by revision. An erased revision has none."""
    order = backlog.c.revision.desc() if newest else backlog.c.revision
    query = sa.select(backlog.c.revision).where(backlog.c.space == space.id).order_by(order)
    positions = memory.connection.scalars(query.limit(limit)).all()
    items = {revision.position: revision.item for revision in memory.written(positions)}
    batch = {}
    for position in positions:
        batch[position] = passages(items[position]) if position in items else []
        limit -= len(batch[position])
        if limit <= 0:
            break
    return batch


def _store(
    tx: Transaction, space: Space, dimensions: int, rows: list[tuple[int, int, bytes, str]]
) -> None:
    """Add vectors, and give the space a graph once it has outgrown exact search."""
    space.check(dimensions)
    revisions, parts, digests, vectors = map(list, zip(*rows, strict=True))
    columns = {"revisions": revisions, "parts": parts, "digests": digests, "vectors": vectors}
    place = {"agent": tx.agent.id, "space": space.id, "graph": space.graph}
    tx.connection.execute(_STORE, place | columns)
    if space.graph is None:
        width = nearest.width(dimensions)
        size = tx.connection.execute(_GENERAL_VECTORS, place).scalar_one()
        graph = width if size > nearest.EXACT_LIMIT and width in GRAPH_WIDTHS else None
        tx.connection.execute(
            spaces.update()
            .where(spaces.c.id == space.id)
            .values(dimensions=dimensions, graph=graph)
        )
