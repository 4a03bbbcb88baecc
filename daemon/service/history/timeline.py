"""An agent's events: streamed oldest first, or a page at a time with their causes."""

import json
import re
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
MAX_SCANNED = 5000
"""How many events one search, or one preview of an undo, looks through."""

_MAX_CAUSES = 5
_ESCAPE = re.compile(r'\\(?:(["\\])|u....|.)')
_LETTER = r"[^\W\u0e00-\u0eff\u2e80-\u9fff]"
"""One of a script that puts spaces between its words, so not Thai, Lao, Chinese or Japanese."""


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
    more_effects: bool


def timeline(
    session: Session, agent: str, of: str = "", text: str = "", before: int | None = None
) -> Timeline:
    """Return a page of the events of a type, or family of types, that hold every word of `text`."""
    with session.reading(agent) as memory:
        last = memory.log.size() if before is None else before - 1
        types = types_named(of) if of else [Event]
        found, wanted = [], list(map(_whole_word, text.casefold().split()))
        for scanned, record in enumerate(memory.log.scan(*types, last=last, backwards=True), 1):
            view = event_view(record)
            if not wanted or _holds(view, wanted):
                found.append(view)
            if len(found) == PAGE or scanned == MAX_SCANNED:
                return Timeline(found, record.position if record.position > 1 else None)
    return Timeline(found, None)


def linked(session: Session, agent: str, position: int) -> Linked:
    with session.reading(agent) as memory:
        event, *causes = islice(_chain(memory.log, position), 1 + _MAX_CAUSES)
        effects = memory.log.some_caused_by(position, PAGE + 1)
        return Linked(event, causes, list(map(event_view, effects[:PAGE])), len(effects) > PAGE)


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


def _whole_word(word: str) -> re.Pattern[str]:
    # The word comes first and the look back after it, so that the search can skip to it.
    literal = re.escape(word)
    start = f"(?<!{_LETTER}{literal})" if re.match(_LETTER, word[0]) else ""
    end = f"(?!{_LETTER})" if re.match(_LETTER, word[-1]) else ""
    return re.compile(literal + start + end)


def _holds(view: EventView, words: list[re.Pattern[str]]) -> bool:
    # An escaped line break would otherwise begin the next word with "n".
    body = _ESCAPE.sub(lambda found: found[1] or " ", json.dumps(view.body, ensure_ascii=False))
    text = f"{view.type} {view.actor} {body}".casefold()
    return all(word.search(text) for word in words)
