"""A process that is restarted whenever it ends, as systemd would."""

import threading
import time
from contextlib import contextmanager, suppress
from signal import SIGCONT, SIGKILL, SIGSTOP, SIGTERM

import psutil

from minutebook.ops.embedded.processes import is_alive, wait_until

_WATCH_SECONDS = 0.4
_BACKOFF_SECONDS = 1.5
"""Between two starts. Without it, a run would start again and again while Postgres is down."""


class Service:
    def __init__(self, start):
        """`start` takes the number of earlier starts, and returns the new process."""
        self._start, self.starts = start, 0
        self._process, self._holds = None, 0
        self._lock, self._ended = threading.RLock(), threading.Event()
        self._revive()
        threading.Thread(target=self._watch, daemon=True).start()

    @property
    def alive(self):
        return self._process is not None and is_alive(self._process)

    def children(self, *, recursive=False):
        with suppress(psutil.NoSuchProcess):
            return self._process.children(recursive) if self._process else []
        return []

    @contextmanager
    def killed(self):
        """Kill it and its children at one instant. It stays down until the block ends."""
        with self._lock:
            self._holds += 1
            family = self._suspend()
            send(SIGKILL, family)
            assert wait_until(lambda: not any(map(is_alive, family)), 30)
        try:
            yield
        finally:
            with self._lock:
                self._holds -= 1

    @contextmanager
    def frozen(self):
        family = self._suspend()
        try:
            yield
        finally:
            send(SIGCONT, family)

    def signal(self, number):
        """Send it a signal, if one is given, and restart it no more."""
        with self._lock:
            self._ended.set()
        if number and self._process:
            send(number, [self._process])

    def stop(self, number=SIGTERM, patience=30):
        """Return whether it ended without being killed."""
        self.signal(number)
        ended = wait_until(lambda: not self.alive, patience)
        with self.killed():
            return ended

    def _suspend(self):
        main = [self._process] if self._process else []
        send(SIGSTOP, main)  # First, or it might start more children.
        children = self.children(recursive=True)
        send(SIGSTOP, children)
        return [*main, *children]

    def _watch(self):
        while not self._ended.wait(_WATCH_SECONDS):
            if time.monotonic() > self._started + _BACKOFF_SECONDS:
                self._revive()

    def _revive(self):
        with self._lock:
            if not (self._holds or self._ended.is_set() or self.alive):
                self._process = self._start(self.starts)
                self._started, self.starts = time.monotonic(), self.starts + 1


def send(number, processes):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.send_signal(number)
