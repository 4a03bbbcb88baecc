"""Brings an agent's index up to date, in steps that each hold its lock for a moment."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from minutebook.events.agents import Agent
from minutebook.events.storage.statements import Statement, array
from minutebook.memory.embedder import NO_EMBEDDER, Embedder
from minutebook.projections.memory import Memory
from minutebook.projections.search import backlog
from minutebook.projections.search.nearest import literal
from minutebook.projections.search.spaces import Space, spaces_of
from minutebook.projections.search.terms import add_words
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
_GIVEN = "SELECT unnest(CAST(:revisions AS bigint[])) AS revision"
_HAS_WORDS = """(
    SELECT part FROM minutebook.search_terms
    WHERE agent = :agent AND revision = held.revision LIMIT 1
) IS NOT NULL"""
_LACKS_VECTORS = """(
    SELECT part FROM minutebook.search_vectors
    WHERE space = :space AND revision = held.revision LIMIT 1
) IS NULL"""
_NEW_WITHOUT_WORDS = Statement(
    f"SELECT * FROM ({_FIRST_HELD}) AS held WHERE NOT {_HAS_WORDS} ORDER BY revision"
)
_LACKING = Statement(f"""
    SELECT revision FROM ({_GIVEN}) AS held WHERE NOT {_HAS_WORDS} OR :embeds AND {_LACKS_VECTORS}
""")
_ENQUEUE = f"""
    INSERT INTO minutebook.search_backlog
    SELECT :space, revision FROM ({{}}) AS held WHERE {_HAS_WORDS} AND {_LACKS_VECTORS}
    ON CONFLICT DO NOTHING
"""
_ENQUEUE_HELD = Statement(_ENQUEUE.format(_FIRST_HELD))
_ENQUEUE_GIVEN = Statement(_ENQUEUE.format(_GIVEN))
# Marks the spaces of words and of an embedder as indexed up to a version, creating them if need
# be. The subquery sees the version from before.
_ADVANCE = Statement(f"""
    INSERT INTO minutebook.search_spaces AS space (agent, embedder, version)
    SELECT DISTINCT CAST(:agent AS integer), name, CAST(:version AS integer)
    FROM unnest(ARRAY['{NO_EMBEDDER}', CAST(:embedder AS text)]) AS name
    ON CONFLICT (agent, embedder) DO UPDATE SET version = greatest(space.version, excluded.version)
    RETURNING embedder, id, (SELECT version FROM minutebook.search_spaces WHERE id = space.id)
""")
# It never waits for a row, so it cannot deadlock with an erasure, and needs no lock.
_LINK = Statement("""
    UPDATE minutebook.search_vectors SET graph = :graph WHERE ctid = ANY(ARRAY(
        SELECT ctid FROM minutebook.search_vectors
        WHERE space = :space AND subject = '' AND graph IS NULL
        LIMIT :limit FOR UPDATE SKIP LOCKED
    ))
""")
_COMMIT_LAZILY = Statement("SELECT set_config('synchronous_commit', 'off', true)")


@dataclass(frozen=True)
class Indexer:
    """Indexes one agent's revisions. Any number of indexers may work on an agent at once."""

    store: Store
    agent: Agent

    def catch_up(self, embedder: str, version: int) -> Space:
        """Index the words of the revisions up to a version, and add them to a space's backlog."""
        own = {"agent": self.agent.id, "up_to": version}
        with self.store.reading(self.agent) as memory:
            known = spaces_of(memory)
            if embedder in known and known[embedder].version >= version:
                return known[embedder]
            after = known[NO_EMBEDDER].version if NO_EMBEDDER in known else 0
            new = _without_words(memory, after, version)
        self._add_all_but_a_batch(new)
        with self._writing() as tx:
            rows = _ADVANCE(tx.connection, agent=self.agent.id, embedder=embedder, version=version)
            spaces = {name: (space, before or 0) for name, space, before in rows}
            # Ask again, since a crash may have undone commits that were seen above.
            add_words(tx, _without_words(tx, spaces[NO_EMBEDDER][1], version))
            if embedder != NO_EMBEDDER:
                space, before = spaces[embedder]
                _ENQUEUE_HELD(tx.connection, **own, space=space, after=before)
            return spaces_of(tx)[embedder]

    def include(self, space: Space, revisions: list[int]) -> Space:
        """Do as `catch_up` does, for revisions that no version holds, such as a proposal's."""
        own, embeds = {"agent": self.agent.id, "space": space.id}, space.embedder != NO_EMBEDDER
        with self.store.reading(self.agent) as memory:
            rows = _LACKING(memory.connection, **own, revisions=array(revisions), embeds=embeds)
        if not (lacking := [revision for (revision,) in rows]):
            return space
        rest = self._add_all_but_a_batch(lacking)
        with self._writing() as tx:
            add_words(tx, rest)
            if embeds:
                _ENQUEUE_GIVEN(tx.connection, **own, revisions=array(lacking))
            return spaces_of(tx)[space.embedder]

    def embed(
        self, embedder: Embedder, space: Space, dimensions: int, limit: int, *, newest: bool
    ) -> Space:
        """Embed about `limit` passages from one end of the backlog. Return the updated space."""
        space.check(dimensions)
        with self.store.reading(self.agent) as memory:
            batch = backlog.next_batch(memory, space, limit, newest=newest)
            vectors = backlog.known_vectors(memory, batch, dimensions)
        if missing := {one.digest: one.text for one in batch.passages if one.digest not in vectors}:
            made = embedder.embed(list(missing.values()))
            space._replace(dimensions=dimensions).check(made.shape[1])
            vectors.update(zip(missing, map(literal, made), strict=True))
        with self._writing() as tx:
            backlog.store(tx, space, batch, vectors, dimensions)
            return spaces_of(tx).get(space.embedder, space)

    def link(self, space: Space, limit: int) -> None:
        """Add up to `limit` of the vectors that predate a space's HNSW graph to that graph."""
        with self.store.engine.begin() as connection:
            _LINK(connection, space=space.id, graph=space.graph, limit=limit)

    @contextmanager
    def _writing(self) -> Iterator[Transaction]:
        """The commit does not wait for the disk: what a crash loses is indexed again."""
        with self.store.writing(self.agent, ACTOR) as tx:
            _COMMIT_LAZILY(tx.connection)
            yield tx

    def _add_all_but_a_batch(self, positions: Sequence[int]) -> Sequence[int]:
        """Index revisions' words until the rest are few enough for one step. Return the rest."""
        while len(positions) > WORDS_BATCH:
            with self._writing() as tx:
                add_words(tx, positions[:WORDS_BATCH])
            positions = positions[WORDS_BATCH:]
        return positions


def _without_words(memory: Memory, after: int, up_to: int) -> list[int]:
    rows = _NEW_WITHOUT_WORDS(memory.connection, agent=memory.agent.id, after=after, up_to=up_to)
    return [revision for (revision,) in rows]
