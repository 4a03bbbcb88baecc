"""Forking: a new agent whose log starts as its parent's did, by reference and not by copy."""

from datetime import datetime

from minutebook.events import agents, erasure, ranges
from minutebook.events.agents import Agent
from minutebook.events.errors import MinutebookError
from minutebook.events.log import Log
from minutebook.events.types import Event, learning
from minutebook.events.types.acting import DecisionMade
from minutebook.events.types.housekeeping import AgentForked
from minutebook.projections import skills
from minutebook.projections.erasure import erasing
from minutebook.projections.folding.rebuild import rebuild
from minutebook.projections.memory import Memory
from minutebook.projections.store import Store, Transaction

_UNFINISHED = (
    learning.ModelCalled,
    learning.ReflectionMade,
    learning.RevisionWritten,
    learning.CompileAttempted,
    learning.ProposalMade,
    learning.PromotionMade,
    learning.VerdictGiven,
    DecisionMade,
)
"""Events that lead up to a later one. A fork's inherited log must not end with one."""


def fork(
    store: Store, parent: Agent, name: str, at: int | datetime | None, actor: str
) -> tuple[Agent, int]:
    """Fork an agent at a version or time. Return the new agent and its version."""
    with store.transaction() as connection:
        erasure.lock_family(connection, parent.family)
        source = Memory(Log(connection, parent))
        version, cut = _cut(source, at)
        agent = agents.register(
            connection, name, family=parent.family, parent=parent.id, forked_at=cut
        )
        if agent is None:
            raise MinutebookError(f"There is already an agent named {name!r}. Choose another name.")
        tx = Transaction(connection, agent, actor)
        rebuild(tx.log)
        position = tx.append(AgentForked(version=version, parent=parent.name)).position
        erased = ranges.clip(erasure.erased(source.log), 1, cut)
        erasing.inherit(tx, erased, cause=position)
        skills.revoke_grants(tx, "The parent no longer has this grant.", keep=skills.grants(source))
    return agent, version


def _cut(memory: Memory, at: int | datetime | None) -> tuple[int, int]:
    """Return the version that `at` names, and the last position before the next was begun."""
    log = memory.log
    last = log.position_at(at) if isinstance(at, datetime) else log.size()
    if isinstance(at, int) and memory.resolve(at) < memory.version():
        last = min(last, memory.version_event(at + 1).position - 1)
    earlier = log.scan(Event, last=max(last, 1), backwards=True, facts_only=True)
    cut = next(record.position for record in earlier if not isinstance(record.event, _UNFINISHED))
    made = log.latest(learning.VersionMade, last=cut)
    return made.event.version if made else 0, cut
