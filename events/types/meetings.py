"""Events of a team's meetings. Each meeting chooses one batch of actions."""

from typing import Literal

from minutebook.events.encoding import Json
from minutebook.events.types.base import Erasable, Event, Value


class Motion(Value):
    """Actions that an explorer proposes, with what the simulator and the critic say of them."""

    role: Literal["inductive explorer", "transductive explorer"]
    origin: Literal["search", "strategy", "model"]
    strategy: str = ""
    reason: str = ""
    actions: tuple[Json, ...] = ()
    forecast: str = ""
    wins: bool = False
    objection: str = ""


class MeetingCalled(Event, name="meeting.called"):
    """What the policy decided with no model. Caused by the observation that it answers."""

    episode: int
    version: int
    phase: Literal["probing", "planning"]
    open: bool
    """Whether the choice is uncertain enough to ask a model."""
    chosen: int
    """The index of the motion that the leader's rule takes."""
    offered: Erasable[tuple[Json, ...]] = ()
    scene: Erasable[str] = ""
    motions: Erasable[tuple[Motion, ...]] = ()
    reason: Erasable[str] = ""


class MeetingHeld(Event, name="meeting.held"):
    """What the roles' model added to the meeting that caused this."""

    used: tuple[int, ...]
    """The notes and strategies that it read."""
    chosen: int | None
    """An index into the earlier event's motions followed by these. None if none was chosen."""
    persists: bool = False
    """Whether the batch goes on after a miss."""
    motions: Erasable[tuple[Motion, ...]] = ()
    actions: Erasable[tuple[Json, ...]] = ()
    reason: Erasable[str] = ""
