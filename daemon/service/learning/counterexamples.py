"""The latest counterexamples of every kind, for whoever will propose a lesson."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import islice

from minutebook.daemon.session import Session
from minutebook.events.records import Record
from minutebook.events.types import Event
from minutebook.events.types.acting import CounterexampleFound, Decision
from minutebook.events.types.learning import (
    VersionMade,
)
from minutebook.events.types.schemas import EpisodeGraded
from minutebook.events.types.skills import OutcomeReported
from minutebook.memory.rulebook.observations import brief
from minutebook.projections.decisions import decision_id
from minutebook.projections.memory import Memory

_RECENT = 500
"""How many of the latest graded problems, and of skills' outcomes, are searched for failures."""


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
    with session.reading(agent) as memory:
        found = memory.log.scan(CounterexampleFound, backwards=True)
        kept = islice((record for record in found if not record.erased), limit)
        every = [*(_counterexample(memory, record) for record in kept), *_failures(memory, limit)]
    return Counterexamples(sorted(every, key=lambda one: -one.position)[:limit])


def _counterexample(memory: Memory, record: Record[CounterexampleFound]) -> Counterexample:
    assert record.cause is not None
    cause = memory.log.get(record.cause, Event).cause
    decided = memory.log.many([cause] if cause else [], Decision, facts_only=True)
    decision = decision_id(decided[0].position) if decided else None
    event = record.event
    return Counterexample(record.position, record.time, decision, event.version, event.summary)


def _failures(memory: Memory, limit: int) -> Iterator[Counterexample]:
    """What the schema bank and the skill library learn from."""
    log = memory.log
    graded = islice(log.scan(EpisodeGraded, backwards=True, facts_only=True), _RECENT)
    wrong = [record.position for record in graded if record.event.outcome == "wrong"]
    for episode in log.many(wrong[:limit], EpisodeGraded):
        if not episode.erased:
            summary = f"{brief(episode.event.answer)} is wrong, for {brief(episode.event.problem)}"
            yield _failure(memory, episode, summary)
    reported = islice(log.scan(OutcomeReported, backwards=True, facts_only=True), _RECENT)
    failed = [record.position for record in reported if not record.event.success]
    for one in log.many(failed[:limit], OutcomeReported):
        if not one.erased:
            who = "A skill failed at" if one.event.key else "No skill fitted"
            yield _failure(memory, one, f"{who} {brief(one.event.query)}")


def _failure(memory: Memory, record: Record[Event], summary: str) -> Counterexample:
    for decided in memory.log.many([record.cause or 0], Decision, facts_only=True):
        decision, version = decision_id(decided.position), decided.event.version
        return Counterexample(record.position, record.time, decision, version, summary)
    made = memory.log.latest(VersionMade, last=record.position)
    version = made.event.version if made else 0
    return Counterexample(record.position, record.time, None, version, summary)
