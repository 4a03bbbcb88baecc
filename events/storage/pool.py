"""A process's pool of connections to Postgres. Callers queue when all are in use.

Each agent also has limits of its own, so one that is locked or busy cannot take them all.
A thread that holds a connection never queues for another, since that could deadlock.
"""

import random
import re
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from typing import Any
from weakref import WeakValueDictionary

import psycopg
import sqlalchemy as sa

MAX_CONNECTIONS = 24
KEPT_CONNECTIONS = 5
"""How many connections stay open while they are not in use."""
MAX_READERS = 12
"""How many connections one agent's readers may use at once. Its writers take turns."""

_FULL = re.compile(r"too many (clients|connections)|connection slots are reserved")
_FULL_SECONDS = 60.0
"""How long to wait for a server whose connections are all taken."""


class QueuingPool(sa.QueuePool):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        options.update(pool_size=KEPT_CONNECTIONS, max_overflow=-1, use_lifo=True)
        super().__init__(*arguments, **options)
        self._slots = threading.Semaphore(MAX_CONNECTIONS)
        self._shares: WeakValueDictionary[int, threading.Semaphore]
        self._shares = WeakValueDictionary()
        self._held: Counter[int] = Counter()
        """How many connections each thread has."""
        self._counting = threading.RLock()
        self.reserved: sa.Connection | None = None
        """The idle connection of `statements.reserved`. It counts against no limit."""
        self.latest: tuple[Any, dict[str, Any]] | None = None
        """The driver's connection that was last checked out, and its `info`."""

    def dispose(self) -> None:
        if reserved := self.reserved:
            self.reserved = None
            discard(reserved)
        super().dispose()

    def connect(self) -> sa.PoolProxiedConnection:
        thread = threading.get_ident()
        if queues := thread not in self._held:
            self._slots.acquire()
        with self._counting:
            self._held[thread] += 1
        release = partial(self._release, thread, queues)
        try:
            connection = self._connect_when_there_is_room()
        except BaseException:
            release()
            raise
        assert connection.record_info is not None
        connection.record_info["release"] = release
        self.latest = connection.dbapi_connection, connection.info
        return connection

    @contextmanager
    def share(self, agent: int) -> Iterator[None]:
        """Wait until an agent may take a further connection to read with."""
        if self.is_held():
            yield
            return
        with self._counting:
            share = self._shares.setdefault(agent, threading.Semaphore(MAX_READERS))
        with share:
            yield

    def is_held(self) -> bool:
        """Whether this thread has a connection."""
        return threading.get_ident() in self._held

    def _connect_when_there_is_room(self) -> sa.PoolProxiedConnection:
        """Connect, and retry for a while if the server has no free connection."""
        deadline = time.monotonic() + _FULL_SECONDS
        while True:
            try:
                return super().connect()
            except psycopg.OperationalError as error:
                if not _FULL.search(str(error)) or time.monotonic() > deadline:
                    raise
            time.sleep(random.uniform(0.05, 0.5))

    def _release(self, thread: int, queued: bool) -> None:
        with self._counting:
            self._held[thread] -= 1
            if not self._held[thread]:
                del self._held[thread]
        if queued:
            self._slots.release()


@sa.event.listens_for(QueuingPool, "checkin")
def _on_checkin(_: object, entry: sa.pool.ConnectionPoolEntry) -> None:
    free_slot(entry.record_info)


def free_slot(record_info: dict[str, Any] | None) -> None:
    """Stop counting a connection against the pool's limit, and as its thread's."""
    if record_info and (release := record_info.pop("release", None)):
        release()


def discard(connection: sa.Connection) -> None:
    """Close a connection, so that the pool does not hand it out again."""
    connection.invalidate()
    connection.close()


def share(engine: sa.Engine, agent: int) -> AbstractContextManager[None]:
    """Call `QueuingPool.share`, or do nothing if the engine has no pool."""
    pool = engine.pool
    return pool.share(agent) if isinstance(pool, QueuingPool) else nullcontext()


def holds_connection(engine: sa.Engine) -> bool:
    """Whether this thread has a connection, and so must not wait for a thread that needs one."""
    return isinstance(engine.pool, QueuingPool) and engine.pool.is_held()
