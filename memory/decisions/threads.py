"""Bridges blocking and async code, so that one recorder and one client serve both."""

import asyncio
import contextvars
import os
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial, wraps
from typing import Any, Concatenate, ParamSpec, Protocol, TypeVar

P = ParamSpec("P")
R = TypeVar("R")


@cache
def _threads() -> ThreadPoolExecutor:
    """Not the loop's own pool: a thread here waits on async tools, which may need that one."""
    return ThreadPoolExecutor(max_workers=256, thread_name_prefix="minutebook")


os.register_at_fork(after_in_child=_threads.cache_clear)  # A child has none of the threads.


async def in_thread(function: Callable[[], R]) -> R:
    context = contextvars.copy_context()
    return await asyncio.get_running_loop().run_in_executor(_threads(), context.run, function)


class Blocking(Protocol):
    @property
    def blocking(self) -> Any: ...


def awaitable(
    method: Callable[Concatenate[Any, P], R],
) -> Callable[Concatenate[Blocking, P], Awaitable[R]]:
    """A blocking method's async form, for a class that wraps the blocking object."""

    @wraps(method)
    async def wrapper(self: Blocking, /, *args: P.args, **kwargs: P.kwargs) -> R:
        return await in_thread(partial(method, self.blocking, *args, **kwargs))

    return wrapper


def wait_for(result: Awaitable[R], loop: asyncio.AbstractEventLoop | None) -> R:
    """Block until `result` is ready: on another thread's running loop, or else on a new one."""

    async def awaited() -> R:
        return await result

    if loop is None:
        return _threads().submit(asyncio.run, awaited()).result()
    return asyncio.run_coroutine_threadsafe(awaited(), loop).result()
