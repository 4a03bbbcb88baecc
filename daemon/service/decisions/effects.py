"""Effects that were begun and have no outcome on record: listing and settling them."""

from dataclasses import dataclass
from datetime import datetime

from minutebook.daemon.service.decisions import calls
from minutebook.daemon.session import Session
from minutebook.events.encoding import Json
from minutebook.events.errors import NotFoundError
from minutebook.events.limits import check_value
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
    """Effects that were begun and have no result: still under way, or cut off."""
    effects = []
    with session.reading(agent) as memory:
        for decision in decisions.with_open_effects(memory):
            identifier = decisions.decision_id(decision)
            for step, record in sorted(decisions.course(memory.log, decision).calls.items()):
                call = record.event
                if call.status == "intended" and not record.erased:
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
    """Say what became of an effect. A retry then goes on from `result`, or makes the effect."""
    check_value(result, "The result")
    with session.writing(agent) as tx:
        decision = decisions.find_handled(tx.log, identifier, facts_only=True).position
        so_far = decisions.course(tx.log, decision)
        doubtful = [
            record
            for ordinal, record in so_far.calls.items()
            if record.event.status == "intended" and step in (None, ordinal)
        ]
        if len(doubtful) != 1:
            raise NotFoundError(
                f"Decision {identifier} has {len(doubtful)} such effects with no outcome. "
                f"`minutebook effects {agent}` lists them; choose one with --step."
            )
        [intent] = doubtful
        outcome = calls.amend(session, intent.event, "returned" if happened else "voided", result)
        calls.append(tx, so_far, outcome)
    call = intent.event
    return OpenEffect(identifier, call.ordinal, call.name, call.request, intent.time)
