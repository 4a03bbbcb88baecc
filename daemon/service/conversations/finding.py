"""Lists conversations, with their scores."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import islice

from minutebook.daemon.service.decisions import summaries
from minutebook.daemon.session import Session
from minutebook.events.agents import END
from minutebook.events.batches import batched
from minutebook.events.log import Log
from minutebook.events.names import ERASED
from minutebook.events.types.handling import DecisionOpened
from minutebook.projections import conversations, scores
from minutebook.projections.filtering import DecisionFilter, candidates

MAX_SEARCHED = 2048
"""How many decisions one page looks through. An agent may have few conversations, or none."""
_BATCH = 256


@dataclass(frozen=True, slots=True)
class ConversationView:
    name: str
    subject: str | None
    turns: int
    erased: int
    """How many more turns it has, whose input has been erased."""
    score: float | None
    opening: str
    """The start of its first input."""
    position: int
    time: datetime
    """Both of its latest turn."""


@dataclass(frozen=True, slots=True)
class ConversationPage:
    conversations: list[ConversationView]
    older: int | None
    """The `before` of the next page, if there may be one."""
    cut_short: bool
    """Whether the search stopped before it had filled the page or reached the log's start."""


def newest(
    session: Session, agent: str, where: DecisionFilter, before: int | None, size: int
) -> ConversationPage:
    """Return a page of conversations, by their latest turn, which must match the filter.

    The filter's score is the conversation's. One whose every turn is erased has no name, and is
    left out.
    """
    found: list[ConversationView] = []
    with session.reading(agent) as memory:
        search = candidates(memory, where, last=before - 1 if before else END, backwards=True)
        for positions in batched(islice(search, MAX_SEARCHED), _BATCH):
            views = _ending_at(memory.log, positions, where.score_below)
            found += islice(views, size + 1 - len(found))
            if found[size:]:
                return ConversationPage(found[:size], found[size - 1].position, False)
        further = next(search, None)
    return ConversationPage(found, further and further + 1, further is not None)


def _ending_at(log: Log, positions: list[int], below: float | None) -> Iterator[ConversationView]:
    """Yield the conversations whose latest unerased turn is among these, newest first."""
    opened = log.many(conversations.in_any(log, positions), DecisionOpened, facts_only=True)
    starts = set(map(conversations.start_of, opened))
    scored = {at: one.event.score for at, one in scores.of_conversations(log, starts).items()}
    if below is not None:
        starts = {start for start in starts if scored.get(start, below) < below}
    members = conversations.grouped(log, starts)
    kept = set(log.unerased([at for turns in members.values() for at in turns]))
    latest = {max(kept.intersection(turns), default=0): start for start, turns in members.items()}
    ends = {end: start for end, start in latest.items() if end in positions}
    records = {one.position: one for one in log.many({*ends, *ends.values()}, DecisionOpened)}
    for end, start in sorted(ends.items(), reverse=True):
        first, last = records[start], records[end]
        turns = len(kept.intersection(members[start]))
        yield ConversationView(
            name=last.event.conversation or "",
            subject=last.event.subject,
            turns=turns,
            erased=len(members[start]) - turns,
            score=scored.get(start),
            opening=ERASED if first.erased else summaries.of_input(first.event),
            position=end,
            time=last.time,
        )
