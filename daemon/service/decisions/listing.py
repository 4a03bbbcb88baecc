"""Lists decisions, and explains them."""

from dataclasses import dataclass
from datetime import datetime
from itertools import islice, starmap

from minutebook.daemon.audit import story
from minutebook.daemon.session import Session
from minutebook.events.encoding import Json
from minutebook.events.log import Log
from minutebook.events.records import Record
from minutebook.events.types.acting import Decision, DecisionMade, ObservationMade
from minutebook.events.types.handling import DecisionOpened, Via
from minutebook.memory.conversations import history
from minutebook.memory.rulebook.observations import brief
from minutebook.projections.decisions import decision_id, find
from minutebook.projections.filtering import ANY, DecisionFilter, matching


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


@dataclass(frozen=True, slots=True)
class Decisions:
    decisions: list[DecisionView]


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
        views = list(starmap(_view, islice(found, limit if last is None else last)))
    return Decisions(views if last is None else views[::-1])


def why(session: Session, agent: str, identifier: str) -> story.Story:
    with session.reading(agent) as memory:
        return story.explain(memory, find(memory.log, identifier))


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


def _summary(opened: DecisionOpened) -> str:
    if messages := history.messages_in(opened.handler, opened.input):
        return f"{messages[-1].role}: {brief(messages[-1].content)}"
    return f"{opened.handler.rpartition(':')[2]}({_arguments(opened.input)})"


def _arguments(recorded: Json) -> str:
    """Summarise a handler's input."""
    match recorded:
        case {"args": [first, *others], "kwargs": dict(keywords)}:
            return brief(first) + (", …" if others or keywords else "")
    return brief(recorded)


def _view(record: Record[Decision], score: float | None) -> DecisionView:
    event = record.event
    common = decision_id(record.position), event.version, record.time
    if isinstance(event, DecisionMade) and not record.erased:
        summary = f"action {brief(event.action)}. {event.reason}"
        return DecisionView(*common, summary, False, action=event.action)
    if isinstance(event, DecisionOpened) and not record.erased:
        about = event.handler, event.key, event.subject, event.conversation
        return DecisionView(*common, _summary(event), False, None, *about, score, event.via)
    return DecisionView(*common, "[erased]", True, score=score)


def _continues(log: Log, cause: int | None) -> bool:
    """Whether a decision with this cause goes on with an episode, and does not begin one."""
    return bool(log.many([cause] if cause else [], ObservationMade, facts_only=True))
