"""Reads of an agent's memory at any version. The past is an indexed query, not a replay."""

from collections.abc import Collection, Iterable
from datetime import datetime
from itertools import starmap
from typing import NamedTuple, cast

import sqlalchemy as sa

from minutebook.events.encoding import decode
from minutebook.events.errors import NotFoundError
from minutebook.events.log import Log
from minutebook.events.records import Record, facts_of
from minutebook.events.storage.statements import Statement
from minutebook.events.types import Event
from minutebook.events.types.control import LearningPolicy
from minutebook.events.types.learning import Change, Figures, RevisionWritten, VersionMade
from minutebook.memory.adoption import Restraints
from minutebook.memory.items import Item, Revision
from minutebook.projections.folding.fold import WHOLE, Mark
from minutebook.projections.tables import in_force, marks, spans, tallies, versions

_LATEST = Statement(
    "SELECT coalesce(max(version), 0) FROM minutebook.versions WHERE agent = :agent"
)
_STATE = spans.c.key, spans.c.kind, spans.c.revision, spans.c.stats
# Only the primary key serves this order, so stale statistics cannot lead to another index.
_STATES = Statement("""
    SELECT key, kind, revision, stats
    FROM unnest(CAST((SELECT CAST(:keys AS text[])) AS text[])) AS wanted, LATERAL (
        SELECT * FROM minutebook.spans WHERE (agent, key, until) > (:agent, wanted, :version)
        ORDER BY agent, key, until LIMIT 1
    ) AS span
    WHERE agent = :agent AND key = wanted AND since <= :version AND revision IS NOT NULL
""")
_MARKED = Statement("""
    SELECT target FROM minutebook.marks
    WHERE agent = :agent AND mark = :mark AND target >= :prefix AND target < :prefix || '~'
""")


class PredictionCounts(NamedTuple):
    tried: int = 0
    missed: int = 0


class Memory:
    """One agent's projections, and its log, on one connection."""

    def __init__(self, log: Log) -> None:
        self.log = log
        self.agent = log.agent
        self.connection = log.connection

    def version(self) -> int:
        """Return the number of the version in force."""
        return int(_LATEST(self.connection, agent=self.agent.id)[0][0])

    def event_group(self, position: int, *, end_only: bool = False) -> list[Record[Event]]:
        """Return an event and those that it caused, in order, without their bodies."""
        return facts_of(self.log.event_group(position, end_only=end_only).envelopes)

    def resolve(self, at: int | datetime | None) -> int:
        """Return the version that `at` names: a number, a time, or None for the latest."""
        latest = self.version()
        if isinstance(at, datetime):
            made = self.log.latest(VersionMade, last=self.log.position_at(at))
            return made.event.version if made else 0
        if at is not None and not 0 <= at <= latest:
            raise NotFoundError(
                f"Agent {self.agent.name!r} has no version {at}. Choose one from 0 to {latest}."
            )
        return latest if at is None else at

    def version_event(self, version: int) -> Record[VersionMade]:
        """Return the event that created a version. Version 0 has none."""
        position = self.connection.execute(
            sa.select(versions.c.position).where(
                versions.c.agent == self.agent.id, versions.c.version == version
            )
        ).scalar_one()
        return self.log.get(position, VersionMade)

    def revisions(self, version: int, kind: str | None = None) -> list[Revision]:
        """Return a version's items, sorted by kind and name. Erased ones are left out."""
        query = sa.select(*_STATE).where(in_force(self.agent.id, version))
        if kind is not None:
            query = query.where(
                spans.c.agent == self.agent.id, spans.c.kind == kind, spans.c.until > version
            )
        found = self.contents(starmap(_state, self.connection.execute(query)))
        return sorted(found, key=lambda r: (r.item.kind, r.item.name, r.item.subject or ""))

    def revision(self, version: int, key: str) -> Revision | None:
        return next(iter(self.contents(self.states(version, [key]).values())), None)

    def held_after(self, version: int, position: int) -> set[int]:
        """Return the revisions of a version that were written after a position."""
        held = sa.select(spans.c.revision).where(in_force(self.agent.id, version))
        return {revision for revision in self.connection.scalars(held) if revision > position}

    def states(self, version: int, keys: Collection[str]) -> dict[str, Change]:
        """Return the state of each key in a version. Keys that it lacks are left out."""
        rows = _STATES(self.connection, agent=self.agent.id, version=version, keys=list(keys))
        return {state.key: state for state in starmap(_state, rows)}

    def kinds(self) -> list[str]:
        """Return every kind of item that the agent has ever held, with one index probe each."""
        kinds: list[str] = []
        first = sa.select(sa.func.min(spans.c.kind)).where(spans.c.agent == self.agent.id)
        while kind := self.connection.scalar(first.where(spans.c.kind > (kinds or [""])[-1])):
            kinds.append(kind)
        return kinds

    def history(self, key: str) -> list[tuple[int, Change]]:
        """Return each state that an item has had, with the version that set it, oldest first."""
        query = sa.select(spans).where(spans.c.agent == self.agent.id, spans.c.key == key)
        rows = self.connection.execute(query.order_by(spans.c.until))
        return [(row.since, _state(row.key, row.kind, row.revision, row.stats)) for row in rows]

    def first_version(self, revision: int) -> int | None:
        """Return the first version that held a revision, or None if none has."""
        first = sa.select(sa.func.min(spans.c.since))
        version: int | None = self.connection.scalar(
            first.where(spans.c.agent == self.agent.id, spans.c.revision == revision)
        )
        return version

    def touched(self, after: int, up_to: int) -> dict[str, str]:
        """Return the kind of each key that any version in (after, up_to] changed."""
        query = sa.select(spans.c.key, spans.c.kind).where(
            spans.c.agent == self.agent.id, spans.c.since > after, spans.c.since <= up_to
        )
        return {row.key: row.kind for row in self.connection.execute(query.distinct())}

    def contents(self, states: Iterable[Change]) -> list[Revision]:
        """Return the revisions that some states name, except those absent or erased."""
        return self._revisions({state.revision: state.stats for state in states if state.revision})

    def _revisions(self, stats: dict[int, Figures]) -> list[Revision]:
        return [
            Revision(
                r.position, r.event.key, _item(r.event), r.event.derived_from, stats[r.position]
            )
            for r in self.log.many(stats, RevisionWritten)
            if not r.erased
        ]

    def written(self, positions: Iterable[int]) -> list[Revision]:
        """Return the revisions at these positions, whether or not a version holds them."""
        return self._revisions({position: {} for position in positions})

    def marked(self, mark: Mark, prefix: str = "") -> list[str]:
        """Return the targets that have a mark and begin with `prefix`."""
        rows = _MARKED(self.connection, agent=self.agent.id, mark=mark.value, prefix=prefix)
        return [target for (target,) in rows]

    def restraints(self) -> Restraints:
        wanted = (Mark.POLICY, Mark.PAUSED, Mark.PINNED, Mark.BARRED)
        targets: dict[str, set[str]] = {mark.value: set() for mark in wanted}
        query = sa.select(marks).where(marks.c.agent == self.agent.id, marks.c.mark.in_(targets))
        for row in self.connection.execute(query):
            targets[row.mark].add(row.target)
        return Restraints(
            policy=cast(LearningPolicy, min(targets[Mark.POLICY], default="automatic")),
            paused=WHOLE in targets[Mark.PAUSED],
            paused_keys=targets[Mark.PAUSED] - {WHOLE},
            pinned_keys=targets[Mark.PINNED],
            barred=set(map(int, targets[Mark.BARRED])),
        )

    def scores(self, version: int) -> dict[str, PredictionCounts]:
        """Count the predictions and misses while a version was in force, by key and `WHOLE`."""
        rows = self.connection.execute(
            sa.select(tallies).where(tallies.c.agent == self.agent.id, tallies.c.version == version)
        )
        return {row.key: PredictionCounts(row.tried, row.missed) for row in rows}

    def totals(self, first: int, last: int) -> dict[int, PredictionCounts]:
        """Return the score under `WHOLE` of each version in a range that made a prediction."""
        wanted = tallies.c.agent == self.agent.id, tallies.c.key == WHOLE
        query = sa.select(tallies).where(*wanted, tallies.c.version.between(first, last))
        rows = self.connection.execute(query)
        return {row.version: PredictionCounts(row.tried, row.missed) for row in rows}


def _state(key: str, kind: str, revision: int | None, stats: bytes) -> Change:
    return Change(key=key, kind=kind, revision=revision, stats=decode(stats))


def _item(event: RevisionWritten) -> Item:
    return Item(event.kind, event.name, event.text, event.data, event.subject)
