"""The base class of tapes. It times a handler's calls, answers from the record, and halts."""

import asyncio
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Iterable
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import replace
from functools import partial
from typing import Any, NoReturn

from minutebook.events.types.handling import Timing
from minutebook.memory.decisions import codec, pieces
from minutebook.memory.decisions.comparing import SecretTolerance
from minutebook.memory.decisions.decision import Call, DecisionRecord
from minutebook.memory.decisions.tapes.matching import UnmatchedCalls
from minutebook.memory.decisions.tapes.ordering import NEVER, CallOrder
from minutebook.memory.decisions.tapes.step import CallResult, PendingCall, Step
from minutebook.memory.decisions.values import rebuild_error
from minutebook.memory.decisions.waiters import BlockingWaiter, Waiter
from minutebook.memory.model import Stream

SLACK_SECONDS = 2.0
"""A call waits for its turn for as long as the whole decision took, plus this."""

performing: ContextVar[tuple["Tape", ...]] = ContextVar("performing", default=())
"""The tapes on whose behalf this thread or task is running a tool."""
_previous: ContextVar[tuple[object, int, int]] = ContextVar("previous", default=(None, 0, 0))
"""The last call of this thread or task: its tape's token, and when it began now and on record."""


def known_secrets() -> set[str]:
    """Return the secrets seen by the decisions that this thread or task is making a call for."""
    return {secret for tape in performing.get() for secret in tape.secrets}


class Halt(BaseException):
    """Stops a handler. It is not an `Exception`, so the handler's `except` does not catch it."""


class Tape(ABC):
    """Answers the calls of one run of a handler, from any number of threads and tasks."""

    trust: codec.Trust = "loaded"
    """Which classes a recorded value may name."""

    def __init__(
        self, record: DecisionRecord | None, calls: Iterable[Call], *, in_order: bool = True
    ) -> None:
        calls = list(calls)
        self.untyped = bool(record and record.untyped)
        self.tolerance = SecretTolerance(
            self.untyped or bool(record and record.sealed), rotated=True
        )
        self.unmatched = UnmatchedCalls(calls, self.tolerance, in_order=in_order)
        self.order = CallOrder(call.timing for call in calls if call.timing)
        self.timeout = self.order.last / 1e6 + SLACK_SECONDS
        self.secrets = set(record.secrets if record else ())
        """The secrets seen so far, which are hidden wherever they recur."""
        self.halted: BaseException | None = None
        """What halted the handler. It stays set even if the handler swallows it."""
        self.closed = False
        self.thread = threading.get_ident()
        """The id of the thread that the handler itself runs on."""
        self.is_async = False
        self._lock = threading.RLock()
        self._in_flight: set[PendingCall] = set()
        self._token = object()
        self._moment = self.order.last
        self._zero = time.monotonic_ns() // 1000 - self._moment

    def begin(self, step: Step[Any]) -> PendingCall:
        """Start a call, and match it to the record. This never blocks."""
        if self.halted:
            raise self.halted
        token, own, recorded = _previous.get()
        own, recorded = (own, recorded) if token is self._token else (0, 0)
        streamed = bool(step.stream) or step.relayed
        concurrent = self.is_async or streamed or threading.get_ident() != self.thread
        with self._lock:
            timing = Timing(self._now(), None, own, concurrent, aside=self in performing.get())
            pending = PendingCall(step, timing, after=recorded)
            self._on_begin(pending)
            self._in_flight.add(pending)
            pending.recorded = self.unmatched.take(pending)
        began = timing.began
        if pending.recorded and pending.recorded.timing:
            began = pending.recorded.timing.began
            self.order.passed(began)
        _previous.set((self._token, timing.began, began))
        return pending

    async def finish(self, pending: PendingCall, waiter: Waiter) -> CallResult:
        """Wait for a call to end, and return its result."""
        try:
            outcome = await self._answer(pending, waiter)
        except asyncio.CancelledError:
            self.cancel(pending)
            raise
        except BaseException:
            with self._lock:
                self._in_flight.discard(pending)
            raise
        self._end(pending)
        return outcome

    async def next_piece(self, pending: PendingCall, waiter: Waiter) -> str | None:
        """Return the next piece of a streamed reply, or None once it is time to `finish`."""
        if pending.stream is None:
            pending.stream = self._open_stream(pending)
        if pending.recorded:
            pulled = CallResult(next(pending.stream, None))
        else:
            try:
                pulled = await waiter.call(partial(CallResult.of, next, pending.stream, None))
            except asyncio.CancelledError:
                self.cancel(pending)
                raise
        if isinstance(pulled.value, str):
            pending.pieces.append(pulled.value)
            return pulled.value
        if pulled != CallResult():
            pending.outcome = pulled
        return None

    def cancel(self, pending: PendingCall) -> None:
        """Mark a call as one that the handler has stopped waiting for. This never blocks."""
        self._end(pending, cancelled=True)
        if pending.stream:
            with suppress(ValueError):  # A thread is in it. It is closed when that lets go of it.
                pending.stream.close()
            pending.stream = None

    def close(self) -> None:
        """Mark the handler as ended. Any call that is still in flight has been abandoned."""
        self.closed = True

    def halt(self, reason: BaseException) -> NoReturn:
        self.halted = self.halted or reason
        self.order.stop()
        raise self.halted

    @abstractmethod
    async def _answer(self, pending: PendingCall, waiter: Waiter) -> CallResult: ...

    def _on_begin(self, pending: PendingCall) -> None:  # noqa: B027
        """Raise if the handler may make no further call."""

    def _open_stream(self, pending: PendingCall) -> Stream:
        if pending.recorded:
            yield from (piece.json for piece in pieces.unpack(pending.recorded.yielded))

    def _now(self) -> int:
        with self._lock:
            self._moment = max(self._moment + 1, time.monotonic_ns() // 1000 - self._zero)
            return self._moment

    def _end(self, pending: PendingCall, *, cancelled: bool = False) -> bool:
        """Mark a call as ended. Return whether it was still in flight."""
        with self._lock:
            if pending not in self._in_flight:
                return False
            self._in_flight.remove(pending)
            pending.timing = replace(pending.timing, ended=self._now(), cancelled=cancelled)
        if pending.recorded and pending.recorded.timing:
            self.order.passed(pending.recorded.timing.ended)
        return True

    async def _await_turn(self, pending: PendingCall, call: Call, waiter: Waiter) -> bool:
        """Wait until a recorded call may end. Return False if its turn does not come.

        The turn of a cancelled call never comes: the handler is to cancel it again.
        """
        timing = call.timing
        if timing is None or timing.ended is None or timing.aside or not self.order.concurrent:
            return True
        if self.is_async and isinstance(waiter, BlockingWaiter) and self._on_own_thread():
            return True  # It blocks the event loop, so no other call can go first.
        came = await self._await_moment(NEVER if call.cancelled else timing.ended, waiter)
        if came and pending.timing.concurrent:
            await waiter.settle()
        return came

    async def _await_moment(self, moment: int, waiter: Waiter) -> bool:
        alone = isinstance(waiter, BlockingWaiter) and threading.active_count() == 1
        came = await waiter.until(self.order.reached(moment), 0 if alone else self.timeout)
        if self.halted:
            raise self.halted
        return came

    def _on_own_thread(self) -> bool:
        return threading.get_ident() == self.thread

    def _restored(self, step: Step[Any], call: Call) -> CallResult:
        """Return a recorded call's result, or raise `RestoreError`."""
        raised = call.status == "raised"
        if call.reply_types is None:
            value = rebuild_error(call.reply) if raised else step.restore(call.reply)
        else:
            stored = codec.Encoded(call.reply, call.reply_types)
            value = codec.decode(stored, trust=self.trust, on_use=self.on_restore_error)
        return CallResult(error=value) if raised else CallResult(value)

    def on_restore_error(self, error: codec.RestoreError) -> None:
        """Halt, because the handler has used a part of a value that the record lacks."""
        self.halt(error)
