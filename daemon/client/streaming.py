"""The decisions of handlers that are generators. They yield as they go."""

from collections.abc import (
    AsyncGenerator,
    AsyncIterator,
    Callable,
    Generator,
    Iterator,
    Mapping,
    Sequence,
)
from dataclasses import dataclass
from functools import partial
from typing import Any, Self, TypeVar

from minutebook.daemon.client.attempt import Attempt, Decision
from minutebook.events.errors import MinutebookError
from minutebook.memory.decisions import endings
from minutebook.memory.decisions.handlers import Handler
from minutebook.memory.decisions.recorder import AsyncRecorder
from minutebook.memory.decisions.threads import in_thread
from minutebook.workers import genai

R = TypeVar("R")


@dataclass
class GeneratorCall:
    """One call of such a handler. Its decision is opened when it is first needed."""

    handler: Handler
    args: Sequence[object]
    kwargs: Mapping[str, object]
    open: Callable[[], Attempt[Any]]
    attempt: Attempt[Any] | None = None
    decision: Decision[Any] | None = None

    def opened(self) -> Attempt[Any]:
        self.attempt = self.attempt or self.open()
        return self.attempt


class _Streaming:
    def __init__(self, run: GeneratorCall) -> None:
        self._run = run

    @property
    def id(self) -> str:
        return self._run.opened().record.id

    @property
    def version(self) -> int:
        """The version of memory that it is made on."""
        return self._run.opened().record.version

    @property
    def result(self) -> Any:
        """What the handler returned; or else the text that it yielded, or a list of the values."""
        if self._run.decision is None:
            raise MinutebookError("The decision has no result until it has been read to its end.")
        return self._run.decision.result


class StreamingDecision(_Streaming, Iterator[R]):
    """Iterate over it for what the handler yields."""

    def __init__(self, run: GeneratorCall) -> None:
        super().__init__(run)
        self._values: Generator[R, None, None] = _values(run)

    def __next__(self) -> R:
        return next(self._values)

    def close(self) -> None:
        """Stop the handler. The decision stays open, for a retry under its key."""
        self._values.close()


class AsyncStreamingDecision(_Streaming, AsyncIterator[R]):
    """Iterate over it with `async for`. To have its id before that without blocking, await it."""

    def __init__(self, run: GeneratorCall) -> None:
        super().__init__(run)
        self._values: AsyncGenerator[R, None] = _values_async(run)

    def __await__(self) -> Generator[Any, None, Self]:
        yield from in_thread("journal", self._run.opened).__await__()
        return self

    async def __anext__(self) -> R:
        return await anext(self._values)

    async def aclose(self) -> None:
        """Stop the handler. The decision stays open, for a retry under its key."""
        await self._values.aclose()


def _values(run: GeneratorCall) -> Generator[Any, None, None]:
    with genai.deciding_in_parts(run.handler.agent) as part:
        with part() as span:
            attempt = run.opened()
            span.set_attribute("minutebook.decision", attempt.record.id)
        if ending := attempt.record.ending:
            run.decision = attempt.earlier(ending)
            yield from endings.restored_yields(ending)
            return
        with attempt.guarded():
            generator = run.handler.function(attempt.recorder, *run.args, **run.kwargs)
            try:
                while True:
                    with part(), attempt.recorder.in_handler():
                        value = next(generator)
                    yield attempt.yielded(value)
            except StopIteration as stop:
                result = stop.value
            finally:
                with attempt.recorder.in_handler():
                    generator.close()
        with part():
            run.decision = attempt.finish(result)


async def _values_async(run: GeneratorCall) -> AsyncGenerator[Any, None]:
    with genai.deciding_in_parts(run.handler.agent) as part:
        with part() as span:
            attempt = await in_thread("journal", run.opened)
            span.set_attribute("minutebook.decision", attempt.record.id)
        if ending := attempt.record.ending:
            run.decision = attempt.earlier(ending)
            for value in endings.restored_yields(ending):
                yield value
            return
        async with attempt.guarded_async():
            d = AsyncRecorder(attempt.recorder)
            generator = run.handler.function(d, *run.args, **run.kwargs)
            try:
                while True:
                    with part(), attempt.recorder.in_handler():
                        value = await anext(generator)
                    yield attempt.yielded(value)
            except StopAsyncIteration:
                pass
            finally:
                with attempt.recorder.in_handler():
                    await generator.aclose()
        with part():
            run.decision = await in_thread("journal", partial(attempt.finish, None))
