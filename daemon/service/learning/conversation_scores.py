"""Feedback on a whole conversation. It counts for every decision that has no score of its own."""

from minutebook.daemon.service.learning import feedback as decision_feedback
from minutebook.daemon.service.learning.feedback import FeedbackReport
from minutebook.daemon.session import Session
from minutebook.events import ranges
from minutebook.events.encoding import Json
from minutebook.events.errors import ConflictError, ErasedError, MinutebookError, NotFoundError
from minutebook.events.records import Record
from minutebook.events.types.control import EvidenceQuarantined
from minutebook.events.types.handling import ConversationScored, FeedbackGiven
from minutebook.memory.conversations.tracing import representative
from minutebook.memory.decisions.decision import Feedback
from minutebook.projections import conversations, counterexamples, decisions, feedback, scores
from minutebook.projections.store import Transaction
from minutebook.workers.learning import registry


def give(
    session: Session,
    agent: str,
    conversation: str,
    score: float,
    note: str = "",
    expected: Json = None,
    *,
    subject: str | None = None,
    reviewer: bool = False,
) -> FeedbackReport:
    """Score a conversation from 0 to 1. Under 0.5, reflection finds the turn at fault.

    `subject` says whose it is, where several subjects have a conversation of that name.
    """
    given = decision_feedback.checked(session, score, note, expected, reviewer=reviewer)
    with session.writing(agent) as tx:
        start = _start(tx, conversation, subject)
        scored = record(tx, start, given)
        latest = decisions.decision_id(conversations.members(tx.log, [start])[-1])
        reviewed = tx.log.caused_by([start], ConversationScored, facts_only=True)
    if not given.reviewer and any(one.event.reviewer for one in reviewed):
        return FeedbackReport(latest, False, False, None, [decision_feedback.OVERRULED])
    return decision_feedback.start_learning(session, agent, latest, given, scored.position)


def review(
    session: Session,
    agent: str,
    name: str,
    subject: str | None,
    score: float,
    note: str,
    shown: int,
) -> FeedbackReport:
    """Score a subject's conversation as a reviewer, unless it has changed.

    `shown` is the position of its `latest_change` when the reviewer read it.
    """
    given = decision_feedback.checked(session, score, note, None, reviewer=True)
    with session.writing(agent) as tx:
        if (start := conversations.start(tx.log, name, subject)) is None:
            raise NotFoundError("There is no such conversation. It may have been erased.")
        members = conversations.members(tx.log, [start])
        if scores.latest_change(tx.log, members) != shown:
            raise ConflictError(
                "The conversation has a new turn or score since you read it. Nothing was scored."
            )
        scored = record(tx, start, given)
    latest = decisions.decision_id(members[-1])
    return decision_feedback.start_learning(session, agent, latest, given, scored.position)


def record(tx: Transaction, start: int, given: Feedback) -> Record[ConversationScored]:
    """Record a conversation's score, unless it repeats the last."""
    earlier = tx.log.caused_by([start], ConversationScored)
    if repeated := feedback.repeated(earlier, given):
        return repeated
    if not (turns := conversations.turns(tx.log, start)[0]):
        raise ErasedError("Each turn has lost text to an erasure, so it takes no feedback.")
    event = ConversationScored(
        **feedback.fields(given, earlier), sources=tuple(decisions.positions_of(turns[-1].id))
    )
    scored = tx.append(event, cause=start)
    if event.overruled:
        return scored
    if earlier:
        _withdraw(tx, start)
    if not given.bad:
        feedback.pass_on(tx, scored, representative(turns))
        return scored
    failure = feedback.pass_on(tx, scored, turns[0]) if len(turns) == 1 else scored
    if failure:
        summary = given.note or f"its conversation was scored {given.score:g}"
        counterexamples.record(tx, failure.position, turns[-1].version, summary, [registry.NOTES])
    return scored


def _withdraw(tx: Transaction, start: int) -> None:
    """Stop the conversation's earlier scores from counting through the turns that they reached."""
    given = tx.log.caused_by(conversations.members(tx.log, [start]), FeedbackGiven, facts_only=True)
    if traced := ranges.of(one.position for one in given if one.event.traced):
        tx.append(EvidenceQuarantined(positions=traced, reason="Its conversation has a new score."))


def _start(tx: Transaction, name: str, subject: str | None) -> int:
    starts = conversations.starts(tx.log, name, subject)
    if len(starts) > 1:
        raise MinutebookError(
            f"{len(starts)} subjects have a conversation named {name!r}. Give its subject too."
        )
    if not starts:
        raise NotFoundError(
            f"Agent {tx.agent.name!r} has no conversation {name!r}. "
            f"`minutebook decisions {tx.agent.name}` lists them."
        )
    return starts[0]
