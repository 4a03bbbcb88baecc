"""The recorder: what a handler calls for everything that can differ from one run to the next."""

import asyncio
import threading
from collections.abc import Callable, Coroutine
from contextlib import AbstractContextManager
from contextvars import ContextVar
from functools import wraps
from typing import Any, Concatenate, ParamSpec, TypeVar

from minutebook.memory.decisions.decision import DecisionRecord
from minutebook.memory.decisions.sources import Sources
from minutebook.memory.decisions.steps import Steps
from minutebook.memory.decisions.streams import AsyncTextStream, TextStream
from minutebook.memory.decisions.tapes.base import Tape, performing
from minutebook.memory.decisions.tapes.step import CallResult, Step
from minutebook.memory.decisions.threads import bound
from minutebook.memory.decisions.waiters import AsyncWaiter, BlockingWaiter, run_now
from minutebook.memory.model import Reply

P = ParamSpec("P")
R = TypeVar("R")

_current: ContextVar["Recorder | None"] = ContextVar("recorder", default=None)


def _blocking_method(
    build: Callable[Concatenate[Steps, P], Step[R]],
) -> Callable[Concatenate["Recorder", P], R]:
    @wraps(build)
    def method(self: "Recorder", /, *args: P.args, **kwargs: P.kwargs) -> R:
        return self.play(build(self.steps, *args, **kwargs))

    return method


def _async_method(
    build: Callable[Concatenate[Steps, P], Step[R]],
) -> Callable[Concatenate["AsyncRecorder", P], Coroutine[Any, Any, R]]:
    @wraps(build)
    async def method(self: "AsyncRecorder", /, *args: P.args, **kwargs: P.kwargs) -> R:
        return await self.blocking.play_async(build(self.blocking.steps, *args, **kwargs))

    return method


def _stream_method(
    build: Callable[Concatenate[Steps, P], Step[Reply]],
) -> Callable[Concatenate["Recorder", P], TextStream]:
    @wraps(build)
    def method(self: "Recorder", /, *args: P.args, **kwargs: P.kwargs) -> TextStream:
        return TextStream(self.tape, build(self.steps, *args, **kwargs), BlockingWaiter())

    return method


def _async_stream_method(
    build: Callable[Concatenate[Steps, P], Step[Reply]],
) -> Callable[Concatenate["AsyncRecorder", P], AsyncTextStream]:
    @wraps(build)
    def method(self: "AsyncRecorder", /, *args: P.args, **kwargs: P.kwargs) -> AsyncTextStream:
        recorder = self.blocking
        step = build(recorder.steps, *args, **kwargs)
        return AsyncTextStream(recorder.tape, step, recorder.async_waiter())

    return method


class Recorder:
    """A handler's first argument. Each call is recorded, and a replay reads the record."""

    def __init__(
        self, tape: Tape, sources: Sources, record: DecisionRecord | None = None, agent: str = ""
    ) -> None:
        self.tape, self.sources, self.record, self.agent = tape, sources, record, agent
        self.steps = Steps(sources, record.subject if record else None, untyped=tape.untyped)
        self._waiters: dict[asyncio.AbstractEventLoop, AsyncWaiter] = {}

    recall = _blocking_method(Steps.recall)
    items = _blocking_method(Steps.items)
    remember = _blocking_method(Steps.remember)
    llm = _blocking_method(Steps.llm)
    stream = _stream_method(Steps.stream)
    tool = _blocking_method(Steps.tool)
    effect = _blocking_method(Steps.effect)
    predict = _blocking_method(Steps.predict)
    now = _blocking_method(Steps.now)
    random = _blocking_method(Steps.random)

    def play(self, step: Step[R]) -> R:
        return run_now(self.tape.finish(self.tape.begin(step), BlockingWaiter())).get(step)

    def play_unless_untyped(self, step: Step[R]) -> R:
        """Run a call of an agent's method. A decision of version 0.1 has none on record."""
        return CallResult(step.perform("")).get(step) if self.tape.untyped else self.play(step)

    async def play_async(self, step: Step[R]) -> R:
        outcome = await self.tape.finish(self.tape.begin(step), self.async_waiter())
        return outcome.get(step)

    def async_waiter(self) -> AsyncWaiter:
        return self._waiters.setdefault(asyncio.get_running_loop(), AsyncWaiter())

    def in_handler(self) -> AbstractContextManager[None]:
        """The handler runs in this block, so that `current` finds this recorder."""
        self.tape.thread = threading.get_ident()
        return bound(_current, self)


class AsyncRecorder:
    """An `async def` handler's first argument: a `Recorder` whose calls are awaited."""

    def __init__(self, recorder: Recorder) -> None:
        self.blocking = recorder
        recorder.tape.is_async = True

    recall = _async_method(Steps.recall)
    items = _async_method(Steps.items)
    remember = _async_method(Steps.remember)
    llm = _async_method(Steps.llm)
    stream = _async_stream_method(Steps.stream)
    tool = _async_method(Steps.tool)
    effect = _async_method(Steps.effect)
    predict = _async_method(Steps.predict)
    now = _async_method(Steps.now)
    random = _async_method(Steps.random)


def current() -> Recorder | None:
    """Return the recorder of the running handler. Inside one of its tools there is none."""
    recorder = _current.get()
    if recorder is None or recorder.tape.closed or recorder.tape in performing.get():
        return None
    return recorder
