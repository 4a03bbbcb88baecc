"""The threads that requests run in. Each agent has its own, so a stalled one holds up no other."""

from collections.abc import Callable
from typing import TypeVar
from weakref import WeakValueDictionary

from anyio import CapacityLimiter, to_thread

from minutebook.daemon.api.operation import Operation

R = TypeVar("R")

MOST_SLOW = 16
"""How many slow operations run at once, over all agents."""
THREADS = {"reading": 12, "writing": 4, "slow": 8}
"""For one agent. Further requests wait their turn, and take no thread meanwhile."""


class Lanes:
    def __init__(self) -> None:
        self._slow = CapacityLimiter(MOST_SLOW)
        self._lanes: WeakValueDictionary[tuple[str, str], CapacityLimiter] = WeakValueDictionary()

    async def run(self, agent: str, operation: Operation, work: Callable[[], R]) -> R:
        use = "slow" if operation.slow else "writing" if operation.writes else "reading"
        lane = self._lanes.setdefault((agent, use), CapacityLimiter(THREADS[use]))
        if not operation.slow:
            return await to_thread.run_sync(work, abandon_on_cancel=True, limiter=lane)
        async with lane:
            return await to_thread.run_sync(work, abandon_on_cancel=True, limiter=self._slow)
