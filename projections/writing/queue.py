"""Group commit: the writes that a process's threads make to one agent share a statement.

Writers prepare their writes in turns, and queue them. Whoever finds no commit under way sends all
that are queued, in order. The rest wait, and none returns before its write has committed.
"""

import threading
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, Literal
from weakref import WeakKeyDictionary, WeakValueDictionary

import sqlalchemy as sa

from minutebook.events.agents import Agent
from minutebook.events.append import NewEvent, append
from minutebook.events.encoding import Json, encode
from minutebook.events.errors import DatabaseError
from minutebook.events.storage.statements import Clause, autocommitting, was_rolled_back
from minutebook.projections.folding import fold, writes
from minutebook.projections.writing.pending import PendingRecord
from minutebook.projections.writing.tail import Tail

_KEPT_QUEUES = 64


@dataclass(slots=True, eq=False)
class Write:
    """What one writer appends. All of it commits, or none."""

    events: list[NewEvent] = field(default_factory=list)
    records: list[PendingRecord[Any]] = field(default_factory=list)
    folds: list[fold.Write] = field(default_factory=list)
    rows: list[tuple[str, Json]] = field(default_factory=list)
    """The arguments of each call of `Writer.also`."""
    tail: Tail | None = None
    """What it depends on. A write that depends on no read cannot conflict with another."""
    outcome: Literal["committed", "conflict", "refused"] | Exception | None = None
    """It is "refused" if the database refused the statement, for this write or for another."""


class WriteQueue:
    def __init__(self, agent: Agent) -> None:
        self.agent = agent
        self.turn = threading.RLock()
        """Held by the one thread that is preparing a write, or that has the agent's lock."""
        self.tail: Tail | None = None
        self._queued: list[Write] = []
        self._sending = False
        self._changed = threading.Condition(threading.Lock())

    def add(self, write: Write) -> None:
        """Queue a write. The caller must have the turn."""
        if (tail := self.tail) and write.tail in (None, tail):
            tail.add_queued(write.events)
        with self._changed:
            self._queued.append(write)

    def commit(self, engine: sa.Engine, write: Write) -> None:
        """Return when a queued write has its outcome."""
        try:
            self._send_until(engine, lambda: write.outcome is not None)
        except BaseException:  # An interrupted writer leaves nothing for a later one to send.
            with self._changed:
                self._queued = [other for other in self._queued if other is not write]
                self.tail = None
            raise

    def drain(self, engine: sa.Engine) -> None:
        """Return when every queued write has its outcome. The caller must have the turn."""
        self._send_until(engine, self.is_idle)

    def is_idle(self) -> bool:
        return not (self._queued or self._sending)

    @contextmanager
    def exclusively(self, engine: sa.Engine) -> Iterator[None]:
        """Keep the process's other writers waiting, so that none conflicts with a transaction."""
        with self.turn:
            self.drain(engine)
            self.tail = None
            yield

    def _send_until(self, engine: sa.Engine, done: Callable[[], bool]) -> None:
        while True:
            with self._changed:
                while self._sending and not done():
                    self._changed.wait()
                if done():
                    return
                self._sending = True  # First, since `is_idle` takes no lock.
                batch, self._queued = self._queued, []
            try:
                self._send(engine, batch)
            except Exception as error:  # noqa: BLE001  Each writer raises it.
                alone = len(batch) == 1
                self._fail(batch, "refused" if was_rolled_back(error) and not alone else error)
            except BaseException:
                lost = DatabaseError("A shared commit was interrupted, and may have been stored.")
                self._fail(batch, lost)
                raise
            finally:
                with self._changed:
                    self._sending = False
                    self._changed.notify_all()

    def _send(self, engine: sa.Engine, batch: list[Write]) -> None:
        tail = self.tail
        with autocommitting(engine) as connection:
            if tail is None or not self._append(connection, _valid(batch, tail), tail):
                self.tail = None
                self._append(connection, _valid(batch, None), None)

    def _append(self, connection: sa.Connection, batch: list[Write], tail: Tail | None) -> bool:
        """Commit writes in one statement. Return False if `tail` turns out to be stale."""
        if not (events := [event for write in batch for event in write.events]):
            return True
        stamp = tail.stamp if tail else None
        if not (appended := append(connection, self.agent, events, _clauses(batch), stamp)):
            return False
        if tail:
            tail.add_committed(self.agent, events, appended)
        records = (record for write in batch for record in write.records)
        for position, record in enumerate(records, appended.head.size - len(events) + 1):
            record.settle(position, appended.time)
        for write in batch:
            write.outcome = "committed"
        return True

    def _fail(self, batch: list[Write], outcome: Literal["refused"] | Exception) -> None:
        self.tail = None
        for write in batch:
            write.outcome = write.outcome or outcome


class _Queues:
    """One pool's queues. Those of the agents last written to are kept, with their tails."""

    def __init__(self) -> None:
        self._in_use: WeakValueDictionary[Agent, WriteQueue] = WeakValueDictionary()
        self._lock = threading.Lock()
        self.find = lru_cache(_KEPT_QUEUES)(self._find)

    def _find(self, agent: Agent) -> WriteQueue:
        with self._lock:
            return self._in_use.setdefault(agent, WriteQueue(agent))


_queues: WeakKeyDictionary[sa.Pool, _Queues] = WeakKeyDictionary()


def queue_of(engine: sa.Engine, agent: Agent) -> WriteQueue:
    """Return an agent's queue. A forked process has a new pool, and so has new queues."""
    return (_queues.get(engine.pool) or _queues.setdefault(engine.pool, _Queues())).find(agent)


def _valid(batch: list[Write], tail: Tail | None) -> list[Write]:
    """Return the writes that depend on `tail` or on nothing. The others are in conflict."""
    for write in batch:
        if write.tail not in (None, tail):
            write.outcome = "conflict"
    return [write for write in batch if write.outcome is None]


def _clauses(batch: list[Write]) -> list[Clause]:
    rows = defaultdict(list)
    for write in batch:
        for text, row in write.rows:
            rows[text].append(row)
    clauses = [Clause(text, {"rows": encode(listed).decode()}) for text, listed in rows.items()]
    clauses += writes.clauses(one for write in batch for one in write.folds)
    return sorted(clauses, key=lambda clause: clause.text)  # So that few statements are prepared.
