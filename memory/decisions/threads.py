"""Bridges blocking and async code, so that one recorder and one client serve both."""

import asyncio
import contextvars
import os
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache, partial, wraps
from typing import Any, Concatenate, Literal, ParamSpec, Protocol, TypeAlias, TypeVar

P = ParamSpec("P")
R = TypeVar("R")

Pool: TypeAlias = Literal["calls", "client", "journal"]
"""The thread pools: for tools and model calls, an agent's methods, and writing the record.

A thread of one pool may wait for those of the later ones, and never for its own. So however many
calls are under way, some can finish.
"""

_THREADS: dict[Pool, int] = {"calls": 256, "client": 256, "journal": 4096}
"""A decision uses one thread of the journal's at a time. Those of a stalled agent keep theirs."""


@cache
def executor(pool: Pool) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(_THREADS[pool], f"minutebook-{pool}")


os.register_at_fork(after_in_child=executor.cache_clear)  # A child has none of the threads.


async def in_thread(pool: Pool, function: Callable[[], R]) -> R:
    context = contextvars.copy_context()
    return await asyncio.get_running_loop().run_in_executor(executor(pool), context.run, function)


@contextmanager
def bound(variable: contextvars.ContextVar[R], value: R) -> Iterator[None]:
    """Give a context variable a value for the length of a block."""
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)


class Blocking(Protocol):
    @property
    def blocking(self) -> Any: ...


def awaitable(
    method: Callable[Concatenate[Any, P], R],
) -> Callable[Concatenate[Blocking, P], Awaitable[R]]:
    """Return a blocking method's async form, for a class that wraps the blocking object."""

    @wraps(method)
    async def wrapper(self: Blocking, /, *args: P.args, **kwargs: P.kwargs) -> R:
        return await in_thread("client", partial(method, self.blocking, *args, **kwargs))

    return wrapper


def wait_for(result: Awaitable[R]) -> R:
    """Block until `result` is ready. It gets a loop and a thread of its own."""

    async def awaited() -> R:
        return await result

    with ThreadPoolExecutor(1) as thread:
        return thread.submit(contextvars.copy_context().run, asyncio.run, awaited()).result()
