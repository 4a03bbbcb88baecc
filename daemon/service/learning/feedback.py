"""Feedback on decisions. Bad feedback is a counterexample, and starts a lesson."""

import logging
from dataclasses import dataclass
from datetime import datetime

from minutebook.daemon import waiting
from minutebook.daemon.service.learning import review
from minutebook.daemon.service.learning.review import Proposals
from minutebook.daemon.service.terms import NO_MODEL, Learning
from minutebook.daemon.session import Session
from minutebook.events.agents import Agent
from minutebook.events.encoding import Json
from minutebook.events.errors import ErasedError, MinutebookError
from minutebook.events.limits import check_value
from minutebook.events.records import Record
from minutebook.events.redaction import redact
from minutebook.events.types.acting import CounterexampleFound
from minutebook.events.types.control import RevertMade
from minutebook.events.types.handling import AlertRaised, FeedbackGiven
from minutebook.events.types.housekeeping import JobFailed
from minutebook.events.types.learning import ProposalMade
from minutebook.memory.decisions.decision import Feedback
from minutebook.projections import decisions, feedback
from minutebook.projections.alerts import watch
from minutebook.projections.memory import Memory
from minutebook.projections.store import Transaction
from minutebook.workers.feedback import lesson

_logger = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Alert:
    version: int
    """The adoption since which outcomes have been worse."""
    time: datetime
    reason: str
    reverted: bool


@dataclass(frozen=True, slots=True)
class Alerts:
    alerts: list[Alert]


@dataclass(frozen=True, slots=True)
class FeedbackReport:
    decision: str
    counterexample: bool
    learning: bool
    """Whether workers will reflect on it. That needs a model, and learning not to be paused."""
    alert: Alert | None
    warnings: list[str]


def give(
    session: Session,
    agent: str,
    identifier: str,
    score: float,
    note: str = "",
    expected: Json = None,
) -> FeedbackReport:
    """Score a decision from 0 to 1. The latest feedback counts, and a repeat changes nothing."""
    if not isinstance(score, int | float) or not 0 <= score <= 1:
        raise MinutebookError(f"{score!r} cannot be a score. Give a number from 0 (bad) to 1.")
    check_value([note, expected], "The feedback")
    given = Feedback(float(score), redact(note), redact(expected))
    with session.writing(agent) as tx:
        raised = _record(tx, identifier, given)
        alert = _alert(tx, raised) if raised else None
    warnings = [alert.reason] if alert else []
    learning = False
    # A repeat asks too, since the first may have been cut off between its event and its job.
    if given.bad and session.facilities.settings.model != NO_MODEL:
        try:
            learning = _ask(session, tx.agent, Learning())
        except MinutebookError as error:  # The feedback is safe, and `learn` will find it.
            warnings.append(f"The feedback is recorded, but learning did not start. {error}")
    for warning in warnings:
        _logger.warning("%s", warning)
    return FeedbackReport(identifier, given.bad, learning, alert, warnings)


def learn(session: Session, agent: str) -> Proposals:
    """Reflect on all bad feedback that is waiting, and return the proposals that come of it."""
    return learn_with(session, agent, Learning())


def learn_with(session: Session, agent: str, learning: Learning) -> Proposals:
    with session.reading(agent) as memory:
        # A lesson under way began after the oldest feedback that it has yet to conclude.
        start = min(feedback.unconsidered(memory), default=memory.log.size())
        asked = memory.log.size()
    _ask(session, memory.agent, learning)
    waiting.until_idle(session, memory.agent, lesson.LANE)
    with session.reading(agent) as memory:
        for failure in memory.log.scan(JobFailed, first=asked + 1):
            if failure.event.stage in lesson.STAGE_NAMES:
                raise MinutebookError(f"Learning failed: {failure.event.error}")
        made = memory.log.scan(ProposalMade, first=start + 1, facts_only=True)
        learned = [record.position for record in made if record.event.proposer == "model"]
        return Proposals([review.outcome(memory, position) for position in learned])


def alerts(session: Session, agent: str) -> Alerts:
    """The adoptions after which outcomes worsened."""
    with session.reading(agent) as memory:
        return Alerts([_alert(memory, record) for record in memory.log.scan(AlertRaised)])


def _record(tx: Transaction, identifier: str, given: Feedback) -> Record[AlertRaised] | None:
    opened = decisions.find_handled(tx.log, identifier)
    so_far = decisions.course(tx.log, opened.position)
    record = decisions.record_of(tx.log, opened, so_far)
    if record.erased:
        raise ErasedError(f"Decision {identifier} has been erased, and takes no feedback.")
    if record.feedback == given:
        return None
    event = FeedbackGiven(
        score=given.score,
        version=record.version,
        used=tuple(sorted({revision for call in record.calls for revision in call.used})),
        note=given.note,
        expected=given.expected,
        sources=(opened.position,),
    )
    position = tx.append(event, cause=opened.position).position
    if not given.bad:
        return None
    summary = given.note or f"it was scored {given.score:g}"
    found = CounterexampleFound(
        version=record.version, match="wrong", summary=summary, sources=(position,)
    )
    tx.append(found, cause=position)
    return watch(tx, event)


def _ask(session: Session, agent: Agent, learning: Learning) -> bool:
    """Return whether there was anything to reflect on."""
    with session.store.reading(agent) as memory:
        pending, since = feedback.unconsidered(memory), memory.log.size() + 1
        paused = memory.restraints().stop(())
    if paused or not pending:
        return False
    model = learning.terms(session.facilities.settings, since).model
    if model is None:
        raise MinutebookError("Learning from feedback needs a model. Set MINUTEBOOK_MODEL.")
    publisher = session.facilities.summon_workers(agent)
    with session.store.writing(agent, session.actor) as tx:
        lesson.request(tx, publisher, pending[-1], lesson.Lesson(model=model))
    return True


def _alert(memory: Memory, record: Record[AlertRaised]) -> Alert:
    reverted = bool(memory.log.caused_by([record.position], RevertMade, facts_only=True))
    return Alert(record.event.version, record.time, record.event.reason, reverted)
