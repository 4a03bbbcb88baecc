"""Access to an agent's log and memory: reads, and the transaction that appends and folds."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import cached_property
from typing import TypeAlias, TypeVar

import sqlalchemy as sa

from minutebook.events import agents
from minutebook.events.agents import Agent
from minutebook.events.append import append, append_unlocked
from minutebook.events.errors import NotFoundError
from minutebook.events.log import Head, Log
from minutebook.events.records import Record
from minutebook.events.storage.pool import share
from minutebook.events.storage.statements import autocommitting
from minutebook.events.types import Event
from minutebook.events.types.housekeeping import AgentCreated
from minutebook.projections.folding.fold import FOLDED, fold
from minutebook.projections.folding.writes import apply, clauses
from minutebook.projections.memory import Memory

E = TypeVar("E", bound=Event)
R = TypeVar("R")


class Transaction(Memory):
    """Holds an agent's lock, so that what it reads stays true until it commits. Keep it short."""

    def __init__(self, connection: sa.Connection, agent: Agent, actor: str) -> None:
        super().__init__(Log(connection, agent))
        self.actor = actor
        self.after_commit: list[Callable[[], None]] = []
        self.log.lock()

    def append(
        self,
        event: E,
        *,
        cause: int | None = None,
        subject: str | None = None,
        conversation: str | None = None,
    ) -> Record[E]:
        about = {"subject": subject, "conversation": conversation}
        record = append(self.log, event, actor=self.actor, cause=cause, **about)
        if isinstance(event, FOLDED):
            apply(self.connection, self.agent.id, fold(record.position, event))
        return record


class _NeedsLockError(Exception):
    """An optimistic write stored nothing, and must be run again under the lock."""


class OptimisticWriter(Memory):
    """Reads with no lock, and may then append one event, if nobody has held the lock meanwhile."""

    def __init__(self, log: Log, actor: str) -> None:
        self.agent, self._log, self._actor = log.agent, log, actor
        self._seen: Head | None = None

    # Every read goes through one of the next three, so the head is read before it.
    @cached_property
    def log(self) -> Log:  # type: ignore[override]
        self._head()
        return self._log

    @cached_property
    def connection(self) -> sa.Connection:  # type: ignore[override]
        return self.log.connection

    def event_group(self, position: int, *, end_only: bool = False) -> list[Record[Event]]:
        """Read the head in the same query, which saves a round trip if this is the first read."""
        head, records = self._log.event_group(position, end_only=end_only)
        self._seen = self._seen or head
        return records

    def append(
        self,
        event: E,
        *,
        cause: int | None = None,
        subject: str | None = None,
        conversation: str | None = None,
    ) -> Record[E]:
        """Append and commit an event, or raise `_NeedsLockError` if it needs the lock."""
        writes = fold(self._head().size + 1, event) if isinstance(event, FOLDED) else ()
        extra_writes = list(clauses(writes))
        # Within one statement, several writes would run in no particular order.
        if len(extra_writes) > 1 or conversation is not None:
            raise _NeedsLockError
        record = append_unlocked(
            self._log,
            event,
            actor=self._actor,
            cause=cause,
            subject=subject,
            seen=self._head() if event.sources or subject is not None else self._seen,
            extra_write=extra_writes[0] if extra_writes else None,
        )
        if record is None:
            raise _NeedsLockError
        return record

    def _head(self) -> Head:
        """Return the head from before the first read. An append with no read cannot conflict."""
        self._seen = self._seen or self._log.head()
        return self._seen


Writer: TypeAlias = OptimisticWriter | Transaction


class Store:
    def __init__(self, engine: sa.Engine) -> None:
        self.engine = engine

    def find(self, name: str) -> Agent:
        with self.engine.connect() as connection:
            # An agent never changes. The cache ends with the connection, so a restore is noticed.
            known: dict[str, Agent] = connection.info.setdefault("agents", {})
            if name not in known:
                with connection.begin():
                    known[name] = agents.find(connection, name)
            return known[name]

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
        with share(self.engine, agent.id, "reading"), autocommitting(self.engine) as connection:
            yield Memory(Log(connection, agent))

    @contextmanager
    def snapshot(self, agent: Agent) -> Iterator[Memory]:
        """Read memory in one transaction, so that every query sees the same state."""
        with share(self.engine, agent.id, "reading"), self.engine.connect() as connection:
            connection.execution_options(isolation_level="REPEATABLE READ")
            # It ends in a commit, because a rollback makes the driver drop its prepared statements.
            with connection.begin():
                yield Memory(Log(connection, agent))

    def write_optimistically(self, agent: Agent, actor: str, work: Callable[[Writer], R]) -> R:
        """Run `work`, which reads and appends at most one event, without taking the lock.

        That saves round trips. If another writer commits meanwhile, `work` reruns under the lock.
        """
        with (
            share(self.engine, agent.id, "writing"),
            suppress(_NeedsLockError),
            autocommitting(self.engine) as connection,
        ):
            return work(OptimisticWriter(Log(connection, agent), actor))
        with self.writing(agent, actor) as tx:
            return work(tx)

    def transaction(self) -> AbstractContextManager[sa.Connection]:
        """Begin a transaction for a caller's write. A subclass may add conditions to its commit."""
        return self.engine.begin()

    @contextmanager
    def writing(self, agent: Agent, actor: str) -> Iterator[Transaction]:
        with share(self.engine, agent.id, "writing"), self.transaction() as connection:
            transaction = Transaction(connection, agent, actor)
            yield transaction
        for callback in transaction.after_commit:
            callback()
