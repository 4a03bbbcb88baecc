"""Tells other attempts which of a handler's decisions have an effect that is still running."""

import os
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from minutebook.daemon.client.backend import Backend
from minutebook.daemon.service.decisions import heartbeats


class Heartbeat:
    """One thread sends one request a second, however many effects are running."""

    def __init__(self, backend: Backend, agent: str) -> None:
        self._backend, self._agent = backend, agent
        self._running: Counter[str] = Counter()
        self._beating_in: int | None = None
        """The process that has the thread. A forked child has neither it nor the effects."""
        self._lock = threading.Lock()

    @contextmanager
    def during(self, decision: str) -> Iterator[None]:
        with self._lock:
            if self._beating_in != os.getpid():
                self._beating_in, self._running = os.getpid(), Counter()
                threading.Thread(target=self._beat, name="minutebook-beat", daemon=True).start()
            self._running[decision] += 1
        try:
            yield
        finally:
            with self._lock:
                self._running[decision] -= 1

    def _beat(self) -> None:
        while True:
            time.sleep(heartbeats.INTERVAL.total_seconds())
            with self._lock:
                self._running = +self._running
                if not (decisions := list(self._running)):
                    self._beating_in = None
                    return
            with suppress(Exception):  # If this thread died, no later effect would start another.
                self._backend.call(heartbeats.beat, self._agent, decisions)
