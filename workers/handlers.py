"""Workers that have users' handlers. An operator starts them, with `worker --handlers MODULE`.

Such a worker holds a shared lock for each agent that it serves, and takes from a queue for each.
A job for an agent whose lock nobody holds goes to an ordinary worker. That reruns only calls to
providers, and leaves the rest to a person.
"""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Protocol

import sqlalchemy as sa

from minutebook.events.errors import DatabaseError
from minutebook.events.storage.locks import Lock, hold_shared, is_held
from minutebook.events.types.learning import Change
from minutebook.projections.folding.fold import BUILT_IN, Mark

if TYPE_CHECKING:
    from minutebook.memory.decisions.decision import DecisionRecord
    from minutebook.memory.decisions.handlers import Handler
    from minutebook.memory.decisions.sources import Hit, Query
    from minutebook.projections.memory import Memory
    from minutebook.workers.metering import ModelConfig

ABSENT = "No gate can check it: no worker has the handlers (`minutebook worker --handlers`)."

ORDINARY = 0
"""Stands for an agent's id in the lock that every worker without handlers holds."""


class HandlerHost(Protocol):
    """What such a worker needs to rerun a decision: the handlers, recall and a model."""

    @property
    def handlers(self) -> Mapping[str, "Handler"]:
        """The loaded handlers, by path."""
        ...

    def revealed(self, agent: str, record: "DecisionRecord") -> "DecisionRecord":
        """The record with its secrets, if this host has the sealing key."""
        ...

    def search(
        self, agent: str, query: "Query", subject: str | None, at: int, supposing: Sequence[Change]
    ) -> Sequence["Hit"]: ...

    def model_config(self, model: str | None, since: int) -> "ModelConfig | None":
        """Return the config for calls to the named model, or by default to this worker's own."""
        ...


def stage(name: str, agent: int) -> str:
    """The name under which a stage is queued for the worker with an agent's handlers."""
    return f"{name}@{agent}"


def split_stage(staged: str) -> tuple[str, int | None]:
    """A stage's own name, and the agent whose handlers it needs, if any."""
    name, _, agent = staged.partition("@")
    return name, int(agent) if agent else None


def has_worker(connection: sa.Connection, agent: int) -> bool:
    """Whether a live worker has the agent's handlers."""
    return is_held(connection, Lock.HANDLERS, agent)


def can_rerun(memory: "Memory") -> bool:
    """Whether some worker can rerun scored decisions. Any can rerun a call to a provider."""
    return has_worker(memory.connection, memory.agent.id) or bool(
        memory.marked(Mark.FEATURE, BUILT_IN)
    )


class Presence:
    """Holds the locks that show which agents this worker serves. `renew` retakes lost ones."""

    def __init__(self, engine: sa.Engine, agents: Collection[int]) -> None:
        self._engine, self._agents = engine, agents
        self._connection: sa.Connection | None = None

    def renew(self) -> None:
        try:
            if self._connection is None:
                self._connection = self._engine.connect().execution_options(
                    isolation_level="AUTOCOMMIT"
                )
                for agent in self._agents:
                    hold_shared(self._connection, Lock.HANDLERS, agent)
            self._connection.execute(sa.select(1))
        except DatabaseError:
            lost, self._connection = self._connection, None
            with suppress(DatabaseError):
                if lost is not None:
                    lost.close()
