"""The agents, and how each is doing. An overview costs the same however long the log is."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from statistics import fmean
from typing import Literal

import sqlalchemy as sa

from minutebook.daemon.service.control.steering import is_paused
from minutebook.daemon.session import Session
from minutebook.events import agents as registry
from minutebook.events.encoding import Json, decode, fields_of
from minutebook.events.log import Log
from minutebook.events.records import Record
from minutebook.events.storage.locks import Lock, is_held
from minutebook.events.storage.tables import events
from minutebook.events.types import Event, acting, control, handling, learning, schemas, skills
from minutebook.events.types.control import LearningPolicy
from minutebook.projections import proposals
from minutebook.projections.counterexamples import replaced
from minutebook.projections.decisions import decision_id
from minutebook.projections.memory import Memory
from minutebook.projections.spending import Spending, spent
from minutebook.projections.verifications import Verified, last_verified
from minutebook.workers import jobs

POINTS = 40
SAMPLE = 50
"""A curve's point covers a range of the log, and is the mean of this many of its events."""

_FEWEST = 5
"""Stretches with fewer outcomes are pooled, or a curve would only jump between 0 and 1."""
_MOST_MILESTONES = 60
_CORRECTABLE = handling.Scoring, skills.OutcomeReported
"""A later one on the same decision or conversation counts in its place."""
_MEASURES: dict[str, tuple[type[Event], Callable[[Json], float | None]]] = {
    "Mispredictions": (acting.ObservationMade, lambda facts: facts["match"] != "right"),
    "Episodes won": (acting.EpisodeEnded, lambda facts: facts["won"]),
    # A score that a conversation passed on is left out: good ones reach a turn, bad ones may not.
    "Feedback": (
        handling.FeedbackGiven,
        lambda facts: None if facts.get("traced") else facts["score"],
    ),
    "Conversation scores": (handling.ConversationScored, lambda facts: facts["score"]),
    "Problems solved": (schemas.EpisodeGraded, lambda facts: facts["outcome"] == "right"),
    "Skills that worked": (skills.OutcomeReported, lambda facts: facts["success"]),
}


@dataclass(frozen=True, slots=True)
class CurvePoint:
    position: int
    value: float
    count: int


@dataclass(frozen=True, slots=True)
class Milestone:
    position: int
    version: int
    sort: Literal["adoption", "undo"]


@dataclass(frozen=True, slots=True)
class EndedEpisode:
    result: acting.EpisodeEnded
    last_decision: str | None


@dataclass(frozen=True, slots=True)
class AgentView:
    name: str
    version: int
    events: int
    paused: bool
    """Whether learning is paused, for all of memory or some of it."""
    jobs: int
    spending: Spending


@dataclass(frozen=True, slots=True)
class Overview(AgentView):
    last_event: datetime
    running: bool
    """Whether a process is driving it in an environment."""
    wholly_paused: bool
    policy: LearningPolicy
    waiting: int
    verified: Verified | None
    curves: dict[str, list[CurvePoint]]
    milestones: list[Milestone]
    """The latest `_MOST_MILESTONES` of each type."""


@dataclass(frozen=True, slots=True)
class Agents:
    agents: list[AgentView]


def names(session: Session) -> list[str]:
    with session.store.engine.connect() as connection:
        return registry.names(connection)


def overview(session: Session, agent: str) -> Overview:
    with session.reading(agent) as memory:
        log = memory.log
        last = next(log.scan(Event, backwards=True, facts_only=True))
        curves = {title: _curve(log, last.position, *how) for title, how in _MEASURES.items()}
        return Overview(
            **fields_of(_agent_view(memory)),
            last_event=last.time,
            running=is_held(log.connection, Lock.DRIVING, log.agent.id),
            wholly_paused=memory.restraints().paused,
            policy=memory.restraints().policy,
            waiting=len(proposals.waiting(memory)),
            verified=last_verified(log),
            curves={title: points for title, points in curves.items() if points},
            milestones=[
                *_milestones(log, learning.AdoptionMade, "adoption"),
                *_milestones(log, control.RollbackMade, "undo"),
                *_milestones(log, control.RevertMade, "undo"),
            ],
        )


def agents(session: Session) -> Agents:
    with session.store.engine.connect() as connection:
        memories = [Memory(Log(connection, agent)) for agent in registry.list_agents(connection)]
        return Agents([_agent_view(memory) for memory in memories])


def episodes(session: Session, agent: str, limit: int) -> list[EndedEpisode]:
    """Return the latest episodes that have ended, newest first."""
    with session.reading(agent) as memory:
        ended = list(islice(memory.log.scan(acting.EpisodeEnded, backwards=True), limit))
        return [EndedEpisode(end.event, _last_decision(memory.log, end)) for end in ended]


def _last_decision(log: Log, end: Record[acting.EpisodeEnded]) -> str | None:
    last = log.latest(acting.DecisionMade, last=end.position)
    return decision_id(last.position) if last and end.event.actions else None


def _curve(
    log: Log, size: int, of: type[Event], measure: Callable[[Json], float | None]
) -> list[CurvePoint]:
    """Sample each stretch of the log, and pool the stretches that hold too few events."""
    width = math.ceil(size / POINTS)
    stretches: dict[int, list[tuple[int, float]]] = {}
    for holder, first, last in log.agent.segments:
        starts = sa.func.generate_series(1, size, width).table_valued("start").render_derived()
        low, high = starts.c.start, starts.c.start + width - 1
        sample = (
            sa.select(events.c.position, events.c.facts)
            .where(events.c.agent == holder, events.c.type == of.type_name)
            .where(
                events.c.position.between(sa.func.greatest(low, first), sa.func.least(high, last))
            )
            .order_by(events.c.position)
            .limit(SAMPLE)
            .lateral()
        )
        query = sa.select(starts.c.start, sample).select_from(starts.join(sample, sa.true()))
        for start, position, facts in log.connection.execute(query):
            if (value := measure(decode(facts))) is not None:
                stretches.setdefault(start, []).append((position, value))
    if issubclass(of, _CORRECTABLE):
        sampled = [position for found in stretches.values() for position, _ in found]
        outdated = replaced(log, log.many(_with_siblings(log, sampled), of, facts_only=True))
        stretches = {
            start: standing
            for start, found in stretches.items()
            if (standing := [outcome for outcome in found if outcome[0] not in outdated])
        }
    pools: list[list[tuple[int, float]]] = []
    for _, found in sorted(stretches.items(), reverse=True):
        if pools and len(pools[0]) < _FEWEST:
            pools[0][:0] = found
        else:
            pools.insert(0, found)
    return [CurvePoint(pool[-1][0], fmean(value for _, value in pool), len(pool)) for pool in pools]


def _with_siblings(log: Log, positions: list[int]) -> list[int]:
    """Return the events whose cause has another of their type. Few do, so little is then read."""
    other = events.alias()
    siblings = sa.select(sa.func.count()).where(
        log.owns_row(other), other.c.cause == events.c.cause, other.c.type == events.c.type
    )
    wanted = events.c.position == sa.any_(sa.literal(positions, sa.ARRAY(sa.BigInteger)))
    query = sa.select(events.c.position).where(log.owns_row(events), wanted)
    return list(log.connection.scalars(query.where(siblings.scalar_subquery() > 1)))


def _milestones(
    log: Log, of: type[learning.VersionMade], sort: Literal["adoption", "undo"]
) -> list[Milestone]:
    latest = islice(log.scan(of, backwards=True, facts_only=True), _MOST_MILESTONES)
    return [Milestone(record.position, record.event.version, sort) for record in latest]


def _agent_view(memory: Memory) -> AgentView:
    return AgentView(
        name=memory.agent.name,
        version=memory.version(),
        events=memory.log.size(),
        paused=is_paused(memory.restraints()),
        jobs=jobs.states(memory.connection, memory.agent.id).total(),
        spending=spent(memory.log),
    )
