"""Runs functions in the background after a delay. Setting and cancelling one starts no thread."""

import os
import threading
import time
from collections.abc import Callable
from contextvars import Context, copy_context
from functools import partial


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
                self._running = _start(self._run)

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
                _start(partial(context.run, function))


def _start(function: Callable[[], None]) -> bool:
    """Run a function in a thread. Return False if none can start, as when Python is exiting."""
    try:
        threading.Thread(target=function, name="minutebook-timer", daemon=True).start()
    except RuntimeError:
        return False
    return True
