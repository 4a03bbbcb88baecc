"""Finds decisions by subject, key, conversation, time and score, each through an index."""

import math
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import islice

from minutebook.events import subjects
from minutebook.events.agents import END
from minutebook.events.errors import MinutebookError
from minutebook.events.log import Log
from minutebook.events.records import Record
from minutebook.events.types.acting import Decision
from minutebook.events.types.handling import DecisionOpened
from minutebook.projections import conversations, keys, scores
from minutebook.projections.memory import Memory

_PAGE = 100
_EARLIEST = datetime.fromtimestamp(0, UTC)


@dataclass(frozen=True, slots=True)
class DecisionFilter:
    """A decision must meet every condition that is given."""

    subject: str | None = None
    key: str | None = None
    conversation: str | None = None
    since: datetime | None = None
    until: datetime | None = None
    score_below: float | None = None


ANY = DecisionFilter()


def matching(
    memory: Memory, where: DecisionFilter, first: int, *, backwards: bool
) -> Iterator[tuple[Record[Decision], float | None]]:
    """Yield the decisions from position `first` on that match, each with its score."""
    log, below = memory.log, where.score_below
    if where.since:
        just_before = max(where.since, _EARLIEST) - timedelta(microseconds=1)
        first = max(first, log.position_at(just_before) + 1)
    last = log.position_at(where.until) if where.until else END
    if sets := list(_indexed(memory, where)):
        common = (p for p in min(sets, key=len) if first <= p <= last and all(p in s for s in sets))
        records = _read(log, sorted(common, reverse=backwards), backwards)
    else:
        records = log.scan(Decision, first=first, last=last, backwards=backwards)
    while page := list(islice(records, _PAGE)):
        opened = [one.holding(one.event) for one in page if isinstance(one.event, DecisionOpened)]
        scored = scores.of(log, opened)
        for record in page:
            if below is None or scored.get(record.position, math.inf) < below:
                yield record, scored.get(record.position)


def _indexed(memory: Memory, where: DecisionFilter) -> Iterator[Collection[int]]:
    log = memory.log
    if where.subject is not None:
        yield conversations.openings(log, where.subject)
    if where.conversation is not None:
        yield conversations.openings(log, subjects.conversation_label(where.conversation))
    if where.key is not None:
        yield {found} if (found := keys.find(memory, where.key)) else set()
    if where.score_below is not None:
        if not math.isfinite(where.score_below):
            raise MinutebookError("The score to be below is not a number. Give one such as 0.5.")
        yield scores.ever_below(log, where.score_below)


def _read(log: Log, positions: list[int], backwards: bool) -> Iterator[Record[Decision]]:
    for start in range(0, len(positions), _PAGE):
        yield from log.many(positions[start : start + _PAGE], Decision)[:: -1 if backwards else 1]
