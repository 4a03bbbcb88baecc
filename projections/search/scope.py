"""Which revisions a search may return."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache
from typing import TypeAlias

from minutebook.events import subjects
from minutebook.events.agents import END
from minutebook.events.storage.statements import Row, Statement, array, driver_of
from minutebook.events.types.learning import Change
from minutebook.memory.items import INTERNAL_KINDS, Item, Revision
from minutebook.projections import spellings
from minutebook.projections.memory import Memory
from minutebook.projections.search.tables import GENERAL

Ranker: TypeAlias = Callable[["Scope", int], dict[int, float]]
"""Returns the scores of a scope's best so many revisions, best first."""

ELIGIBLE = "entry.subject = ANY(CAST(:subjects AS bytea[])) AND entry.revision <= :last AND {kind}"
"""The conditions of a scope that can be checked on an index row, called `entry`, alone."""

# Only one index serves this order, so stale statistics cannot lead to another.
HELD = """(
    SELECT span.agent = :agent AND span.revision = entry.revision AND until > :version
    FROM minutebook.spans AS span
    WHERE (span.agent, span.revision, since) <= (:agent, entry.revision, :version)
    ORDER BY span.agent DESC, span.revision DESC, since DESC LIMIT 1
)"""
"""The condition that the version holds the revision. It is one index probe for each row."""

IN_FORCE = f"""(
    entry.revision <> ALL(CAST(:dropped AS bigint[]))
    AND (entry.revision = ANY(CAST(:added AS bigint[])) OR {HELD})
)"""
"""The same, supposing the scope's changes."""

_OF_KIND = "entry.kind = :kind"

# Planning a search takes longer than running it, so each is written for one plan to serve always.
# Left to itself, a scan of a graph stops after `ef_search` rows, however few pass the filters.
_TUNE = Statement("""
    SELECT
        (SELECT position FROM minutebook.versions WHERE agent = :agent AND version = :version),
        set_config('plan_cache_mode', 'force_generic_plan', true),
        set_config('hnsw.iterative_scan', 'relaxed_order', true),
        set_config('hnsw.ef_search', '100', true)
""")


@dataclass(frozen=True, slots=True)
class Scope:
    memory: Memory
    version: int
    kind: str | None
    subject: str | None
    supposing: Collection[Change]
    owners: tuple[tuple[bytes, ...], ...]
    """The tokens of whose items are in scope: first `GENERAL`, and then the subject's, if any."""
    dropped: frozenset[int]
    """Revisions to leave out, though the version holds them."""
    without: frozenset[str] = frozenset(INTERNAL_KINDS)
    """The kinds that a search for any kind leaves out."""
    last: int = END
    """No later revision is in scope."""
    read: Callable[[Collection[int]], list[Revision]] | None = None
    """Reads hits, in place of the log, where all that a ranker finds are known to take effect."""

    @classmethod
    def of(
        cls,
        memory: Memory,
        version: int,
        kind: str | None,
        subject: str | None,
        supposing: Collection[Change] = (),
        tokens: Sequence[bytes] | None = None,
    ) -> "Scope":
        """Build a scope. The subject's `tokens` are looked up if they are not given."""
        if tokens is None and subject is not None:
            tokens = subjects.tokens(memory.connection, memory.agent.family, subject)
        owners = ((GENERAL,), tuple(tokens)) if tokens else ((GENERAL,),)
        replaced = memory.states(version, [c.key for c in supposing]) if supposing else {}
        dropped = {state.revision for state in replaced.values() if state.revision}
        dropped.difference_update(change.revision for change in supposing)
        return cls(memory, version, kind, subject, supposing, owners, frozenset(dropped))

    @property
    def subjects(self) -> list[bytes]:
        return [token for tokens in self.owners for token in tokens]

    @property
    def added(self) -> list[int]:
        """The revisions that are supposed to be in force."""
        return [change.revision for change in self.supposing if change.revision]

    def has_kind(self, kind: str) -> bool:
        return kind not in self.without if self.kind is None else kind == self.kind

    def personal(self) -> "Scope | None":
        """Return the part of the scope that is the subject's own, if the subject is known."""
        return replace(self, owners=self.owners[1:]) if self.owners[1:] else None

    def checked(self, ranker: Ranker, k: int) -> list[tuple[Revision, float]]:
        """Run a search, check each hit against its item, and return the best `k` with scores.

        If any is out of scope, the search is run again without it, and for more hits: an edited
        index may hold many such.
        """
        scope, limit = self, k
        while True:
            scores = ranker(scope, limit)
            revisions = (self.read or self._effective)(scores)
            found = {r.position: r for r in revisions if self._admits(r.item)}
            if not (refused := scores.keys() - found.keys() - scope.dropped):
                return [(found[hit], score) for hit, score in scores.items() if hit in found][:k]
            scope, limit = replace(scope, dropped=scope.dropped | refused), limit + len(refused)

    @contextmanager
    def tuned(self) -> Iterator["Scope"]:
        """Open a transaction that is set up for searching a large index."""
        connection = self.memory.connection
        with driver_of(connection).transaction():
            made = _TUNE(connection, agent=self.memory.agent.id, version=self.version)[0][0]
            yield replace(self, last=max([made or 0, *self.added]))

    def execute(self, query: str, **parameters: object) -> list[Row]:
        """Run SQL that may use `ELIGIBLE` and `IN_FORCE`."""
        kinds = f"entry.kind NOT IN ({', '.join(map(repr, sorted(self.without)))})"
        return _statement(query, kinds if self.kind is None else _OF_KIND)(
            self.memory.connection,
            agent=self.memory.agent.id,
            version=self.version,
            kind=self.kind,
            subjects=self.subjects,
            last=self.last,
            added=array(self.added),
            dropped=array(self.dropped),
            **parameters,
        )

    def _effective(self, positions: Collection[int]) -> list[Revision]:
        revisions = self.memory.written(positions)
        counted = spellings.effective(self.memory, self.version, revisions, self.supposing)
        return [revision for revision in revisions if revision.position in counted]

    def _admits(self, item: Item) -> bool:
        return self.has_kind(item.kind) and item.is_for(self.subject)


@cache
def _statement(query: str, kind: str) -> Statement:
    return Statement(query.replace("{kind}", kind))
