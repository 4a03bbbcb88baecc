"""Reading agents, their logs and their memory as it is or was."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime

from minutebook.daemon.session import Session
from minutebook.events import agents as registry
from minutebook.events.encoding import Json
from minutebook.events.errors import MinutebookError
from minutebook.events.log import Log
from minutebook.events.records import Record
from minutebook.events.types import TYPES, Event
from minutebook.events.types.control import RevertMade, RollbackMade
from minutebook.events.types.learning import ItemsErased, VersionMade
from minutebook.memory.items import Revision, digest
from minutebook.memory.rulebook.proposer import EXECUTABLE
from minutebook.projections.folding.fold import WHOLE
from minutebook.projections.memory import Memory, Score
from minutebook.projections.totals import Spending, spent
from minutebook.workers import jobs

_MOST_NAMED = 4


@dataclass(frozen=True, slots=True)
class AgentView:
    name: str
    version: int
    events: int
    paused: bool
    """Whether learning is paused, for all of memory or some of it."""
    jobs: int
    spending: Spending


@dataclass(frozen=True, slots=True)
class Agents:
    agents: list[AgentView]


@dataclass(frozen=True, slots=True)
class EventView:
    position: int
    type: str
    time: datetime
    cause: int | None
    actor: str
    trace_id: str | None
    erased: bool
    body: dict[str, Json]
    """Every field of the event. Once it is erased, only the facts."""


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
class Snapshot:
    version: int
    digest: str
    items: list[ItemView]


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


def agents(session: Session) -> Agents:
    with session.store.engine.connect() as connection:
        memories = [Memory(Log(connection, agent)) for agent in registry.listed(connection)]
        return Agents([_agent_view(memory) for memory in memories])


def _agent_view(memory: Memory) -> AgentView:
    restraints = memory.restraints()
    return AgentView(
        name=memory.agent.name,
        version=memory.version(),
        events=memory.log.size(),
        paused=restraints.paused or bool(restraints.paused_keys),
        jobs=jobs.states(memory.connection, memory.agent.id).total(),
        spending=spent(memory.log),
    )


def log(session: Session, name: str, of: str | None = None, after: int = 0) -> Iterator[EventView]:
    """Stream events. `of` is a type's name, or its first word."""
    types = [Event] if of is None else types_named(of)
    with session.reading(name) as memory:
        yield from map(event_view, memory.log.scan(*types, first=after + 1))


def types_named(name: str) -> list[type[Event]]:
    if types := [cls for full, cls in TYPES.items() if name in (full, full.partition(".")[0])]:
        return types
    raise MinutebookError(
        f"There is no event type {name!r}. Use one of {', '.join(sorted(TYPES))}."
    )


def event_view(record: Record[Event]) -> EventView:
    facts, body = record.event.split()
    return EventView(
        *(record.position, record.event.type_name, record.time, record.cause, record.actor),
        trace_id=record.trace_id.hex() if record.trace_id else None,
        erased=record.erased,
        body=facts if record.erased else facts | body,
    )


def show(session: Session, name: str, at: int | datetime | None = None) -> Snapshot:
    with session.reading(name) as memory:
        version = memory.resolve(at)
        revisions = memory.revisions(version)
        scores, pinned = memory.scores(version), memory.restraints().pinned_keys
    items = [
        ItemView(
            *(r.item.kind, r.item.name, r.item.text, r.item.subject, r.position),
            stats=_stats(r, scores.get(r.key)),
            pinned=r.key in pinned,
        )
        for r in revisions
    ]
    return Snapshot(version, digest(revision.item for revision in revisions), items)


def _stats(revision: Revision, since_adoption: Score | None) -> Mapping[str, int | float]:
    if since_adoption is None:
        return revision.stats
    confirmed = since_adoption.tried - since_adoption.missed
    return {**revision.stats, "confirmed": confirmed, "missed": since_adoption.missed}


def versions(session: Session, name: str) -> Versions:
    """Every version but those that change only statistics."""
    with session.reading(name) as memory:
        created = memory.log.get(1, Event)
        views = [_version_view(memory, 0, created, "Empty memory")]
        for made in memory.log.scan(VersionMade):
            if summary := summarise(memory, made.event):
                views.append(_version_view(memory, made.event.version, made, summary))
    return Versions(views)


def _version_view(memory: Memory, version: int, made: Record[Event], summary: str) -> VersionView:
    score = memory.scores(version).get(WHOLE, Score())
    return VersionView(version, made.time, summary, made.actor, score.tried, score.missed)


def summarise(memory: Memory, made: VersionMade) -> str:
    """One line on what a version changed. Empty if it changed only statistics."""
    before = memory.states(made.version - 1, [change.key for change in made.changes])
    names: dict[str, list[int]] = {"added": [], "changed": [], "removed": []}
    recompiled = False
    for change in made.changes:
        old = before[change.key].revision if change.key in before else None
        if change.kind == EXECUTABLE:
            recompiled = old != change.revision
        elif old != change.revision:
            verb = "changed" if old and change.revision else "removed" if old else "added"
            names[verb].append(change.revision or old or 0)
    parts = [
        f"{verb} {_named(memory, positions)}" for verb, positions in names.items() if positions
    ]
    summary = "; ".join(parts) or ("changed the executable" if recompiled else "")
    if isinstance(made, RollbackMade):
        summary = f"rolled back to version {made.target}"
    elif isinstance(made, RevertMade):
        summary = f"reverted version {made.target}"
    elif isinstance(made, ItemsErased):
        summary = f"erased {len(made.changes)} of its items"
    if summary and made.reason:
        summary += f": {made.reason}"
    return summary[:1].upper() + summary[1:]


def _named(memory: Memory, positions: list[int]) -> str:
    found = {r.position: r.item.name for r in memory.written(positions[:_MOST_NAMED])}
    names = ", ".join(found.get(position, "[erased]") for position in positions[:_MOST_NAMED])
    return names + (f" and {more} more" if (more := len(positions) - _MOST_NAMED) > 0 else "")
