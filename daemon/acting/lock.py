"""One process at a time drives an agent."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

import sqlalchemy as sa

from minutebook.events.agents import Agent
from minutebook.events.errors import DatabaseError, MinutebookError
from minutebook.events.storage.locks import Lock
from minutebook.projections.store import Store, Transaction, Writer

R = TypeVar("R")

_TRIES, _PAUSE = 20, 0.05


@contextmanager
def driving(store: Store, agent: Agent) -> Iterator[Store]:
    """The lock belongs to a connection, so a driver that is killed frees its agent at once.

    So does one whose connection is cut. The store that this yields then refuses to write.
    """
    take = sa.select(sa.func.pg_try_advisory_lock(Lock.DRIVING.value, agent.id))
    with store.reading(agent) as memory:
        for _ in range(_TRIES):  # Postgres takes a moment to notice that a driver has gone.
            if memory.connection.scalar(take):
                break
            time.sleep(_PAUSE)
        else:
            raise MinutebookError(
                f"Another process is driving agent {agent.name!r}. Wait for it, or stop it."
            )
        try:
            yield _Fenced(store.engine, agent, memory.connection)
        finally:
            memory.connection.invalidate()


class _Fenced(Store):
    def __init__(self, engine: sa.Engine, agent: Agent, holder: sa.Connection) -> None:
        super().__init__(engine)
        self._agent, self._holder = agent, holder

    def write_optimistically(self, agent: Agent, actor: str, work: Callable[[Writer], R]) -> R:
        """Takes the long way, since only `writing` checks that this process still drives."""
        with self.writing(agent, actor) as tx:
            return work(tx)

    @contextmanager
    def writing(self, agent: Agent, actor: str) -> Iterator[Transaction]:
        with super().writing(agent, actor) as tx:
            # Under the log's lock, so that no successor can write between this and the commit.
            if agent.id == self._agent.id:
                if self._holder.invalidated:
                    raise DatabaseError(f"The lock on {agent.name!r} is lost. Run it again.")
                self._holder.exec_driver_sql("SELECT")
            yield tx
