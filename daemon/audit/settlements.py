"""Which of a decision's effects have no known outcome, and which an operator has settled."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from minutebook.events.encoding import Json
from minutebook.events.records import Record
from minutebook.events.types import Event
from minutebook.events.types.handling import CallMade
from minutebook.memory.decisions.decision import DecisionState


@dataclass(frozen=True, slots=True)
class UnsettledStep:
    step: int
    position: int
    """Of the step's latest event."""


@dataclass(frozen=True, slots=True)
class Settlement:
    step: int
    position: int
    happened: bool
    """Whether the effect took place. If not, it is no longer among the decision's calls."""
    actor: str
    time: datetime
    name: str
    request: Json
    erased: bool


def unsettled(state: DecisionState) -> list[UnsettledStep]:
    return [UnsettledStep(step, record.position) for step, record in state.in_doubt().items()]


def settlements(caused: Iterable[Record[Event]]) -> list[Settlement]:
    """Find the settlements among a decision's events, with those that were corrected later."""
    found = []
    begun_by: dict[int, str] = {}
    for record in caused:
        if not (isinstance(call := record.event, CallMade) and call.sort == "effect"):
            continue
        # A client that names no attempts leaves only its actor to tell it from an operator.
        by_another = begun_by.setdefault(call.ordinal, record.actor) != record.actor
        happened = is_settled(call) or (
            by_another and not call.attempt and call.status == "returned"
        )
        if happened or call.status == "voided":
            found.append(
                Settlement(
                    step=call.ordinal,
                    position=record.position,
                    happened=happened,
                    actor=record.actor,
                    time=record.time,
                    name=call.name,
                    request=call.request,
                    erased=record.erased,
                )
            )
    return found


def is_settled(call: CallMade) -> bool:
    """Whether an operator gave an effect's result. Only then has it a timing but no attempt."""
    return bool(call.status == "returned" and call.timing and call.attempt is None)
