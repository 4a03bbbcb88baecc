"""The items that memory holds at one version: all of them, or a page of one kind."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa

from minutebook.daemon.service.history.timeline import PAGE
from minutebook.daemon.session import Session
from minutebook.memory.items import MACHINERY, Revision, digest
from minutebook.projections import personal
from minutebook.projections.memory import PredictionCounts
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
class ItemPage:
    """A page of the items of one kind."""

    version: int
    latest: int
    counts: dict[str, int]
    """By kind."""
    kind: str | None
    items: list[Revision]
    pinned: frozenset[str]


def show(
    session: Session, name: str, at: int | datetime | None = None, subject: str | None = None
) -> MemoryView:
    """The items of a version: all of them, or only one subject's own."""
    with session.reading(name) as memory:
        version = memory.resolve(at)
        revisions = (
            memory.revisions(version)
            if subject is None
            else personal.items(memory, version, subject)
        )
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


def shelf(
    session: Session, agent: str, at: int | None, kind: str | None, page: int = 0
) -> ItemPage:
    """A page of one kind of item: the kind asked for, or else the commonest."""
    with session.reading(agent) as memory:
        version = memory.resolve(at)
        held = in_force(memory.agent.id, version)
        count = sa.select(spans.c.kind, sa.func.count()).where(held).group_by(spans.c.kind)
        counts = {row[0]: row[1] for row in memory.connection.execute(count.order_by(spans.c.kind))}
        if kind not in counts:
            kind = max(counts, key=lambda one: (one not in MACHINERY, counts[one]), default=None)
        newest = sa.select(spans.c.key).where(held, spans.c.kind == kind)
        keys = newest.order_by(spans.c.revision.desc()).offset(page * PAGE).limit(PAGE)
        states = memory.states(version, memory.connection.scalars(keys).all())
        items = sorted(memory.contents(states.values()), key=lambda revision: revision.item.name)
        pinned = frozenset(memory.restraints().pinned_keys)
        return ItemPage(version, memory.version(), counts, kind, items, pinned)


def _stats(
    revision: Revision, since_adoption: PredictionCounts | None
) -> Mapping[str, int | float]:
    if since_adoption is None:
        return revision.stats
    confirmed = since_adoption.tried - since_adoption.missed
    return {**revision.stats, "confirmed": confirmed, "missed": since_adoption.missed}
