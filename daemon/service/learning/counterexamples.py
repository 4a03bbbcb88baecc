"""The latest counterexamples of every kind, for whoever will propose a lesson."""

from dataclasses import dataclass
from datetime import datetime

from minutebook.daemon.session import Session
from minutebook.events.types import Event
from minutebook.events.types.acting import CounterexampleFound, Decision
from minutebook.projections.decisions import decision_id
from minutebook.projections.memory import Memory


@dataclass(frozen=True, slots=True)
class Counterexample:
    position: int
    time: datetime
    decision: str | None
    """None for a transition or an outcome that came from elsewhere."""
    version: int
    summary: str


@dataclass(frozen=True, slots=True)
class Counterexamples:
    counterexamples: list[Counterexample]


def counterexamples(session: Session, agent: str, *, limit: int = 20) -> Counterexamples:
    """The latest mispredictions, bad feedback and failures, newest first. `why` tells each."""
    latest: dict[str | int, Counterexample] = {}
    with session.reading(agent) as memory:
        for record in memory.log.scan(CounterexampleFound, backwards=True):
            if len(latest) >= limit:
                break
            if record.cause and not record.erased:
                found, decision = record.event, _decision_behind(memory, record.cause)
                view = Counterexample(
                    record.position, record.time, decision, found.version, found.summary
                )
                latest.setdefault(decision or record.position, view)
    return Counterexamples(list(latest.values()))


def _decision_behind(memory: Memory, failure: int) -> str | None:
    cause = memory.log.get(failure, Event).cause
    decided = memory.log.many([cause] if cause else [], Decision, facts_only=True)
    return decision_id(decided[0].position) if decided else None
