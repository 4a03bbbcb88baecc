"""Effects that were begun and have no outcome on record: listing and settling them."""

from dataclasses import dataclass
from datetime import datetime

from minutebook.daemon.audit.settlements import is_settled
from minutebook.daemon.service.decisions import calls, heartbeats, recording
from minutebook.daemon.session import Session
from minutebook.events.encoding import Json
from minutebook.events.errors import ConflictError, NotFoundError
from minutebook.events.limits import check_value
from minutebook.projections import decisions


@dataclass(frozen=True, slots=True)
class OpenEffect:
    decision: str
    step: int
    name: str
    request: Json
    time: datetime
    position: int
    """Of its latest event."""
    running: bool = False
    """Whether its process is still making it."""


@dataclass(frozen=True, slots=True)
class OpenEffects:
    effects: list[OpenEffect]
    erased: int = 0
    """How many more there are, whose name and request have been erased."""


def open_effects(session: Session, agent: str) -> OpenEffects:
    """Effects that have no result: still under way, cut off, or the end of a failed decision."""
    effects, erased = [], 0
    with session.reading(agent) as memory:
        for decision in decisions.with_open_effects(memory):
            identifier = decisions.decision_id(decision)
            for step, record in decisions.course(memory.log, decision).in_doubt().items():
                call = record.event
                if record.erased:
                    erased += 1
                    continue
                running = call.status == "intended" and heartbeats.running(memory, record)
                begun = call.name, call.request, record.time, record.position
                effects.append(OpenEffect(identifier, step, *begun, running))
    return OpenEffects(effects, erased)


def settle(
    session: Session,
    agent: str,
    identifier: str,
    *,
    happened: bool,
    result: Json = None,
    step: int | None = None,
    expect: int | None = None,
) -> OpenEffect:
    """Say what became of an effect. A retry then goes on from `result`, or makes the effect.

    Given its `step`, this also corrects an earlier settlement, until the decision has succeeded.
    Given `expect`, nothing is done unless that is still the position of the effect's latest event.
    """
    check_value(result, "The result")
    with session.writing(agent) as tx:
        decision = decisions.find_handled(tx.log, identifier, facts_only=True).position
        state = decisions.course(tx.log, decision)
        if expect is not None and expect not in (one.position for one in state.calls.values()):
            raise ConflictError(
                "That effect has been settled or has ended since it was shown, so nothing was done."
            )
        failed = bool(state.closed and state.closed.event.failed)
        doubtful = [ordinal for ordinal in state.in_doubt() if step in (None, ordinal)]
        if (
            step in state.calls
            and (failed or not state.closed)
            and is_settled(state.calls[step].event)
        ):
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
        position = tx.log.size()
    call = intent.event
    return OpenEffect(identifier, call.ordinal, call.name, call.request, intent.time, position)
