"""What `d.stream` returns: the pieces of a model's answer as they arrive, and then its reply."""

from collections.abc import AsyncIterator, Generator, Iterator
from contextlib import AbstractAsyncContextManager, AbstractContextManager
from typing import Any

from minutebook.events.errors import MinutebookError
from minutebook.memory.decisions.tapes.base import Tape
from minutebook.memory.decisions.tapes.step import CallResult, PendingCall, Step
from minutebook.memory.decisions.waiters import Waiter, run_now
from minutebook.memory.model import Reply


class _Stream:
    def __init__(self, tape: Tape, step: Step[Reply], waiter: Waiter) -> None:
        self._tape, self._step, self._waiter = tape, step, waiter
        self._pending: PendingCall | None = None
        self._reply: Reply | None = None
        self._ended = False

    @property
    def reply(self) -> Reply:
        """The whole reply, as `d.llm` gives it."""
        if self._reply is None:
            raise MinutebookError("The stream has no reply until it has been read to its end.")
        return self._reply

    def close(self) -> None:
        """End the model's call early."""
        if self._pending and not self._ended:
            self._tape.cancel(self._pending)
        self._ended = True

    async def _next(self) -> str | None:
        if self._ended:
            return None
        self._pending = self._pending or self._tape.begin(self._step)
        self._ended = True  # It stays so if this raises.
        if (piece := await self._tape.next_piece(self._pending, self._waiter)) is None:
            outcome: CallResult = await self._tape.finish(self._pending, self._waiter)
            self._reply = outcome.get(self._step)
        self._ended = piece is None
        return piece


class TextStream(_Stream, Iterator[str], AbstractContextManager["TextStream"]):
    def __next__(self) -> str:
        if (piece := run_now(self._next())) is None:
            raise StopIteration
        return piece

    def __exit__(self, *_: object) -> None:
        self.close()


class AsyncTextStream(_Stream, AsyncIterator[str], AbstractAsyncContextManager["AsyncTextStream"]):
    """The async form of `TextStream`. It may be awaited, like the recorder's other calls."""

    def __await__(self) -> Generator[Any, None, "AsyncTextStream"]:
        return self.__aenter__().__await__()

    async def __anext__(self) -> str:
        if (piece := await self._next()) is None:
            raise StopAsyncIteration
        return piece

    async def aclose(self) -> None:
        self.close()

    async def __aexit__(self, *_: object) -> None:
        self.close()
