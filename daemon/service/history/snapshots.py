"""The items that memory holds at one version: all of them, or a filtered page."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa

from minutebook.daemon.service.history.timeline import PAGE
from minutebook.daemon.session import Session
from minutebook.events import erasure, ranges
from minutebook.events.log import any_of
from minutebook.events.names import normal
from minutebook.memory.items import INTERNAL_KINDS, Revision, digest
from minutebook.projections import personal
from minutebook.projections.memory import Memory, PredictionCounts
from minutebook.projections.tables import in_force, spans


@dataclass(frozen=True, slots=True)
class ItemView:
    kind: str
    name: str
    text: str
    subject: str | None
    revision: int
    stats: Mapping[str, int | float]
    pinned: bool


@dataclass(frozen=True, slots=True)
class MemoryView:
    version: int
    digest: str
    items: list[ItemView]


@dataclass(frozen=True, slots=True)
class ItemFilter:
    kind: str | None = None
    name: str = ""
    """A part of the name, in any letter case."""
    subject: str | None = None
    """If set, only this subject's own items."""

    @property
    def narrows(self) -> bool:
        return bool(self.name or self.subject)


@dataclass(frozen=True, slots=True)
class ItemPage:
    """A page of the items that match a filter, newest first."""

    version: int
    latest: int
    counts: dict[str, int]
    """How many match the name and subject, by kind."""
    erased: int
    """How many of the version's items have been erased. No filter can match them."""
    kind: str | None
    """None for every kind."""
    total: int
    items: list[Revision]
    pinned: frozenset[str]


def show(
    session: Session, name: str, at: int | datetime | None = None, subject: str | None = None
) -> MemoryView:
    """The items of a version: all of them, or only one subject's own."""
    with session.reading(name) as memory:
        version = memory.resolve(at)
        revisions = _revisions(memory, version, subject)
        scores, pinned = memory.scores(version), memory.restraints().pinned_keys
    items = [
        ItemView(
            kind=r.item.kind,
            name=r.item.name,
            text=r.item.text,
            subject=r.item.subject,
            revision=r.position,
            stats=_stats(r, scores.get(r.key)),
            pinned=r.key in pinned,
        )
        for r in revisions
    ]
    return MemoryView(version, digest(revision.item for revision in revisions), items)


def item_page(
    session: Session, agent: str, at: int | None, wanted: ItemFilter, page: int = 0
) -> ItemPage:
    """A page of a version's items. With an empty filter, those of the commonest kind."""
    with session.reading(agent) as memory:
        version, latest, kind = memory.resolve(at), memory.version(), wanted.kind
        held = in_force(memory.agent.id, version)
        # An erasure takes its items out of the version in force.
        erased = _erased(memory, held) if version < latest else []
        if wanted.narrows:
            found = _matching(memory, version, wanted)
            counts = dict(sorted(Counter(r.item.kind for r in found).items()))
            items = [r for r in found if kind in (None, r.item.kind)][page * PAGE :][:PAGE]
        else:
            held &= ~(spans.c.revision == any_of(erased))
            count = sa.select(spans.c.kind, sa.func.count()).where(held).group_by(spans.c.kind)
            counts = {row[0]: row[1] for row in sorted(memory.connection.execute(count))}
            kind = kind or max(
                counts, key=lambda k: (k not in INTERNAL_KINDS, counts[k]), default=None
            )
            newest = sa.select(spans.c.key).where(held, spans.c.kind == kind)
            keys = newest.order_by(spans.c.revision.desc()).offset(page * PAGE).limit(PAGE)
            states = memory.states(version, memory.connection.scalars(keys).all())
            items = memory.contents(states.values())[::-1]
        total = counts.get(kind, 0) if kind else sum(counts.values())
        pinned = frozenset(memory.restraints().pinned_keys)
        return ItemPage(version, latest, counts, len(erased), kind, total, items, pinned)


def _erased(memory: Memory, held: sa.ColumnElement[bool]) -> list[int]:
    if not (gone := erasure.erased(memory.log)):
        return []
    revisions = memory.connection.scalars(sa.select(spans.c.revision).where(held))
    return [revision for revision in revisions if ranges.contains(gone, revision)]


def _matching(memory: Memory, version: int, wanted: ItemFilter) -> list[Revision]:
    part = normal(wanted.name).casefold()
    every = _revisions(memory, version, wanted.subject)
    found = (revision for revision in every if part in normal(revision.item.name).casefold())
    return sorted(found, key=lambda revision: -revision.position)


def _revisions(memory: Memory, version: int, subject: str | None) -> list[Revision]:
    if subject is None:
        return memory.revisions(version)
    return personal.items(memory, version, subject)


def _stats(
    revision: Revision, since_adoption: PredictionCounts | None
) -> Mapping[str, int | float]:
    if since_adoption is None:
        return revision.stats
    confirmed = since_adoption.tried - since_adoption.missed
    return {**revision.stats, "confirmed": confirmed, "missed": since_adoption.missed}
