"""The agents, and how each is doing. An overview costs the same however long the log is."""

from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from typing import Literal

from minutebook.daemon.service.control.steering import is_paused
from minutebook.daemon.service.history.curves import CurvePoint, curves
from minutebook.daemon.session import Session
from minutebook.events import agents as registry
from minutebook.events.encoding import fields_of
from minutebook.events.log import Log
from minutebook.events.records import Record
from minutebook.events.storage.locks import Lock, is_held
from minutebook.events.types import Event, acting, control, learning
from minutebook.events.types.control import LearningPolicy
from minutebook.memory.adoption import Restraints
from minutebook.projections import proposals
from minutebook.projections.decisions import decision_id
from minutebook.projections.memory import Memory
from minutebook.projections.spending import Spending, spent
from minutebook.projections.verifications import Verified, last_verified
from minutebook.workers import jobs

_MAX_MILESTONES = 60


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
    """The latest `_MAX_MILESTONES` of each type."""


@dataclass(frozen=True, slots=True)
class Agents:
    agents: list[AgentView]


def names(session: Session) -> list[str]:
    with session.store.engine.connect() as connection:
        return registry.names(connection)


def overview(session: Session, agent: str) -> Overview:
    with session.reading(agent) as memory:
        log, restraints = memory.log, memory.restraints()
        last = next(log.scan(Event, backwards=True, facts_only=True))
        return Overview(
            **fields_of(_agent_view(memory, restraints)),
            last_event=last.time,
            running=is_held(log.connection, Lock.DRIVING, log.agent.id),
            wholly_paused=restraints.paused,
            policy=restraints.policy,
            waiting=len(proposals.waiting(memory)),
            verified=last_verified(log),
            curves=curves(log, last.position),
            milestones=[
                *_milestones(log, learning.AdoptionMade, "adoption"),
                *_milestones(log, control.RollbackMade, "undo"),
                *_milestones(log, control.RevertMade, "undo"),
            ],
        )


def agents(session: Session) -> Agents:
    with session.store.engine.connect() as connection:
        memories = [Memory(Log(connection, agent)) for agent in registry.list_agents(connection)]
        return Agents([_agent_view(memory, memory.restraints()) for memory in memories])


def episodes(session: Session, agent: str, limit: int) -> list[EndedEpisode]:
    """Return the latest episodes that have ended, newest first."""
    with session.reading(agent) as memory:
        ended = list(islice(memory.log.scan(acting.EpisodeEnded, backwards=True), limit))
        return [EndedEpisode(end.event, _last_decision(memory.log, end)) for end in ended]


def _last_decision(log: Log, end: Record[acting.EpisodeEnded]) -> str | None:
    last = log.latest(acting.DecisionMade, last=end.position)
    return decision_id(last.position) if last and end.event.actions else None


def _milestones(
    log: Log, of: type[learning.VersionMade], sort: Literal["adoption", "undo"]
) -> list[Milestone]:
    latest = islice(log.scan(of, backwards=True, facts_only=True), _MAX_MILESTONES)
    return [Milestone(record.position, record.event.version, sort) for record in latest]


def _agent_view(memory: Memory, restraints: Restraints) -> AgentView:
    return AgentView(
        name=memory.agent.name,
        version=memory.version(),
        events=memory.log.size(),
        paused=is_paused(restraints),
        jobs=jobs.states(memory.connection, memory.agent.id).total(),
        spending=spent(memory.log),
    )
