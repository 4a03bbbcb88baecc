"""An agent's events: streamed oldest first, or a page at a time with their causes."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import islice

from minutebook.daemon.session import Session
from minutebook.events.encoding import Json
from minutebook.events.errors import MinutebookError
from minutebook.events.log import Log
from minutebook.events.records import Record
from minutebook.events.types import TYPES, Event

PAGE = 50
MOST_SCANNED = 5000
"""How many events one search, or one preview of an undo, looks through."""

_MOST_CAUSES = 5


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
    """Every field of the event but its seal. Once it is erased, only the facts."""


@dataclass(frozen=True, slots=True)
class Timeline:
    events: list[EventView]
    before: int | None
    """Where the next page starts, if there is one."""


@dataclass(frozen=True, slots=True)
class Linked:
    event: EventView
    causes: list[EventView]
    """The chain that led to it, nearest first."""
    effects: list[EventView]


def timeline(
    session: Session, agent: str, of: str = "", text: str = "", before: int | None = None
) -> Timeline:
    """Return a page of the events of one type, or family of types, that contain some text."""
    with session.reading(agent) as memory:
        last = memory.log.size() if before is None else before - 1
        types = types_named(of) if of else [Event]
        found, wanted = [], _escaped(text)
        for scanned, record in enumerate(memory.log.scan(*types, last=last, backwards=True), 1):
            view = event_view(record)
            if not wanted or wanted in _searchable(view):
                found.append(view)
            if len(found) == PAGE or scanned == MOST_SCANNED:
                return Timeline(found, record.position)
    return Timeline(found, None)


def linked(session: Session, agent: str, position: int) -> Linked:
    with session.reading(agent) as memory:
        event, *causes = islice(_chain(memory.log, position), 1 + _MOST_CAUSES)
        effects = memory.log.some_caused_by(position, PAGE)
        return Linked(event, causes, list(map(event_view, effects)))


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
    body.pop("sealed", None)
    return EventView(
        position=record.position,
        type=record.event.type_name,
        time=record.time,
        cause=record.cause,
        actor=record.actor,
        trace_id=record.trace_id.hex() if record.trace_id else None,
        erased=record.erased,
        body=facts if record.erased else facts | body,
    )


def _chain(log: Log, position: int | None) -> Iterator[EventView]:
    while position is not None:
        yield (view := event_view(log.get(position, Event)))
        position = view.cause


def _escaped(text: str) -> str:
    """Escape a text as `_searchable` would, including its quotes and backslashes."""
    return json.dumps(text, ensure_ascii=False)[1:-1].casefold()


def _searchable(view: EventView) -> str:
    return f"{view.actor} {json.dumps(view.body, ensure_ascii=False)}".casefold()
