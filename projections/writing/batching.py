"""Threads that each have an item to send, and send them together, with no thread of its own.

One batch is sent at a time. Items that arrive meanwhile form the next, which one of their own
threads then sends. A lone thread sends its item at once.
"""

import threading
from collections.abc import Callable
from typing import Generic, TypeVar

import sqlalchemy as sa

from minutebook.events.errors import DatabaseError, MinutebookError

T = TypeVar("T")


class Batch(Generic[T]):
    def __init__(self) -> None:
        self.items: list[T] = []
        self.sent = False
        self.error: Exception | None = None
        """What sending it raised."""
        self.waiters: threading.Condition | None = None


class Batcher(Generic[T]):
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._open: Batch[T] = Batch()
        self._sending: Batch[T] | None = None

    def add(self, item: T) -> Batch[T]:
        """Add an item to the next batch, and return that. The caller must then `wait`."""
        with self._lock:
            self._open.items.append(item)
            return self._open

    def last(self) -> Batch[T] | None:
        """Return the newest batch that has items and has yet to be sent in full."""
        with self._lock:
            return self._open if self._open.items else self._sending

    def wait(self, batch: Batch[T], send: Callable[[list[T]], None]) -> None:
        """Return when a batch has been sent, by this thread or another.

        A failure to send becomes the batch's `error`. Any other exception, such as a time-out that
        a signal raises, belongs to this thread, and is raised here.
        """
        with self._lock:
            while self._sending and not batch.sent:
                batch.waiters = batch.waiters or threading.Condition(self._lock)
                try:
                    batch.waiters.wait()
                except BaseException:
                    self._wake_next()  # This may be the one thread that was woken to send.
                    raise
            if batch.sent:
                return
            self._sending, self._open = batch, Batch()
        try:
            send(batch.items)
        except (MinutebookError, sa.exc.DBAPIError) as error:
            batch.error = error
        except BaseException:
            batch.error = DatabaseError("A shared commit was interrupted. It may have been stored.")
            raise
        finally:
            with self._lock:
                batch.sent, self._sending = True, None
                if batch.waiters:
                    batch.waiters.notify_all()
                self._wake_next()

    def withdraw(self, item: T) -> None:
        """Take back the item of a thread that was interrupted, unless it is already on its way."""
        with self._lock:
            self._open.items = [other for other in self._open.items if other is not item]

    def _wake_next(self) -> None:
        if self._open.waiters:
            self._open.waiters.notify()
