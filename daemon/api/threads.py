"""Limits the threads that each agent's requests use, so that a stalled agent blocks no other."""

from collections.abc import Callable
from typing import TypeVar
from weakref import WeakValueDictionary

from anyio import CapacityLimiter, to_thread

from minutebook.daemon.api.operation import Operation

R = TypeVar("R")

MAX_SLOW = 16
"""How many slow operations run at once, over all agents."""
THREADS = {"reading": 12, "writing": 4, "slow": 8}
"""The limits for one agent. Further requests wait, and use no thread meanwhile."""


class ThreadLimits:
    def __init__(self) -> None:
        self._slow = CapacityLimiter(MAX_SLOW)
        self._limiters: WeakValueDictionary[tuple[str, str], CapacityLimiter] = (
            WeakValueDictionary()
        )

    async def run(self, agent: str, operation: Operation, work: Callable[[], R]) -> R:
        use = "slow" if operation.slow else "writing" if operation.writes else "reading"
        limiter = self._limiters.setdefault((agent, use), CapacityLimiter(THREADS[use]))
        if not operation.slow:
            return await to_thread.run_sync(work, abandon_on_cancel=True, limiter=limiter)
        async with limiter:
            return await to_thread.run_sync(work, abandon_on_cancel=True, limiter=self._slow)
