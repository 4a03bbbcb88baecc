"""Effects that were begun and have no outcome on record: listing and settling them."""

from dataclasses import dataclass
from datetime import datetime

from minutebook.daemon.service.decisions import calls, recording
from minutebook.daemon.session import Session
from minutebook.events.encoding import Json
from minutebook.events.errors import NotFoundError
from minutebook.events.limits import check_value
from minutebook.events.records import Record
from minutebook.events.types.handling import CallMade
from minutebook.projections import decisions


@dataclass(frozen=True, slots=True)
class OpenEffect:
    decision: str
    step: int
    name: str
    request: Json
    time: datetime


@dataclass(frozen=True, slots=True)
class OpenEffects:
    effects: list[OpenEffect]


def open_effects(session: Session, agent: str) -> OpenEffects:
    """Effects that have no result: still under way, cut off, or the end of a failed decision."""
    effects = []
    with session.reading(agent) as memory:
        for decision in decisions.with_open_effects(memory):
            identifier = decisions.decision_id(decision)
            for step, record in decisions.course(memory.log, decision).in_doubt().items():
                call = record.event
                if not record.erased:
                    effects.append(
                        OpenEffect(identifier, step, call.name, call.request, record.time)
                    )
    return OpenEffects(effects)


def settle(
    session: Session,
    agent: str,
    identifier: str,
    *,
    happened: bool,
    result: Json = None,
    step: int | None = None,
) -> OpenEffect:
    """Say what became of an effect. A retry then goes on from `result`, or makes the effect.

    Given its `step`, this also corrects an earlier settlement, until the decision has succeeded.
    """
    check_value(result, "The result")
    with session.writing(agent) as tx:
        decision = decisions.find_handled(tx.log, identifier, facts_only=True).position
        state = decisions.course(tx.log, decision)
        failed = bool(state.closed and state.closed.event.failed)
        doubtful = [ordinal for ordinal in state.in_doubt() if step in (None, ordinal)]
        if step and (failed or not state.closed) and _was_settled(state.calls.get(step)):
            doubtful = [step]
        if len(doubtful) != 1:
            raise NotFoundError(
                f"Decision {identifier} has {len(doubtful)} such effects with no outcome. "
                f"`minutebook effects {agent}` lists them. Give --step to choose one, or to "
                "correct one that was settled."
            )
        intent = state.calls[doubtful[0]]
        if failed and intent.event.status != "intended":  # Its ending rests on the old outcome.
            recording.resume(session, tx, decision)
            state = decisions.course(tx.log, decision, facts_only=True)
        outcome = calls.amend(session, intent.event, "returned" if happened else "voided", result)
        calls.append(tx, state, outcome)
    call = intent.event
    return OpenEffect(identifier, call.ordinal, call.name, call.request, intent.time)


def _was_settled(record: Record[CallMade] | None) -> bool:
    """Whether an effect's result is an operator's: it was timed by an attempt that never saw it."""
    call = record and record.event
    return bool(call and call.status == "returned" and call.timing and call.attempt is None)
