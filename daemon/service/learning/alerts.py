"""Lists an agent's alerts: adoptions that made outcomes worse, and tools that changed."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from minutebook.daemon.session import Session
from minutebook.events.records import Record
from minutebook.events.types.control import RevertMade
from minutebook.events.types.handling import AlertRaised
from minutebook.events.types.tools import ToolChanged
from minutebook.projections.memory import Memory


@dataclass(frozen=True, slots=True)
class Alert:
    version: int
    """The adoption since which outcomes have been worse, or the version that mispredicts a tool."""
    time: datetime
    reason: str
    reverted: bool


@dataclass(frozen=True, slots=True)
class Alerts:
    alerts: list[Alert]


def alerts(session: Session, agent: str) -> Alerts:
    """The adoptions after which outcomes worsened, and the tools that have changed."""
    with session.reading(agent) as memory:
        raised: Iterator[Record[AlertRaised | ToolChanged]] = memory.log.scan(
            AlertRaised, ToolChanged
        )
        return Alerts([view(memory, record) for record in raised])


def view(memory: Memory, record: Record[AlertRaised | ToolChanged]) -> Alert:
    reverted = bool(memory.log.caused_by([record.position], RevertMade, facts_only=True))
    return Alert(record.event.version, record.time, record.event.reason, reverted)
