"""Keeps concurrent calls in their recorded order.

Each call begins at one moment of the record, and ends at another. A call gets its recorded answer
once the handler has passed every moment before that end.
"""

import heapq
import itertools
import threading
from collections.abc import Iterable
from concurrent.futures import Future

from minutebook.events.types.handling import Timing

NEVER = 2**63
"""A moment that never comes."""


class CallOrder:
    def __init__(self, timings: Iterable[Timing]) -> None:
        timings = [timing for timing in timings if not timing.aside]
        moments = {moment for t in timings for moment in (t.began, t.ended) if moment is not None}
        self.last = max(moments, default=0)
        self.concurrent = any(timing.concurrent for timing in timings)
        self._ahead = sorted(moments, reverse=True) if self.concurrent else []
        self._passed: set[int] = set()
        self._waiting: list[tuple[int, int, Future[None]]] = []
        self._arrivals = itertools.count()
        self._horizon = NEVER - 1
        self._lock = threading.Lock()

    def reached(self, moment: int) -> Future[None]:
        """Return a future that is done once every earlier moment has been passed."""
        turn: Future[None] = Future()
        with self._lock:
            heapq.heappush(self._waiting, (moment, next(self._arrivals), turn))
            self._release()
        return turn

    def passed(self, moment: int | None) -> None:
        if moment is not None and self._ahead:
            with self._lock:
                self._passed.add(moment)
                self._release()

    def abandon(self) -> None:
        """Stop enforcing the order, and release every call that waits for its turn."""
        with self._lock:
            self._ahead.clear()
            self._release()

    def stop(self) -> None:
        """Do as `abandon` does, and also release the calls that wait for `NEVER`."""
        self._horizon = NEVER
        self.abandon()

    def _release(self) -> None:
        while self._ahead and self._ahead[-1] in self._passed:
            self._ahead.pop()
        now = self._ahead[-1] if self._ahead else self._horizon
        while self._waiting and self._waiting[0][0] <= now:
            heapq.heappop(self._waiting)[2].set_result(None)
