"""Group commit: the writes that a process's threads make at one time share a statement.

An agent's writers prepare their writes in turns, and queue them. Its queued writes are sent as one
batch, in order, and the batches of different agents are sent together. That statement skips an
agent whose lock is taken, so one locked agent delays no other.
"""

import threading
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache, partial
from typing import Any
from weakref import WeakKeyDictionary, WeakValueDictionary

import sqlalchemy as sa

from minutebook.events.agents import Agent
from minutebook.events.append import Append, append, append_if_free
from minutebook.events.preparing import NewEvent
from minutebook.events.storage.statements import Clause, autocommitting, reserved
from minutebook.projections.folding import fold, writes
from minutebook.projections.writing.batching import Batch, Batcher
from minutebook.projections.writing.pending import PendingRecord
from minutebook.projections.writing.tail import Tail

_KEPT_QUEUES = 64


@dataclass(slots=True, eq=False)
class QueuedWrite:
    """What one writer appends. All of it commits, or none."""

    events: list[NewEvent] = field(default_factory=list)
    records: list[PendingRecord[Any]] = field(default_factory=list)
    folds: list[fold.Write] = field(default_factory=list)
    clauses: list[Clause] = field(default_factory=list)
    tail: Tail | None = None
    """What it depends on. A write that depends on no read cannot conflict with another."""
    cached: dict[Hashable, Any] = field(default_factory=dict)
    """The entries of the tail's `cached` that become true with this write."""
    committed: bool = False


class WriteQueue:
    def __init__(self, agent: Agent, appends: Batcher[Append]) -> None:
        self.agent = agent
        self.turn = threading.RLock()
        """Held by the one thread that is preparing a write, or that has the agent's lock."""
        self.tail: Tail | None = None
        self._writes: Batcher[QueuedWrite] = Batcher()
        self._appends = appends

    def add(self, write: QueuedWrite) -> Batch[QueuedWrite]:
        """Queue a write. The caller must have the turn, and must then `commit` without it."""
        try:
            if (tail := self.tail) and write.tail in (None, tail):
                tail.add_queued(write.events)
                tail.cached |= write.cached
            return self._writes.add(write)
        except BaseException:  # The tail must not describe a write that was never queued.
            self.tail = None
            raise

    def commit(self, engine: sa.Engine, batch: Batch[QueuedWrite], write: QueuedWrite) -> bool:
        """Wait for a queued write to commit. Return False if its tail was stale."""
        try:
            self._writes.wait(batch, partial(self._send, engine))
        except BaseException:
            self.tail = None
            self._writes.withdraw(write)
            raise
        if batch.error and not write.committed:
            raise batch.error
        return write.committed

    def is_idle(self) -> bool:
        return self._writes.last() is None

    def drain(self, engine: sa.Engine) -> None:
        """Return when every queued write has been sent. The caller must have the turn."""
        if batch := self._writes.last():
            self._writes.wait(batch, partial(self._send, engine))

    @contextmanager
    def exclusively(self, engine: sa.Engine) -> Iterator[None]:
        """Keep the process's other writers waiting, so that none conflicts with a transaction."""
        with self.turn:
            self.drain(engine)
            self.tail = None
            yield

    def _send(self, engine: sa.Engine, batch: list[QueuedWrite]) -> None:
        tail, stored = self.tail, False
        try:
            stored = self._share(engine, [w for w in batch if w.tail in (None, tail)], tail)
        finally:
            if not stored:
                self.tail = None
        # Another process has written, or has the lock. What depends on no read waits for it.
        if not stored and (independent := [write for write in batch if write.tail is None]):
            merged = self._merged(independent, None)
            with autocommitting(engine) as connection:
                append(connection, merged)
                _settle(independent, merged)

    def _share(self, engine: sa.Engine, batch: list[QueuedWrite], tail: Tail | None) -> bool:
        """Send writes along with those of other agents. Return whether they were stored."""
        if not batch:
            return True
        merged = self._merged(batch, tail)
        shared = self._appends.add(merged)
        try:
            self._appends.wait(shared, partial(_send_appends, engine))
        except BaseException:
            self._appends.withdraw(merged)
            raise
        if shared.error:
            raise shared.error
        if not merged.appended:
            return False
        if tail:
            tail.add_committed(self.agent, merged.events, merged.appended)
        _settle(batch, merged)
        return True

    def _merged(self, batch: list[QueuedWrite], tail: Tail | None) -> Append:
        events = [event for write in batch for event in write.events]
        clauses = [clause for write in batch for clause in write.clauses]
        clauses += writes.clauses(one for write in batch for one in write.folds)
        return Append(self.agent, events, clauses, tail.stamp if tail else None)


class _Queues:
    """One pool's queues. Those of the agents last written to are kept, with their tails."""

    def __init__(self) -> None:
        self._appends: Batcher[Append] = Batcher()
        self._in_use: WeakValueDictionary[Agent, WriteQueue] = WeakValueDictionary()
        self._lock = threading.Lock()
        self.find = lru_cache(_KEPT_QUEUES)(self._find)

    def _find(self, agent: Agent) -> WriteQueue:
        with self._lock:
            return self._in_use.setdefault(agent, WriteQueue(agent, self._appends))


_queues: WeakKeyDictionary[sa.Pool, _Queues] = WeakKeyDictionary()


def queue_of(engine: sa.Engine, agent: Agent) -> WriteQueue:
    """Return an agent's queue. A forked process has a new pool, and so has new queues."""
    return (_queues.get(engine.pool) or _queues.setdefault(engine.pool, _Queues())).find(agent)


def _send_appends(engine: sa.Engine, appends: list[Append]) -> None:
    with reserved(engine) as connection:
        append_if_free(connection, appends)


def _settle(batch: list[QueuedWrite], merged: Append) -> None:
    assert merged.appended is not None
    position, time = merged.appended.head.size - len(merged.events), merged.appended.time
    for write in batch:
        for record in write.records:
            record.settle(position := position + 1, time)
        write.committed = True
