"""Lists decisions, and explains them."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import islice

from minutebook.daemon.audit import story
from minutebook.daemon.audit.explaining import explain
from minutebook.daemon.service.decisions import summaries
from minutebook.daemon.session import Session
from minutebook.events.agents import END
from minutebook.events.batches import batched
from minutebook.events.encoding import Json
from minutebook.events.log import Log
from minutebook.events.names import ERASED
from minutebook.events.records import Record
from minutebook.events.types import Event
from minutebook.events.types.acting import Decision, DecisionMade, ObservationMade
from minutebook.events.types.handling import DecisionClosed, DecisionOpened, Via
from minutebook.memory.decisions.decision import DecisionState
from minutebook.memory.rulebook.observations import brief
from minutebook.projections.decisions import decision_id, find
from minutebook.projections.filtering import ANY, DecisionFilter, matching

_PAGE = 64


@dataclass(frozen=True, slots=True)
class DecisionView:
    id: str
    version: int
    time: datetime
    summary: str
    erased: bool
    action: Json = None
    """The built-in policy's."""
    handler: str | None = None
    key: str | None = None
    subject: str | None = None
    conversation: str | None = None
    score: float | None = None
    """Its own, or else its conversation's."""
    via: Via | None = None
    result: str | None = None
    """The start of what it came to. None while it is open, or if no action was taken."""
    failed: bool = False
    """Its handler raised, or the provider gave no answer."""
    failed_calls: int = 0
    """How many of its steps raised."""


@dataclass(frozen=True, slots=True)
class Decisions:
    decisions: list[DecisionView]


@dataclass(frozen=True, slots=True)
class DecisionPage:
    decisions: list[DecisionView]
    older: int | None
    """The `before` of the next page, if there is one."""


def decisions(
    session: Session,
    agent: str,
    where: DecisionFilter = ANY,
    *,
    last: int | None = None,
    after: str | None = None,
    limit: int | None = None,
) -> Decisions:
    """Oldest first: all that match, the `last` few, or a page that follows the id `after`."""
    with session.reading(agent) as memory:
        first = 1 if after is None else find(memory.log, after).position + 1
        found = matching(memory, where, first, backwards=last is not None)
        views = _views(memory.log, islice(found, limit if last is None else last))
    return Decisions(views if last is None else views[::-1])


def newest(
    session: Session, agent: str, where: DecisionFilter, before: int | None, size: int
) -> DecisionPage:
    """Return a page of the decisions that match, newest first, from before a position."""
    with session.reading(agent) as memory:
        last = before - 1 if before else END
        found = list(islice(matching(memory, where, last=last, backwards=True), size + 1))
        older = found[size - 1][0].position if found[size:] else None
        return DecisionPage(_views(memory.log, found[:size]), older)


def why(session: Session, agent: str, identifier: str) -> story.Story:
    with session.reading(agent) as memory:
        return explain(memory, find(memory.log, identifier))


def neighbours(session: Session, agent: str, identifier: str) -> tuple[str | None, str | None]:
    """Return the decisions before and after one: in its episode or, for a handler's, the log."""
    with session.reading(agent) as memory:
        log, decision = memory.log, find(memory.log, identifier, facts_only=True)
        kind, position = type(decision.event), decision.position
        before = log.latest(kind, last=position - 1)
        after = next(log.scan(kind, first=position + 1, facts_only=True), None)
        if isinstance(decision.event, DecisionMade):
            before = before if _continues(log, decision.cause) else None
            after = after if after and _continues(log, after.cause) else None
    return (
        decision_id(before.position) if before else None,
        decision_id(after.position) if after else None,
    )


def _views(log: Log, found: Iterable[tuple[Record[Decision], float | None]]) -> list[DecisionView]:
    views = []
    for page in batched(found, _PAGE):
        caused = defaultdict(list)
        for one in log.caused_by([record.position for record, _ in page], Event, facts_only=True):
            caused[one.cause].append(one)
        states = {cause: DecisionState.of(events) for cause, events in caused.items()}
        closings = [state.closed.position for state in states.values() if state.closed]
        closed = {one.cause: one for one in log.many(closings, DecisionClosed)}
        for record, score in page:
            at = record.position
            calls = states.get(at, DecisionState()).calls.values()
            ending = closed.get(at)
            views.append(
                replace(
                    _view(record, score),
                    result=summaries.of_ending(ending) if ending else _sequel(caused[at]),
                    failed=bool(ending and ending.event.failed),
                    failed_calls=sum(call.event.status == "raised" for call in calls),
                )
            )
    return views


def _view(record: Record[Decision], score: float | None) -> DecisionView:
    event = record.event
    common = decision_id(record.position), event.version, record.time
    if isinstance(event, DecisionMade) and not record.erased:
        summary = f"action {brief(event.action)}. {event.reason}"
        return DecisionView(*common, summary, False, action=event.action)
    if isinstance(event, DecisionOpened) and not record.erased:
        about = event.handler, event.key, event.subject, event.conversation
        summary = summaries.of_input(event)
        return DecisionView(*common, summary, False, None, *about, score, event.via)
    return DecisionView(*common, ERASED, True, score=score)


def _sequel(caused: Iterable[Record[Event]]) -> str | None:
    """Say what followed an action of the built-in policy."""
    observed = (one.event for one in caused if isinstance(one.event, ObservationMade))
    return next((f"{one.outcome}, {story.MATCH_WORDS[one.match]}" for one in observed), None)


def _continues(log: Log, cause: int | None) -> bool:
    """Whether a decision with this cause goes on with an episode, and does not begin one."""
    return bool(log.many([cause] if cause else [], ObservationMade, facts_only=True))
