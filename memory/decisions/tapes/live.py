"""The tape of a live decision. It makes each call once, even across crashes and races.

Calls already on record under the decision's key are answered from it. Where two processes race,
the first to record a call wins, and the other goes on from the winner's answer.

A call gets its ordinal as it goes on record, one at a time. So whoever records an effect has seen
every call before it, and no other attempt can hold the same effect under another ordinal.

While an attempt seems to be alone, the journal may hold its calls for a later write, other than
effects. If another attempt records its own meanwhile, the handler has used answers that do not
stand. It is then stopped with `Overtaken`, to be started again as a retry is.
"""

import asyncio
import inspect
import itertools
import os
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from contextvars import copy_context
from dataclasses import replace
from functools import partial
from typing import Any, NoReturn

from minutebook.events.encoding import Json
from minutebook.events.errors import (
    ConflictError,
    MinutebookError,
    OutcomeUnknownError,
    TooLargeError,
)
from minutebook.events.redaction import secrets_in
from minutebook.events.types.handling import Timing
from minutebook.memory.decisions import codec, threads
from minutebook.memory.decisions.decision import Call, DecisionRecord
from minutebook.memory.decisions.tapes.base import Tape, performing
from minutebook.memory.decisions.tapes.journal import (
    CompetingCall,
    Journal,
    Overtaken,
    as_call,
    encoded,
)
from minutebook.memory.decisions.tapes.retries import (
    IdempotencyKeys,
    refuse_placeholders,
    to_repeat,
)
from minutebook.memory.decisions.tapes.step import CallResult, PendingCall, Step
from minutebook.memory.decisions.threads import bound
from minutebook.memory.decisions.waiters import Waiter
from minutebook.memory.model import Stream

_POLL_SECONDS, _LONGEST_POLL_SECONDS = 0.05, 0.5


class LiveTape(Tape):
    def __init__(self, record: DecisionRecord, journal: Journal, *, may_hold: bool) -> None:
        super().__init__(record, to_repeat(record.calls))
        self._record, self._journal = record, journal
        self._highest = record.highest
        """The highest ordinal that this attempt has seen."""
        self._keys = IdempotencyKeys(record)
        self._begun: list[PendingCall] = []
        self._shared = bool(record.calls)
        """Whether the record holds another attempt's calls."""
        self._may_hold = may_hold and not record.untyped
        self._process = os.getpid()
        self._urgent: set[PendingCall] = set()
        """The calls that change something. While one is in flight no call is held, so that
        `Overtaken` cuts none of them short."""
        self._unwritten: deque[PendingCall] = deque()
        """The calls that must be written again, and that the handler no longer waits for."""
        self._writing = threading.Lock()

    def note_secrets(self, value: Json) -> None:
        if found := secrets_in(value):
            with self._lock:
                self.secrets = self.secrets | found

    def begin(self, step: Step[Any]) -> PendingCall:
        with self._lock:
            pending = super().begin(step)
            if step.sort == "effect":
                self._urgent.add(pending)
            if step.keyed:
                if self.untyped and pending.recorded:
                    # Version 0.1 made the key from the request as its own redactor left it.
                    pending.step = replace(step, request=pending.recorded.request)
                pending.key = self._keys.issue(pending.step, aside=pending.timing.aside)
        self.note_secrets([step.request, step.named])
        if pending.recorded is None:
            self._check_order(pending)
        return pending

    def cancel(self, pending: PendingCall) -> None:
        self._may_hold = False  # The call may go on unseen, and `Overtaken` must not cut it short.
        in_flight = pending in self._in_flight
        super().cancel(pending)
        if in_flight and pending.recorded is None:
            self._unwritten.append(pending)
            if not self.closed:
                threads.executor("journal").submit(copy_context().run, self.flush)

    def close(self) -> None:
        with self._lock:
            super().close()
            abandoned = sorted(self._in_flight, key=lambda pending: pending.timing.began)
        for pending in abandoned:
            pending.started = True  # Nobody has cancelled it, so it goes on.
            self.cancel(pending)

    def flush(self, own: PendingCall | None = None) -> None:
        """Write the calls that the handler no longer waits for, and then the caller's `own`."""
        with self._writing:
            try:
                while self._unwritten:
                    self._write(self._unwritten.popleft())
            except (MinutebookError, Overtaken):  # The tape has halted.
                if not (own and own.ordinal):  # An effect that has run must still get its outcome.
                    raise
            if own:
                self._write(own)

    def catch_up(self) -> None:
        """Record the held calls now, and those in flight as soon as they end."""
        if self._process != os.getpid():  # A fork has only copies of the calls, and of the locks.
            return
        with self._writing, self._halting():
            with self._lock:
                self._urgent |= self._in_flight
            self._journal.flush()

    def check_complete(self) -> None:
        """Raise if the tape has halted, or the handler has ended without reaching an effect."""
        if self.halted:
            raise self.halted
        if left := self._effect_ahead(aside=False):
            self._conflict(left, f"the handler ends, and had gone on to {left.label}")

    def timings(self) -> list[tuple[int, Timing]] | None:
        """Return this attempt's timings, by ordinal. None if its calls were all sequential.

        A call is written before the handler has its answer, so only here is its true end.
        """
        if not (self._shared or any(pending.timing.concurrent for pending in self._begun)):
            return None
        numbered = (
            (p.recorded.ordinal if p.recorded else p.ordinal, p.timing) for p in self._begun
        )
        return [(ordinal, timing) for ordinal, timing in numbered if ordinal]

    async def perform(self, pending: PendingCall, waiter: Waiter) -> CallResult:
        """Make the real call."""
        start = partial(self._start, pending)
        outcome = start() if pending.step.is_async else await waiter.call(start)
        if inspect.isawaitable(outcome.value):
            try:
                with self._performing(pending):
                    outcome = CallResult(await waiter.result(outcome.value))
            except (Exception, asyncio.CancelledError) as error:
                if isinstance(error, asyncio.CancelledError) and _is_cancelled():
                    raise
                outcome = CallResult(error=error)
            self._store_outcome(pending, outcome)
        return outcome

    def _on_begin(self, pending: PendingCall) -> None:
        if self.closed:
            raise ConflictError(f"Decision {self._record.id} has ended, and takes no more calls.")
        self._begun.append(pending)

    def _open_stream(self, pending: PendingCall) -> Stream:
        if pending.recorded or not pending.step.stream:
            return super()._open_stream(pending)
        return pending.step.stream()

    async def _answer(self, pending: PendingCall, waiter: Waiter) -> CallResult:
        if pending.recorded:
            if not await self._await_turn(pending, pending.recorded, waiter):
                self.order.abandon()  # The handler has taken another path.
            if repeated := await self._recorded_outcome(pending, waiter):
                return repeated
        while pending.step.sort == "effect" and not pending.ordinal:
            await self._record_intent(pending, waiter)
            if repeated := await self._recorded_outcome(pending, waiter):
                return repeated
        if pending.outcome:  # Its stream has ended.
            self._store_outcome(pending, outcome := pending.outcome)
        else:
            outcome = await self.perform(pending, waiter)
        await waiter.write(partial(self.flush, pending))
        if self.halted and pending.step.sort != "effect":  # As by a call made inside this one.
            raise self.halted
        if pending.recorded and pending.step.stream:
            self._conflict(pending.recorded, "another process has streamed its reply first")
        return await self._recorded_outcome(pending, waiter) or outcome

    async def _recorded_outcome(self, pending: PendingCall, waiter: Waiter) -> CallResult | None:
        """Return the recorded result, or None if there is none and we must make the call."""
        if pending.recorded and pending.recorded.status == "intended":
            await self._await_competitor(pending, pending.recorded, waiter)
        if (call := pending.recorded) is None:
            return None
        self.note_secrets(call.reply)
        try:
            if call.status != "cancelled":
                outcome = self._restored(pending.step, call)
                self._skip_inner_calls(call)
                return outcome
        except codec.RestoreError as error:
            if call.sort == "effect":
                self.halt(codec.RestoreError(f"{self._where(call)} was made. {error}"))
            pending.remade = True
        if pending.step.stream:
            self._conflict(call, "its stream had been closed at this point")
        if pending.outcome is None:
            self._discard_recorded(pending)
        return None

    def _restored(self, step: Step[Any], call: Call) -> CallResult:
        if self.untyped and call.attempt is None and call.sort != "recall":
            refuse_placeholders(call.reply)
        return super()._restored(step, call)

    def _skip_inner_calls(self, call: Call) -> None:
        """Drop the calls made inside a recorded tool, since it is not run again."""
        with self._lock:
            for inner in self.unmatched.take_inside(call):
                self._keys.issue(inner, aside=True)

    def _discard_recorded(self, pending: PendingCall) -> None:
        """Unmatch a call for which the record has no answer, so that it is made again."""
        if pending.recorded and pending.recorded.timing:
            self.order.passed(pending.recorded.timing.ended)
        pending.recorded = None

    async def _record_intent(self, pending: PendingCall, waiter: Waiter) -> None:
        """Record an effect's intent, once the handler has reached every recorded effect."""
        deadline = time.monotonic() + self.timeout
        while True:
            await waiter.write(partial(self.flush, pending))
            if pending.ordinal or pending.recorded:
                return
            # Another branch may be about to claim it. If none does, this is its altered repeat.
            if time.monotonic() > deadline and (ahead := self._effect_ahead(pending.timing.aside)):
                self._refuse(pending, ahead)
            await waiter.sleep(_POLL_SECONDS)

    async def _await_competitor(self, pending: PendingCall, intent: Call, waiter: Waiter) -> None:
        """Wait for the attempt that recorded this effect's intent, which may still be running."""
        ours = replace(as_call(pending, intent.ordinal), status="intended")
        for tries in itertools.count(1):
            competitor = await waiter.write(partial(self._put, ours))
            if (
                competitor and competitor.call.ordinal != intent.ordinal
            ):  # It was settled as not made.
                self._discard_recorded(pending)
                return
            if competitor and competitor.call.status != "intended":
                pending.recorded = replace(competitor.call, timing=intent.timing)
                return
            if competitor is None or (pending.step.idempotent and not competitor.running):
                self._discard_recorded(pending)
                pending.ordinal = intent.ordinal
                return
            if not competitor.running:
                self.halt(
                    OutcomeUnknownError(
                        f"Outcome unknown: decision {self._record.id} began {intent.label} (step "
                        f"{intent.ordinal}), and no result is on record. Find out whether it "
                        f"happened. Then run `minutebook settle {self._journal.agent} "
                        f"{self._record.id} --step {intent.ordinal}` with `--happened --result "
                        "JSON` or `--did-not-happen`."
                    )
                )
            await waiter.sleep(min(tries * _POLL_SECONDS, _LONGEST_POLL_SECONDS))

    def _start(self, pending: PendingCall) -> CallResult:
        """Call the step's function. In a thread, this goes on if the handler stops waiting."""
        with self._lock:
            if pending.timing.cancelled and not pending.started:
                return CallResult()
            pending.started = True
        with self._performing(pending):
            outcome = CallResult.of(pending.step.perform, pending.key)
        if not inspect.isawaitable(outcome.value):
            self._store_outcome(pending, outcome)
            if pending.timing.cancelled:
                self.flush(pending)
        return outcome

    @contextmanager
    def _performing(self, pending: PendingCall) -> Iterator[None]:
        heartbeat = self._journal.heartbeat if pending.step.sort == "effect" else nullcontext
        with bound(performing, (*performing.get(), self)), heartbeat():
            yield

    def _store_outcome(self, pending: PendingCall, outcome: CallResult) -> None:
        """Encode an outcome at once, before the handler can change it."""
        reply = encoded(pending.step, outcome)
        self.note_secrets([reply.json, reply.types])
        with self._lock:
            pending.outcome, pending.reply = outcome, reply

    def _write(self, pending: PendingCall) -> None:
        """Record a call's current state, unless it must wait or another attempt's comes first."""
        if pending.ordinal:
            if competitor := self._put_pending(pending, pending.ordinal):
                pending.recorded = None if pending.timing.cancelled else competitor.call
            return
        while pending.recorded is None and not self._must_wait(pending):
            self._highest = ordinal = self._highest + 1
            if (competitor := self._put_pending(pending, ordinal)) is None:
                pending.ordinal = ordinal
                return
            with self._lock:
                self._shared, self._highest = True, competitor.call.ordinal
                if competitor.call.status != "cancelled":
                    self.unmatched.add(competitor.call)
                pending.recorded = self.unmatched.take(pending)
            if pending.recorded is None:
                self._check_order(pending)

    def _must_wait(self, pending: PendingCall) -> bool:
        """Match a call against other attempts' again. An effect must also let theirs go first."""
        with self._lock:
            pending.recorded = self.unmatched.take(pending) if self._shared else None
        if pending.recorded:
            return True
        unmade = pending.step.sort == "effect" and not pending.timing.cancelled
        return unmade and self._effect_ahead(pending.timing.aside) is not None

    def _put_pending(self, pending: PendingCall, ordinal: int) -> CompetingCall | None:
        with self._lock:
            if pending.reply and pending.timing.ended is None:
                pending.timing = replace(pending.timing, ended=self._now())
            call = as_call(pending, ordinal)
            alone = self._may_hold and not self._shared and not self.closed
            may_wait = alone and not pending.ordinal and self._urgent.isdisjoint(self._in_flight)
        if call == pending.written:
            return None
        if may_wait and self._journal.hold(call, self.secrets):
            pending.written = call
            return None
        try:
            competitor = self._journal.put(call, self.secrets)
        except TooLargeError as error:
            if not (pending.outcome and pending.reply) or codec.unrestorable(pending.reply.types):
                self.halt(error)
            # The call has been made, so it must go on record somehow.
            made = pending.outcome.error or pending.outcome.value
            pending.reply = codec.opaque(made, "it is over the size limit")
            return self._put_pending(pending, ordinal)
        except (MinutebookError, Overtaken) as error:
            self.halt(error)  # A decision with a gap in its record must not finish.
        pending.written = None if competitor else call
        return competitor

    def _put(self, call: Call) -> CompetingCall | None:
        with self._halting():
            return self._journal.put(call, self.secrets)

    @contextmanager
    def _halting(self) -> Iterator[None]:
        try:
            yield
        except (MinutebookError, Overtaken) as error:
            self.halt(error)

    def _effect_ahead(self, aside: bool) -> Call | None:
        """Return a recorded effect that the handler has not reached yet, if there is one."""
        with self._lock:
            effects = (c for c in self.unmatched if c.sort == "effect" and c.aside == aside)
            return next((call for call in effects if call.status != "cancelled"), None)

    def _check_order(self, pending: PendingCall) -> None:
        with self._lock:
            due = self.unmatched.due(pending)
        if due:
            self._refuse(pending, due)

    def _refuse(self, pending: PendingCall, recorded: Call) -> NoReturn:
        self._conflict(recorded, self.unmatched.difference(pending.step, recorded, self.secrets))

    def _conflict(self, recorded: Call, difference: str) -> NoReturn:
        self.halt(
            ConflictError(
                f"Decision {self._record.id} was begun otherwise. Step {recorded.ordinal} "
                f"differs: {difference}. Finish it with its own code. Under a new key, any effect "
                "that it made is made again."
            )
        )

    def _where(self, call: Call) -> str:
        return f"Step {call.ordinal} of decision {self._record.id}, {call.label},"


def catch_up_callers() -> None:
    """Bring up to date the record of each decision that this thread or task makes a call for.

    Do so before such a call writes to Minutebook or reads that record. Then a decision that has
    been erased or overtaken writes nothing, and a retry does not repeat what was written.
    """
    for tape in performing.get():
        if isinstance(tape, LiveTape):
            tape.catch_up()


def _is_cancelled() -> bool:
    """Whether this task is being cancelled. If not, a `CancelledError` is the tool's own."""
    try:
        task = asyncio.current_task()
    except RuntimeError:
        return False
    return bool(task and task.cancelling())
