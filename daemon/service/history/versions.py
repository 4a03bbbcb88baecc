"""The versions of memory: what each one changed, who made it, and how it fared."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import islice

from minutebook.daemon.audit.provenance import Admission, admission
from minutebook.daemon.session import Session
from minutebook.events.names import ERASED
from minutebook.events.records import Record
from minutebook.events.types import TYPES, Event
from minutebook.events.types.control import RevertMade, RollbackMade
from minutebook.events.types.learning import ItemsErased, StatisticsUpdated, VersionMade
from minutebook.memory.rulebook.proposer import EXECUTABLE
from minutebook.projections.memory import Memory, PredictionCounts

_MAX_NAMED = 4


_CONTENT = [
    cls for cls in TYPES.values() if issubclass(cls, VersionMade) and cls is not StatisticsUpdated
]


@dataclass(frozen=True, slots=True)
class VersionView:
    version: int
    time: datetime
    summary: str
    actor: str
    predictions: int
    mispredictions: int
    """While it was in force."""


@dataclass(frozen=True, slots=True)
class Versions:
    versions: list[VersionView]


@dataclass(frozen=True, slots=True)
class VersionAt:
    version: int


def versions(
    session: Session, name: str, *, after: int | None = None, limit: int | None = None
) -> Versions:
    """The versions, oldest first, but for those that change only statistics."""
    with session.reading(name) as memory:
        return Versions(_views(memory, list(islice(_summarised(memory, after), limit))))


def latest(session: Session, agent: str, up_to: int, limit: int = 12) -> list[VersionView]:
    """Return the latest versions up to `up_to` that changed content, newest first."""
    with session.reading(agent) as memory:
        last = memory.version_event(up_to).position if up_to else 0
        newest = (
            record
            for kind in _CONTENT
            for record in islice(memory.log.scan(kind, last=last, backwards=True), limit)
        )
        latest = sorted(newest, key=lambda record: -record.position)[:limit]
        return _views(memory, [(r.event.version, r, summarise(memory, r.event)) for r in latest])


def origin(session: Session, agent: str, version: int) -> Admission:
    """Return who made a version above 0, and on what grounds."""
    with session.reading(agent) as memory:
        return admission(memory, memory.resolve(version))


def version_at(session: Session, agent: str, at: int | datetime | None = None) -> VersionAt:
    """The version that a number or a time names; with neither, the one in force."""
    with session.reading(agent) as memory:
        return VersionAt(memory.resolve(at))


def _summarised(memory: Memory, after: int | None) -> Iterator[tuple[int, Record[Event], str]]:
    if after is None:
        yield 0, memory.log.get(1, Event), "Empty memory"
    last_seen = min(after or 0, memory.version())
    first = memory.version_event(last_seen).position + 1 if last_seen else 1
    for made in memory.log.scan(VersionMade, first=first):
        if summary := summarise(memory, made.event):
            yield made.event.version, made, summary


def _views(memory: Memory, found: Sequence[tuple[int, Record[Event], str]]) -> list[VersionView]:
    """`found` has each version's number, the event that made it, and its summary."""
    numbers = [version for version, _, _ in found]
    totals = memory.totals(min(numbers), max(numbers)) if found else {}
    views = []
    for version, made, summary in found:
        score = totals.get(version, PredictionCounts())
        views.append(
            VersionView(version, made.time, summary, made.actor, score.tried, score.missed)
        )
    return views


def summarise(memory: Memory, made: VersionMade) -> str:
    """Summarise what a version changed. Return "" if it changed only statistics."""
    match made:
        case RollbackMade():
            part = {"general": "", "subject": " one subject's items", "all": " everything"}
            summary = f"rolled{part[made.scope]} back to version {made.target}"
        case RevertMade():
            summary = f"reverted version {made.target}"
        case ItemsErased():
            summary = f"erased {len(made.changes)} of its items"
        case _:
            summary = _items_changed(memory, made)
    if summary and made.reason:
        summary += f": {made.reason}"
    return summary[:1].upper() + summary[1:]


def _items_changed(memory: Memory, made: VersionMade) -> str:
    before = memory.states(made.version - 1, [change.key for change in made.changes])
    revisions: dict[str, list[int]] = {"added": [], "changed": [], "removed": []}
    recompiled = False
    for change in made.changes:
        old, new = before[change.key].revision if change.key in before else None, change.revision
        if change.kind == EXECUTABLE:
            recompiled = old != new
        elif new and new != old:
            revisions["changed" if old else "added"].append(new)
        elif old and not new:
            revisions["removed"].append(old)
    parts = [f"{verb} {_named(memory, some)}" for verb, some in revisions.items() if some]
    return "; ".join(parts) or ("changed the executable" if recompiled else "")


def _named(memory: Memory, positions: list[int]) -> str:
    found = {r.position: r.item.name for r in memory.written(positions[:_MAX_NAMED])}
    names = ", ".join(found.get(position, ERASED) for position in positions[:_MAX_NAMED])
    return names + (f" and {more} more" if (more := len(positions) - _MAX_NAMED) > 0 else "")
