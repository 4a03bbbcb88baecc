"""Feedback on decisions. It reaches every kind of item that the decision used."""

import logging
from dataclasses import dataclass, replace

from minutebook.daemon.service.learning import alerts, lessons
from minutebook.daemon.service.learning.alerts import Alert
from minutebook.daemon.service.options import NO_MODEL
from minutebook.daemon.session import Session
from minutebook.events.encoding import Json, as_text
from minutebook.events.errors import ConflictError, ErasedError, ForbiddenError, MinutebookError
from minutebook.events.limits import check_value
from minutebook.events.records import Record
from minutebook.events.redaction import redact
from minutebook.events.types.handling import FeedbackGiven
from minutebook.events.types.skills import OutcomeReported
from minutebook.memory.decisions.decision import DecisionRecord, Feedback
from minutebook.memory.feedback.excerpts import excerpt
from minutebook.memory.feedback.searches import searches
from minutebook.memory.items import item_key
from minutebook.memory.skills.skill import SKILL
from minutebook.projections import counterexamples, decisions, feedback, skills
from minutebook.projections.alerts import watch
from minutebook.projections.store import Transaction
from minutebook.workers.learning import registry

OVERRULED = "A reviewer's score counts instead."

_logger = logging.getLogger(__name__)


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
    *,
    reviewer: bool = False,
    expect: int | None = None,
) -> FeedbackReport:
    """Score a decision from 0 to 1. A repeat changes nothing.

    A reviewer's latest score counts, or else a customer's latest. Only an operator is a reviewer.
    Given `expect`, nothing is done unless the feedback that counts is at that position (0 if none).
    """
    given = checked(session, score, note, expected, reviewer=reviewer)
    with session.writing(agent) as tx:
        opened = decisions.find_handled(tx.log, identifier)
        state = decisions.course(tx.log, opened.position)
        record = decisions.record_of(tx.log, opened, state)
        if expect not in (None, state.feedback.position if state.feedback else 0):
            raise ConflictError(
                f"Decision {identifier} has been scored since it was shown, so nothing was done."
            )
        if record.erased:
            raise ErasedError(f"Decision {identifier} has been erased, and takes no feedback.")
        scored, is_new = feedback.record(tx, record, given)
        counts, alert = given.reviewer or not (record.feedback and record.feedback.reviewer), None
        if is_new and counts:
            _report_skill(tx, opened.position, record, scored)
        if is_new and counts and given.bad:
            right = "" if given.expected is None else f", expecting {excerpt(given.expected, 200)}"
            summary = given.note or f"it was scored {given.score:g}{right}"
            counterexamples.record(tx, scored.position, record.version, summary, _learners(record))
            raised = watch(tx, scored.event)
            alert = alerts.view(tx, raised) if raised else None

    warnings = [alert.reason] if alert else []
    for warning in warnings:
        _logger.warning("%s", warning)
    if not counts:
        return FeedbackReport(identifier, False, False, None, [OVERRULED])
    # A repeat does the rest too, since the first may have been cut off after its event.
    warnings += _grade_answer(session, agent, record, given)
    report = start_learning(session, agent, identifier, given, scored.position)
    return replace(report, alert=alert, warnings=warnings + report.warnings)


def checked(
    session: Session, score: float, note: str, expected: Json, *, reviewer: bool
) -> Feedback:
    """Validate a caller's feedback, and redact it."""
    if not isinstance(score, int | float) or not 0 <= score <= 1:
        raise MinutebookError(f"{score!r} cannot be a score. Give a number from 0 (bad) to 1.")
    if reviewer and session.role != "operator":
        raise ForbiddenError(
            "Only an operator may give a reviewer's feedback. Use an operator key."
        )
    check_value([note, expected], "The feedback")
    return Feedback(float(score), redact(note), redact(expected), bool(reviewer))


def start_learning(
    session: Session, agent: str, decision: str, given: Feedback, cause: int
) -> FeedbackReport:
    """Start the lessons that some new feedback calls for."""
    with session.reading(agent) as memory:
        has_model = session.facilities.settings.model != NO_MODEL
        queued = counterexamples.queues(memory) if given.bad else {}
        modelless = {learner.name for learner in registry.installed() if not learner.needs_model}
        asked = set(queued) if has_model else modelless.intersection(queued)
        learning = bool(asked) and not memory.restraints().learning_stopped
        learners = asked | lessons.with_waiting_proposals(memory)
    failures = lessons.start(session, memory.agent, learners, cause) if learners else []
    return FeedbackReport(decision, given.bad, learning and not failures, None, failures)


def _learners(record: DecisionRecord) -> set[str]:
    """Return the learners to queue bad feedback for. Skills and schemas have their own events."""
    made = searches(record)
    kinds = {one.kind for one in made} | {hit.kind for one in made for hit in one.hits}
    others = {
        learner.name: learner.kind for learner in registry.installed() if learner.kind in kinds
    }
    # A search by text could find a note, unless it asked for another learner's kind.
    taken = (SKILL, *others.values())
    for_notes = not made or any(one.for_notes and one.kind not in taken for one in made)
    return {*others, registry.NOTES} if for_notes else set(others)


def _report_skill(
    tx: Transaction, opened: int, record: DecisionRecord, scored: Record[FeedbackGiven]
) -> None:
    """Credit or blame the skill that was the decision's last best hit, or the lack of one."""
    for search in reversed(searches(record)):
        best = next((hit for hit in search.hits[:1] if hit.kind == SKILL), None)
        if best or search.method == "router":
            given = Feedback.of(scored.event)
            outcome = OutcomeReported(
                key=item_key(SKILL, best.name) if best else None,
                revision=best.revision if best else None,
                success=not given.bad,
                query=search.query,
                note=given.note,
                expected=None if given.expected is None else as_text(given.expected),
                sources=(opened, scored.position),
            )
            skills.report(tx, outcome, record.version, decision=opened)
            return


def _grade_answer(
    session: Session, agent: str, record: DecisionRecord, given: Feedback
) -> list[str]:
    """Make an episode of a decision that searched the schema bank. Return any warnings."""
    if not (record.ending and any(one.method == "bank" for one in searches(record))):
        return []
    from minutebook.daemon.service.schemas import bank  # It is slow to import.

    answer = as_text(record.ending.result)
    expected = None if given.bad else answer
    expected = expected if given.expected is None else as_text(given.expected)
    try:
        bank.report(
            session,
            agent,
            record.id,
            answer,
            expected=expected,
            success=not given.bad,
            note=given.note,
        )
    except MinutebookError as error:
        return [f"It is recorded, but the schema bank has not been told. {error}"]
    return []
