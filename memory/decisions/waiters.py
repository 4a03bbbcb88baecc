"""How a call waits: by blocking its thread, or by awaiting.

A tape's logic is written once, as coroutines that do all their waiting through a `Waiter`. With a
`BlockingWaiter` such a coroutine never suspends, so `run_now` can run it with no event loop.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable, Coroutine
from concurrent import futures
from typing import Any, TypeAlias, TypeVar

from minutebook.memory.decisions import threads

R = TypeVar("R")


class BlockingWaiter:
    async def call(self, function: Callable[[], R]) -> R:
        return function()

    write = call

    async def result(self, awaitable: Awaitable[R]) -> R:
        return threads.wait_for(awaitable)

    async def sleep(self, seconds: float) -> None:
        time.sleep(seconds)

    async def settle(self) -> None:
        time.sleep(0.001)

    async def until(self, done: futures.Future[None], seconds: float) -> bool:
        return bool(futures.wait([done], seconds).done)


class AsyncWaiter:
    def __init__(self) -> None:
        self._writing = asyncio.Lock()

    async def call(self, function: Callable[[], R]) -> R:
        """Call a tool or a model that blocks."""
        return await threads.in_thread("calls", function)

    async def write(self, function: Callable[[], R]) -> R:
        """Call a function that writes the record. Writes come back in the order that they ran."""
        async with self._writing:
            return await threads.in_thread("journal", function)

    async def result(self, awaitable: Awaitable[R]) -> R:
        return await awaitable

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)

    async def settle(self) -> None:
        """Let the other threads or tasks run until they wait again."""
        await asyncio.sleep(1e-6)

    async def until(self, done: futures.Future[None], seconds: float) -> bool:
        """Wait for a future. Return whether it was done in time."""
        if not done.done():
            await asyncio.wait([asyncio.wrap_future(done)], timeout=seconds)
        return done.done()


Waiter: TypeAlias = BlockingWaiter | AsyncWaiter


def run_now(coroutine: Coroutine[Any, Any, R]) -> R:
    """Run a coroutine that waits only through a `BlockingWaiter`."""
    try:
        coroutine.send(None)
    except StopIteration as stop:
        result: R = stop.value
        return result
    raise AssertionError("a blocking call suspended")
