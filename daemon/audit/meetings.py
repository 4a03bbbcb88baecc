"""A team's meeting, read from the record."""

from dataclasses import dataclass

from minutebook.events.encoding import Json
from minutebook.events.log import Log
from minutebook.events.records import Record
from minutebook.events.types import Event
from minutebook.events.types.meetings import MeetingCalled, MeetingHeld


@dataclass(frozen=True, slots=True)
class MotionView:
    role: str
    origin: str
    strategy: str
    reason: str
    actions: tuple[Json, ...]
    forecast: str
    """What the simulator predicts of it."""
    wins: bool
    objection: str
    """What the critic has against it."""


@dataclass(frozen=True, slots=True)
class MeetingView:
    position: int
    phase: str
    scene: str
    """What the observer made of the observation."""
    motions: list[MotionView]
    chosen: int
    """An index into the motions."""
    by_model: bool
    reason: str
    """Why the leader chose that motion."""


def meeting_events(log: Log, last: int) -> tuple[Record[MeetingCalled], Record[MeetingHeld] | None]:
    """Return both events of a meeting, given the position of its last."""
    record = log.get(last, Event)
    if isinstance(record.event, MeetingCalled):
        return record.holding(record.event), None
    assert isinstance(record.event, MeetingHeld)
    assert record.cause is not None
    return log.get(record.cause, MeetingCalled), record.holding(record.event)


def view(log: Log, last: int) -> MeetingView | None:
    """Describe a meeting, or return None if it is erased."""
    first, second = meeting_events(log, last)
    if first.erased or (second and second.erased):
        return None
    called, held = first.event, second.event if second else None
    motions = [MotionView(**dict(m)) for m in (*called.motions, *(held.motions if held else ()))]
    common = first.position, called.phase, called.scene, motions
    if held and held.chosen is not None:
        return MeetingView(*common, held.chosen, True, held.reason)
    reason = f"{held.reason} {called.reason}" if held else called.reason
    return MeetingView(*common, called.chosen, False, reason)
