"""The event loop of reruns. Its clock skips ahead whenever every task is waiting for a timer.

So a time-out or a back-off costs no time, and fires at the same point on a slow machine as on a
fast one. While a further thread is alive the loop really waits, since that thread may be at work.
"""

import asyncio
import selectors
import threading
import time

_TICK_SECONDS = 1e-5
"""How far the clock advances in a busy round of the loop, however long that really takes."""


class _SkippingSelector(selectors.DefaultSelector):
    def __init__(self) -> None:
        super().__init__()
        self.now = time.monotonic()

    def select(self, timeout: float | None = None) -> list[tuple[selectors.SelectorKey, int]]:
        if timeout is not None and threading.active_count() == 1:
            ready = super().select(0)
            self.now += _TICK_SECONDS if ready or not timeout else timeout
            return ready
        started = time.monotonic()
        ready = super().select(timeout)
        self.now += time.monotonic() - started
        return ready


class SkippingLoop(asyncio.SelectorEventLoop):
    def __init__(self) -> None:
        self._clock = _SkippingSelector()
        super().__init__(self._clock)

    def time(self) -> float:
        return self._clock.now
