"""Access to an agent's log and memory: reads, and the writes that append and fold."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from typing import TypeAlias, TypeVar

import sqlalchemy as sa

from minutebook.events import agents
from minutebook.events.agents import Agent
from minutebook.events.errors import NotFoundError
from minutebook.events.log import Log
from minutebook.events.storage.database import trusted_info
from minutebook.events.storage.pool import holds_connection, share
from minutebook.events.storage.statements import autocommitting
from minutebook.events.types.housekeeping import AgentCreated
from minutebook.projections.memory import Memory
from minutebook.projections.writing.optimistic import OptimisticWriter, StaleError
from minutebook.projections.writing.pending import NeedsLockError
from minutebook.projections.writing.queue import queue_of
from minutebook.projections.writing.transaction import Transaction

__all__ = ["OptimisticWriter", "Store", "Transaction", "Writer"]

R = TypeVar("R")

Writer: TypeAlias = OptimisticWriter | Transaction

_OPTIMISTIC_TRIES = 2


class Store:
    def __init__(self, engine: sa.Engine) -> None:
        self.engine = engine

    def find(self, name: str) -> Agent:
        # An agent never changes. The cache ends with its connection, so a restore is noticed.
        known: dict[str, Agent] = trusted_info(self.engine).get("agents", {})
        if name in known:
            return known[name]
        with self.engine.connect() as connection:
            own: dict[str, Agent] = connection.info.setdefault("agents", {})
            if name not in own:
                with connection.begin():
                    own[name] = agents.find(connection, name)
            return own[name]

    def find_or_create(self, name: str, actor: str) -> Agent:
        with suppress(NotFoundError):
            return self.find(name)
        with self.engine.begin() as connection:
            if agent := agents.register(connection, name):
                Transaction(connection, agent, actor).append(AgentCreated())
            return agent or agents.find(connection, name)

    @contextmanager
    def reading(self, agent: Agent) -> Iterator[Memory]:
        """Read memory with no open transaction. Each query sees the latest commit."""
        with share(self.engine, agent.id), autocommitting(self.engine) as connection:
            yield Memory(Log(connection, agent))

    @contextmanager
    def snapshot(self, agent: Agent) -> Iterator[Memory]:
        """Read memory in one transaction, so that every query sees the same state."""
        with share(self.engine, agent.id), self.engine.connect() as connection:
            connection.execution_options(isolation_level="REPEATABLE READ")
            # It ends in a commit, because a rollback makes the driver drop its prepared statements.
            with connection.begin():
                yield Memory(Log(connection, agent))

    def write_optimistically(self, agent: Agent, actor: str, work: Callable[[Writer], R]) -> R:
        """Run `work`, and commit all that it appends in one statement, without taking the lock.

        Threads that write to one agent share that statement. If what `work` read has changed, it
        runs again, in the end under the lock. So it must have no other effect.
        """
        for _ in range(0 if holds_connection(self.engine) else _OPTIMISTIC_TRIES):
            try:
                return OptimisticWriter(self.engine, queue_of(self.engine, agent), actor).run(work)
            except StaleError:
                continue
            except NeedsLockError:
                break
        with self.writing(agent, actor) as tx:
            return work(tx)

    def transaction(self) -> AbstractContextManager[sa.Connection]:
        """Begin a transaction for a caller's write. A subclass may add conditions to its commit."""
        return self.engine.begin()

    @contextmanager
    def writing(self, agent: Agent, actor: str) -> Iterator[Transaction]:
        turn = queue_of(self.engine, agent).exclusively(self.engine)
        with (
            nullcontext() if holds_connection(self.engine) else turn,
            self.transaction() as connection,
        ):
            transaction = Transaction(connection, agent, actor)
            yield transaction
        for callback in transaction.after_commit:
            callback()
