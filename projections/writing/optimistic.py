"""Writing with no lock. The write commits only if all that it read is still true."""

from collections.abc import Callable, Collection, Hashable
from contextlib import ExitStack
from functools import cached_property
from typing import TypeVar

import sqlalchemy as sa

from minutebook.events import subjects
from minutebook.events.encoding import Json
from minutebook.events.log import Head, Log, union_of_tokens
from minutebook.events.preparing import prepare
from minutebook.events.records import Record, facts_of
from minutebook.events.storage.parts import find_stored
from minutebook.events.storage.statements import Clause, autocommitting, was_refused
from minutebook.events.types import Event
from minutebook.projections.folding.fold import fold
from minutebook.projections.folding.writes import in_any_order, look_up_rows
from minutebook.projections.memory import Memory
from minutebook.projections.writing.pending import NeedsLockError, PendingRecord
from minutebook.projections.writing.queue import QueuedWrite, WriteQueue
from minutebook.projections.writing.tail import Tail

E = TypeVar("E", bound=Event)
R = TypeVar("R")


class StaleError(Exception):
    """A write stored nothing, since the tail that it used was out of date. It may try again."""


class OptimisticWriter(Memory):
    """Reads, and then appends any number of events, which commit together when the work returns.

    `version`, `event_group`, `cached` and positions come from the process's `Tail` if they can,
    with no round trip. Any other read waits for the queued writes, and so shares fewer commits.
    """

    def __init__(self, engine: sa.Engine, queue: WriteQueue, actor: str) -> None:
        self.agent, self.actor = queue.agent, actor
        self._engine, self._queue, self._write = engine, queue, QueuedWrite()
        self._size = 0
        """The log's size before this write, once it has a tail."""
        self._checked = False
        """Whether the tail was compared with the database's head as this write began."""
        self._parts: set[bytes] = set()
        self._direct: Log | None = None
        self._closing: ExitStack | None = None

    def run(self, work: Callable[["OptimisticWriter"], R]) -> R:
        """Run `work` and commit it. After `StaleError` or `NeedsLockError`, nothing is stored."""
        queue, write = self._queue, self._write
        with queue.turn:
            if queue.tail and queue.tail.is_full():
                queue.drain(self._engine)
                queue.tail = None
            try:
                result = self._prepare(work)
            finally:
                self._disconnect()
            if not write.events:
                return result
            batch = queue.add(write)
        try:
            committed = queue.commit(self._engine, batch, write)
        except Exception as error:
            if was_refused(error):  # The fault may be another writer's. Each tries alone.
                raise NeedsLockError from error
            raise
        if not committed:
            raise NeedsLockError if self._checked else StaleError
        return result

    def append(
        self,
        event: E,
        *,
        cause: int | None = None,
        subject: str | None = None,
        conversation: str | None = None,
    ) -> Record[E]:
        """Add an event to the write.

        The record's `position` can be used at once. Read its `time` only after the work has
        returned: to ask sooner makes the work run again under the lock, as a further read does.
        """
        write, place = self._write, len(self._write.events) + 1
        tokens = self._subjects_of(event.sources) if event.sources else set()
        for name in subjects.named(subject if event.body_fields else None, conversation):
            tokens.add(self._token(name))
        new = prepare(event, self.actor, cause, tokens, self._stored_parts)
        record = PendingRecord.of(event, new, lambda: self._position(place))
        if folds := list(fold(record)):
            if not in_any_order(folds):
                raise NeedsLockError
            if look_up_rows(folds):
                self._tail()
        self._parts.update(part.hash for part in new.parts)
        write.events.append(new)
        write.records.append(record)
        write.folds += folds
        return record

    def also(self, text: str, row: Json) -> None:
        """Write a row of another table in the statement that appends the events.

        `text` is the SQL of a `Clause`. It must only insert, and may be given several rows at once.
        """
        self._write.clauses.append(Clause(text, [row]))

    def cached(self, key: Hashable, read: Callable[[Memory], R]) -> R:
        """Return `read`'s result, and keep it for this process's later writes.

        It must hold no body's text. Any optimistic write that changes it must `assume` the change.
        """
        cached = self._write.cached if key in self._write.cached else self._tail().cached
        if key not in cached:
            cached[key] = read(Memory(self._connect()))
        result: R = cached[key]
        return result

    def assume(self, key: Hashable, value: object) -> None:
        """Give `cached` the result that it will have after this write."""
        self._tail()
        self._write.cached[key] = value

    def version(self) -> int:
        return self.cached("version", Memory.version)

    def event_group(self, position: int, *, end_only: bool = False) -> list[Record[Event]]:
        tail = self._write.tail or self._queue.tail
        if not self._write.events and tail and (known := tail.group(position, end_only=end_only)):
            self._depend_on(tail)
            return facts_of(known)
        log = self._up_to_date()
        head, envelopes, tokens = log.event_group(position, end_only=end_only)
        tail = self._write.tail or self._check(head)
        tail.subjects |= tokens
        tail.add_group(position, envelopes, end_only=end_only)
        return facts_of(envelopes)

    @cached_property
    def log(self) -> Log:  # type: ignore[override]
        return _WritersLog(self)

    @property
    def connection(self) -> sa.Connection:  # type: ignore[override]
        """Every other read goes through here, so the head is read before it."""
        log = self._up_to_date()
        if self._write.tail is None:
            self._check(log.head())
        return log.connection

    def _prepare(self, work: Callable[["OptimisticWriter"], R]) -> R:
        """Run `work`. If no commit will check what it took from the tail, check that here."""
        try:
            result = work(self)
        except NeedsLockError:
            raise
        except Exception:
            self._confirm()
            raise
        if not self._write.events:
            if self._write.clauses:
                raise NeedsLockError
            self._confirm()
        elif (tail := self._write.tail) and tail.size != self._size:
            raise NeedsLockError  # The work itself made another write.
        return result

    def _confirm(self) -> None:
        if (tail := self._write.tail) and not self._checked:
            head = self._drain().head()
            if tail is not self._queue.tail or head.stamp != tail.stamp:
                self._queue.tail = None
                raise StaleError

    def _position(self, place: int) -> int:
        self._tail()
        return self._size + place

    def _subjects_of(self, sources: Collection[int]) -> set[bytes]:
        known = self._tail().subjects
        events, size = self._write.events, self._size
        own = {p: events[p - size - 1].tokens for p in sources if 0 < p - size <= len(events)}
        if unread := [source for source in sources if source not in known and source not in own]:
            known |= self._connect().tokens_on(unread)
        return union_of_tokens({p: own[p] if p in own else known.get(p, ()) for p in sources})

    def _stored_parts(self, hashes: list[bytes]) -> set[bytes]:
        """Return those of some parts that are stored, or that this write already brings."""
        self._tail()
        unseen = [one for one in hashes if one not in self._parts]
        stored = self._parts.intersection(hashes)
        if unseen:
            stored |= find_stored(self._connect().connection, self.agent.id, unseen)
        return stored

    def _token(self, name: str) -> bytes:
        """Return the token for a subject. A new subject is stored along with the events."""
        key, family = ("token", subjects.check(name)), self.agent.family
        token: bytes | None = self._write.cached.get(key) or self._tail().cached.get(key)
        if token is None:
            token = next(iter(subjects.tokens(self._connect().connection, family, name)), None)
        if token is None:
            token, row = subjects.new(family, name)
            self.also(subjects.ADD, row)
        self._write.cached[key] = token
        return token

    def _tail(self) -> Tail:
        """Return the tail, and make the write depend on it."""
        if tail := self._write.tail or self._queue.tail:
            return self._depend_on(tail)
        return self._check(self._drain().head())

    def _check(self, head: Head) -> Tail:
        """Depend on the tail that ends at a head which was just read, with no write queued."""
        tail = self._queue.tail
        if tail is None or (tail.size, tail.stamp) != head:
            tail = self._queue.tail = Tail(head.stamp, head.size)
        self._checked = True
        return self._depend_on(tail)

    def _depend_on(self, tail: Tail) -> Tail:
        if self._write.tail is None:
            self._write.tail, self._size = tail, tail.size
        return tail

    def _up_to_date(self) -> Log:
        """Return the log, with every earlier write in it. This one's own events cannot be."""
        if self._write.events or self._write.clauses:
            raise NeedsLockError
        return self._drain()

    def _drain(self) -> Log:
        if not self._queue.is_idle():
            self._disconnect()  # The commit may be waiting for this very connection.
            self._queue.drain(self._engine)
        return self._connect()

    def _connect(self) -> Log:
        if self._direct is None:
            self._closing = ExitStack()
            connection = self._closing.enter_context(autocommitting(self._engine))
            self._direct = Log(connection, self.agent)
        return self._direct

    def _disconnect(self) -> None:
        if closing := self._closing:
            self._direct = self._closing = None
            closing.close()


class _WritersLog(Log):
    """A log that asks its writer for a connection only when it reads."""

    def __init__(self, writer: OptimisticWriter) -> None:
        self.agent, self._writer = writer.agent, writer

    @property
    def connection(self) -> sa.Connection:  # type: ignore[override]
        return self._writer.connection
