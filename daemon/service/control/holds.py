"""Legal holds. While one is in force, nothing that it covers can be erased."""

from dataclasses import dataclass

from minutebook.daemon.service.validation import require_reason
from minutebook.daemon.session import Session
from minutebook.events import agents, subjects
from minutebook.events.errors import NotFoundError
from minutebook.events.log import Log
from minutebook.events.types.control import HoldPlaced, HoldReleased
from minutebook.projections.erasure import holds


@dataclass(frozen=True, slots=True)
class HoldView:
    agent: str
    position: int
    reason: str
    subject: str | None
    """None where it covers everything."""


@dataclass(frozen=True, slots=True)
class Holds:
    holds: list[HoldView]


def listed(session: Session, agent: str) -> Holds:
    """The holds that bind an agent: its own and its relatives'."""
    with session.reading(agent) as memory:
        connection, family = memory.connection, memory.agent.family
        return Holds(
            [
                HoldView(h.agent, h.position, h.reason, holds.subject_of(connection, family, h))
                for member in agents.list_agents(connection, family)
                for h in holds.in_force(Log(connection, member))
            ]
        )


def hold(session: Session, agent: str, reason: str, subject: str | None = None) -> Holds:
    with session.writing(agent) as tx:
        tx.append(HoldPlaced(whole=subject is None, reason=require_reason(reason)), subject=subject)
    return listed(session, agent)


def release(session: Session, agent: str, reason: str, subject: str | None = None) -> Holds:
    with session.writing(agent) as tx:
        family = tx.agent.family
        tokens = set() if subject is None else set(subjects.tokens(tx.connection, family, subject))
        found = [
            one
            for one in holds.in_force(tx.log)
            if (not one.tokens if subject is None else one.tokens & tokens)
        ]
        if not found:
            raise NotFoundError(
                f"Agent {agent!r} has no such hold. `minutebook holds {agent}` lists them."
            )
        for one in found:
            tx.append(
                HoldReleased(reason=require_reason(reason)), cause=one.position, subject=subject
            )
    return listed(session, agent)
