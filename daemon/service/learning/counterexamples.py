"""The latest counterexamples of every kind, for whoever will propose a lesson."""

from dataclasses import dataclass
from datetime import datetime

from minutebook.daemon.session import Session
from minutebook.events.records import Record
from minutebook.events.types import Event
from minutebook.events.types.acting import CounterexampleFound, Decision
from minutebook.projections.counterexamples import replaced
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


@dataclass(frozen=True, slots=True)
class Latest(Counterexamples):
    erased: bool
    """Whether some were passed over as erased."""
    corrected: bool
    """Whether some were passed over because a later score or outcome has replaced theirs."""
    more: bool
    """Whether there are older ones, which were not read."""


def counterexamples(session: Session, agent: str, *, limit: int = 20) -> Counterexamples:
    """The latest mispredictions, bad feedback and failures, newest first. `why` tells each."""
    return Counterexamples(latest(session, agent, limit).counterexamples)


def latest(session: Session, agent: str, limit: int, most_read: int | None = None) -> Latest:
    """Return the latest counterexamples that still count, one a decision, and what is left out."""
    found: dict[str | int, Counterexample] = {}
    erased = corrected = False
    with session.reading(agent) as memory:
        for read, record in enumerate(memory.log.scan(CounterexampleFound, backwards=True)):
            if len(found) >= limit or read == most_read:
                return Latest(list(found.values()), erased, corrected, more=True)
            erased |= record.erased
            if record.erased or not record.cause:
                continue
            failure = memory.log.get(record.cause, Event)
            decision = _decision_behind(memory, failure)
            if decision and replaced(memory.log, [failure]):
                corrected = True
                continue
            version, summary = record.event.version, record.event.summary
            view = Counterexample(record.position, record.time, decision, version, summary)
            found.setdefault(decision or record.position, view)
    return Latest(list(found.values()), erased, corrected, more=False)


def _decision_behind(memory: Memory, failure: Record[Event]) -> str | None:
    decided = memory.log.many([failure.cause] if failure.cause else [], Decision, facts_only=True)
    return decision_id(decided[0].position) if decided else None
