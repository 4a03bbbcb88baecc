"""Decides whether a blocked call is a decision's fault, and at which line of the user's code.

It is, if the handler made it or handed it to a thread or a task. It is not, if a module made it
while loading, or if it is only logging or telemetry.
"""

import asyncio
import errno
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from concurrent.futures.thread import _threads_queues
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import wraps
from itertools import count
from types import FrameType
from typing import Any, NoReturn

from minutebook.memory.decisions.threads import bound
from minutebook.workers.isolation.confinement import stack

_HARMLESS = (
    "importlib._bootstrap",
    # These start a program to learn about the machine, and manage without.
    *("ctypes.util", "platform", "uuid"),
    # Only the parts that export. Their decorators and wrappers stand above the user's own calls.
    *("logging", "loguru._file_sink", "loguru._handler", "structlog._output"),
    *("opentelemetry.exporter", "opentelemetry.sdk", "agents.tracing.processors"),
    *("datadog.dogstatsd", "ddtrace.internal.writer", "statsd", "prometheus_client.exposition"),
    *("langsmith.client", "langsmith._internal._background_thread", "posthog.client"),
    *("sentry_sdk.client", "sentry_sdk.transport", "sentry_sdk.worker"),
)
_WAITING = ("threading", "queue", "selectors", "concurrent.futures")
_ORIGIN = "_minutebook_origin"


class BlockedError(PermissionError):
    """A call was blocked, and it is no decision's fault."""


class BypassHalt(BaseException):
    """Stops a handler at a blocked call. It is not an `Exception`, so nothing retries the call."""


@dataclass
class BypassWatch:
    """Collects the blocked calls of one run of the user's code."""

    on_bypass: Callable[[str], None]
    bypass: str = ""
    """The first blocked call. It stays set even if the handler swallows the error."""


@dataclass(frozen=True, slots=True)
class _Origin:
    """Where a thread's or a task's work was handed to it."""

    watch: BypassWatch | None
    line: tuple[str, int] | None = None
    order: int = field(default_factory=count().__next__)


_NOWHERE = _Origin(None)
_task_origin: ContextVar[_Origin] = ContextVar("origin", default=_NOWHERE)
_watches: list[BypassWatch] = []
_confined = False


def is_confined() -> bool:
    """Whether this process is a child that reruns handlers."""
    return _confined


def is_pooled(thread: threading.Thread) -> bool:
    """Whether a thread is an executor's, and so lives on when its work is done."""
    return thread in _threads_queues


def install() -> None:
    """Follow work into threads and tasks, whose own stacks may hold none of the user's code."""
    global _confined
    _confined = True
    start = threading.Thread.start
    submit: Callable[..., Any] = ThreadPoolExecutor.submit
    create_task = asyncio.BaseEventLoop.create_task

    @wraps(start)
    def start_thread(thread: threading.Thread) -> None:
        setattr(thread, _ORIGIN, _origin())
        start(thread)

    @wraps(submit)
    def submit_work(pool: Any, function: Any, /, *args: Any, **kwargs: Any) -> Any:
        origin = _origin()

        def work() -> Any:
            setattr(threading.current_thread(), _ORIGIN, origin)
            return function(*args, **kwargs)

        return submit(pool, work)

    @wraps(create_task)
    def start_task(*args: Any, **kwargs: Any) -> Any:
        with bound(_task_origin, _origin()):
            return create_task(*args, **kwargs)

    threading.Thread.start = start_thread  # type: ignore[method-assign, assignment]
    ThreadPoolExecutor.submit = submit_work  # type: ignore[method-assign]
    asyncio.BaseEventLoop.create_task = start_task  # type: ignore[method-assign]


@contextmanager
def watching(on_bypass: Callable[[str], None] = lambda _: None) -> Iterator[BypassWatch]:
    watch = BypassWatch(on_bypass)
    _watches.append(watch)
    try:
        with bound(_task_origin, _Origin(watch)):
            yield watch
    finally:
        _watches[:] = [other for other in _watches if other is not watch]


def block(action: str) -> NoReturn:
    """Refuse the call that this thread is making. `action` completes "it tries to"."""
    if report(action):
        raise BypassHalt
    raise BlockedError(errno.EACCES, f"A rerun may not {action}")


def report(action: str) -> bool:
    """Report this thread's call as a bypass if the decision is at fault. Return whether it is."""
    origin = _origin()
    return _record(origin.watch, origin.line, action)


def report_signalled(action: str, interrupted: FrameType | None) -> None:
    """Like `report`, for a call that raised a signal. Any busy thread may have made it."""
    if not _watches:
        return
    tops = sys._current_frames() | {threading.get_ident(): interrupted}
    busy = [
        (list(stack.frames(top)), getattr(thread, _ORIGIN, _NOWHERE))
        for thread in threading.enumerate()
        if (top := tops.get(thread.ident or 0)) and not stack.within([top], _WAITING)
    ]
    if not any(stack.within(frames, _HARMLESS) for frames, _ in busy):
        busy.append((list(stack.frames(interrupted)), _task_origin.get()))
        lines = (stack.users_line(frames) or origin.line for frames, origin in busy)
        _record(_watches[-1], next(filter(None, lines), None), action)


def _record(watch: BypassWatch | None, line: tuple[str, int] | None, action: str) -> bool:
    if watch is None or not any(watch is current for current in _watches):
        return False
    if not watch.bypass:
        place = stack.quoted(*line) if line else "the handler"
        watch.bypass = f"A call bypasses the recorder: {place} tries to {action}."
        watch.on_bypass(watch.bypass)
    return True


def _origin() -> _Origin:
    frames = list(stack.frames(sys._getframe()))
    if stack.within(frames, _HARMLESS):
        return _Origin(None)
    of_thread = getattr(threading.current_thread(), _ORIGIN, _NOWHERE)
    latest = max(_task_origin.get(), of_thread, key=lambda origin: origin.order)
    return _Origin(latest.watch, stack.users_line(frames) or latest.line)
