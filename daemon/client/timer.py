"""Runs functions in the background after a delay. Setting and cancelling one starts no thread."""

import os
import threading
import time
from collections.abc import Callable
from contextvars import Context, copy_context


class Timer:
    """One thread waits for all the functions, and ends when none is left."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._reset()
        os.register_at_fork(after_in_child=self._reset)

    def _reset(self) -> None:
        self._waiting: dict[Callable[[], None], tuple[float, Context]] = {}
        """Each function's time and context, soonest first."""
        self._running = False
        self._lock = threading.Lock()

    def set(self, function: Callable[[], None]) -> None:
        with self._lock:
            self._waiting.setdefault(function, (time.monotonic() + self._seconds, copy_context()))
            if not self._running:
                threading.Thread(target=self._run, name="minutebook-timer", daemon=True).start()
                self._running = True

    def cancel(self, function: Callable[[], None]) -> None:
        with self._lock:
            self._waiting.pop(function, None)

    def _run(self) -> None:
        while True:
            with self._lock:
                if not self._waiting:
                    self._running = False
                    return
                function, (due, context) = next(iter(self._waiting.items()))
                if (left := due - time.monotonic()) <= 0:
                    del self._waiting[function]
            if left > 0:
                time.sleep(left)
            else:
                threading.Thread(target=context.run, args=[function], daemon=True).start()
