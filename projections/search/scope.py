"""Which revisions a search may return."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import cache
from typing import cast

from minutebook.events import subjects
from minutebook.events.storage.statements import Row, Statement, array
from minutebook.events.types.learning import Change
from minutebook.memory.items import MACHINERY, Item, Revision
from minutebook.projections import spellings
from minutebook.projections.memory import Memory
from minutebook.projections.search.tables import GENERAL

ELIGIBLE = "entry.subject = ANY(CAST(:subjects AS bytea[])) AND entry.revision <= :last AND {kind}"
"""The conditions of a scope that can be checked on an index row, called `entry`, alone."""

IN_FORCE = """(
    entry.revision = ANY(CAST(:added AS bigint[]))
    OR entry.revision <> ALL(CAST(:dropped AS bigint[])) AND (
        SELECT until FROM minutebook.spans
        WHERE spans.agent = :agent AND spans.revision = entry.revision AND since <= :version
        ORDER BY since DESC LIMIT 1
    ) > :version
)"""
"""The condition that the version holds the revision. It is one index probe for each row."""

_OF_KIND = "entry.kind = :kind"

# Planning a search takes longer than running it, so each is written for one plan to serve always.
# Left to itself, a scan of a graph stops after `ef_search` rows, however few pass the filters.
_PREPARE = Statement("""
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
    dropped: frozenset[int]
    """Revisions to leave out, though the version holds them."""
    parameters: dict[str, object]
    """The SQL parameters of `ELIGIBLE` and `IN_FORCE`."""
    without: frozenset[str] = frozenset(MACHINERY)
    """The kinds that a search for any kind leaves out."""

    @classmethod
    def of(
        cls,
        memory: Memory,
        version: int,
        kind: str | None,
        subject: str | None,
        supposing: Collection[Change] = (),
    ) -> "Scope":
        """Build a scope. `memory` must be in a transaction, which this sets up for searching."""
        connection, family = memory.connection, memory.agent.family
        tokens = [] if subject is None else subjects.tokens(connection, family, subject)
        replaced = memory.states(version, [c.key for c in supposing]) if supposing else {}
        added = [change.revision for change in supposing if change.revision]
        moment = {"agent": memory.agent.id, "version": version}
        filters = {
            "subjects": [GENERAL, *tokens],
            "kind": kind,
            "last": max([_PREPARE(connection, **moment)[0][0] or 0, *added]),
            "added": array(added),
        }
        dropped = frozenset(state.revision for state in replaced.values() if state.revision)
        return cls(memory, version, kind, subject, supposing, dropped, moment | filters)

    def personal(self) -> "Scope | None":
        """Return the part of the scope that is the subject's own, if the subject is known."""
        tokens = cast(list[bytes], self.parameters["subjects"])[1:]
        return replace(self, parameters=self.parameters | {"subjects": tokens}) if tokens else None

    def checked(
        self, search: Callable[["Scope", int], dict[int, float]], k: int
    ) -> list[tuple[Revision, float]]:
        """Run a search, check each hit against its item, and return the best `k` with scores.

        If any is out of scope, the search is run again without it, and for more hits: an edited
        index may hold many such.
        """
        scope, limit = self, k
        while True:
            scores = search(scope, limit)
            found = {r.position: r for r in self.memory.written(scores) if self._admits(r.item)}
            counted = spellings.effective(self.memory, self.version, found.values(), self.supposing)
            if not (refused := scores.keys() - counted - scope.dropped):
                return [(found[hit], score) for hit, score in scores.items() if hit in counted][:k]
            scope, limit = replace(scope, dropped=scope.dropped | refused), limit + len(refused)

    def execute(self, query: str, **parameters: object) -> list[Row]:
        kinds = f"entry.kind NOT IN ({', '.join(map(repr, sorted(self.without)))})"
        statement = _statement(query, kinds if self.kind is None else _OF_KIND)
        parameters |= {"dropped": array(self.dropped), **self.parameters}
        return statement(self.memory.connection, **parameters)

    def _admits(self, item: Item) -> bool:
        of_kind = item.kind not in MACHINERY if self.kind is None else item.kind == self.kind
        return of_kind and item.is_for(self.subject)


@cache
def _statement(query: str, kind: str) -> Statement:
    return Statement(query.replace("{kind}", kind))
