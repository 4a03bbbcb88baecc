"""The tapes of reruns. None of them writes the record."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NoReturn, TypeVar

from minutebook.events.encoding import Json
from minutebook.events.redaction import secrets_in
from minutebook.memory.decisions import codec
from minutebook.memory.decisions.comparing import describe_difference
from minutebook.memory.decisions.decision import Call, DecisionRecord
from minutebook.memory.decisions.sources import Sources
from minutebook.memory.decisions.tapes.base import Halt, Tape
from minutebook.memory.decisions.tapes.journal import encoded
from minutebook.memory.decisions.tapes.ordering import NEVER
from minutebook.memory.decisions.tapes.simulation import Simulation
from minutebook.memory.decisions.tapes.step import CallResult, PendingCall, Step
from minutebook.memory.decisions.waiters import BlockingWaiter, Waiter
from minutebook.memory.model import Stream

R = TypeVar("R")

_DRIFT_SECONDS = 0.1
"""How far a paced rerun may get ahead of the original, whose timers all fired a little late."""


class DivergedHalt(Halt):
    """The handler makes a call that differs from the recorded one."""


class UnknownHalt(Halt):
    """The handler needs an answer that the record lacks."""


class UnrestorableHalt(Halt):
    """The handler needs a value that the record cannot give back."""


class EndOfRecordHalt(Halt):
    """The handler has reached the point at which the original run was interrupted."""


class UnrecordedTape(Tape):
    """Makes each call and records none. Gates use it, since their reruns are not decisions."""

    def __init__(self) -> None:
        super().__init__(None, ())

    async def _answer(self, pending: PendingCall, waiter: Waiter) -> CallResult:
        return CallResult.of(pending.step.perform, "")


class RerunTape(Tape):
    """Answers calls from the record, in the order in which they ended."""

    def __init__(self, record: DecisionRecord, *, in_order: bool, paced: bool) -> None:
        """If `paced`, each concurrent call also takes as long as it took."""
        calls = [call for call in record.calls if not call.aside]
        super().__init__(record, calls, in_order=in_order)
        self.finished = record.ending is not None
        self.left_record = False
        """Whether it has given an answer that is not on record."""
        self._record, self._paced = record, paced
        self._named: list[Json] = []

    def all_secrets(self) -> set[str]:
        """Return the decision's secrets, which no report may show."""
        record = self._record
        said = ([call.request, call.reply, call.reply_types] for call in record.calls)
        return self.secrets | secrets_in([record.input, record.input_types, *said, self._named])

    def difference(self, recorded: Json, now: Json) -> str | None:
        return describe_difference(recorded, now, self.tolerance, self.all_secrets)

    def close(self) -> None:
        super().close()
        self.order.stop()

    def _on_begin(self, pending: PendingCall) -> None:
        self._check_open()
        self._named.append(pending.step.named)

    def _check_open(self) -> None:
        if self.closed:
            raise EndOfRecordHalt

    async def _await_turn(self, pending: PendingCall, call: Call, waiter: Waiter) -> bool:
        if self._paced and call.timing and call.timing.ended and not call.cancelled:
            await waiter.sleep((call.timing.ended - call.timing.began) / 1e6)
        came = await super()._await_turn(pending, call, waiter)
        self._check_open()
        return came and not call.cancelled

    def _restored(self, step: Step[Any], call: Call) -> CallResult:
        try:
            return super()._restored(step, call)
        except codec.RestoreError as error:
            self.halt(UnrestorableHalt(f"Step {call.ordinal}, {call.label}: {error}"))

    def on_restore_error(self, error: codec.RestoreError) -> None:
        self.halt(UnrestorableHalt(str(error)))


class ReplayTape(RerunTape):
    """Answers only from the record, and halts at the first request that differs."""

    def __init__(self, record: DecisionRecord, *, paced: bool) -> None:
        super().__init__(record, in_order=True, paced=paced)

    def skipped(self) -> Call | None:
        """Return the first call not yet reached that gave an answer or had an effect."""
        with self._lock:
            return next(filter(_counts, self.unmatched), None)

    async def _answer(self, pending: PendingCall, waiter: Waiter) -> CallResult:
        if (call := pending.recorded) is None:
            return await self._handle_unrecorded(pending, waiter)
        if call.status == "intended" and not call.cancelled:
            await self._await_the_others(pending, waiter)
            self.halt(EndOfRecordHalt())
        if await self._await_turn(pending, call, waiter):
            return self._restored(pending.step, call)
        return self._handle_missed_turn(call)

    def _handle_missed_turn(self, call: Call) -> NoReturn:
        """Halt, because a recorded call's turn did not come."""
        if not (self.finished or self.skipped()):
            self.halt(EndOfRecordHalt())
        if skipped := self.skipped():
            self._diverge(f"Step {skipped.ordinal}, {skipped.label}, is not reached in its turn.")
        how = "was cancelled, and now is not" if call.cancelled else "comes out of turn"
        self._diverge(f"Step {call.ordinal}, {call.label}, {how}.")

    async def _handle_unrecorded(self, pending: PendingCall, waiter: Waiter) -> NoReturn:
        """Halt at a step that is not on record. The original may have been cut off during it."""
        if not self.finished:
            await self._await_the_others(pending, waiter)
            if not self.skipped():
                self.halt(EndOfRecordHalt())
        if self._paced and self._polls_again(pending):
            await waiter.sleep(_DRIFT_SECONDS)  # The deadline that ended the polling may be due.
        with self._lock:
            expected = self.unmatched.nearest(pending)
        if expected is None:
            self._diverge(f"Step {len(self._record.calls) + 1} is new: {pending.step.label}.")
        difference = self.unmatched.difference(pending.step, expected, self.all_secrets())
        self._diverge(f"Step {expected.ordinal} differs: {difference}.")

    def _polls_again(self, pending: PendingCall) -> bool:
        """Whether a task asks a tool what it has asked before."""
        step = pending.step
        asked = ((call.label, call.request) for call in self._record.calls if call.sort == "tool")
        return self.is_async and bool(pending.after) and (step.label, step.request) in asked

    async def _await_the_others(self, pending: PendingCall, waiter: Waiter) -> None:
        if pending.timing.concurrent and self.skipped():
            await self._await_moment(NEVER - 1 if self.order.concurrent else NEVER, waiter)

    def _diverge(self, detail: str) -> NoReturn:
        self.halt(DivergedHalt(detail))


class WhatIfTape(RerunTape):
    """Repeats each recall and prediction, and answers other calls from the record if it can.

    Failing that, the rulebook simulates a tool or an effect. Failing that, an effect is stubbed.
    """

    def __init__(
        self, record: DecisionRecord, sources: Sources, *, may_call_model: bool, paced: bool
    ) -> None:
        super().__init__(record, in_order=False, paced=paced)
        self._may_call_model, self.simulation = may_call_model, Simulation(sources)
        self.effects: list[dict[str, Json]] = []
        """The effects that would have been made, including writes to memory."""

    def begin(self, step: Step[Any]) -> PendingCall:
        pending = super().begin(step)
        if step.sort in ("effect", "remember"):
            self.effects.append(effect_of(step))
        if pending.recorded is None:
            self._leave_record()
        return pending

    def _open_stream(self, pending: PendingCall) -> Stream:
        yield from super()._open_stream(pending)
        if pending.recorded is None:
            reply = self._simulate(pending.step)
            yield from filter(None, (reply.text, reply))

    async def next_piece(self, pending: PendingCall, waiter: Waiter) -> str | None:
        return await super().next_piece(pending, BlockingWaiter())

    async def _answer(self, pending: PendingCall, waiter: Waiter) -> CallResult:
        step, call = pending.step, pending.recorded
        if call and not await self._await_turn(pending, call, waiter):
            self._leave_record()
        if step.sort == "predict":
            now = self._ours(partial(self.simulation.predict, step))
            then = step.restore(call.reply) if call and call.status == "returned" else now
            # The tool's record has grown since, and that is no change of memory.
            return CallResult(replace(now, right=then.right, wrong=then.wrong))
        if step.sort in ("tool", "effect"):
            return self._answer_tool(step, call)
        if call and call.status in ("returned", "raised"):
            if step.sort != "recall" or step.simulate is None:
                return self._restored(step, call)
        elif step.stream and call:
            self.halt(UnknownHalt("It reads a stream beyond what is on record."))
        outcome = pending.outcome or CallResult(self._simulate(step))
        if call and _texts(encoded(step, outcome).json) != _texts(call.reply):
            self._leave_record()
        return outcome

    def _answer_tool(self, step: Step[Any], call: Call | None) -> CallResult:
        if call and call.status in ("returned", "raised"):
            self.simulation.calls.append(call)
            return self._restored(step, call)
        if step.simulate:
            outcome = CallResult.of(step.simulate)  # What it raises is the handler's to deal with.
        elif simulated := self._ours(partial(self.simulation.answer, step)):
            outcome = simulated
        elif step.sort == "effect":
            return CallResult(step.restore({"stubbed": step.name, **step.request}))
        else:
            self.halt(UnknownHalt(f"It needs a new call of {step.label}."))
        self.simulation.note(step, outcome)
        return outcome

    def _simulate(self, step: Step[Any]) -> Any:
        if step.simulate is None:
            self.halt(UnknownHalt(f"It needs a new call of {step.label}."))
        if step.sort == "llm" and not self._may_call_model:
            self.halt(UnknownHalt("Its prompt changes, so it needs a new model call."))
        return self._ours(step.simulate)

    def _ours(self, function: Callable[[], R]) -> R:
        try:
            return function()
        except Exception as error:  # noqa: BLE001 - our own fault must not pass for the handler's.
            self.halt(error)

    def _leave_record(self) -> None:
        """Stop enforcing the recorded order, because the rerun has left the record."""
        self.left_record = True
        self.order.abandon()


def effect_of(asked: Call | Step[Any]) -> dict[str, Json]:
    return {"name": asked.name or asked.sort, "request": asked.request}


def _counts(call: Call) -> bool:
    return call.status != "cancelled" if call.sort == "effect" else not call.cancelled


def _texts(hits: Json) -> Json:
    return [hit.get("text") for hit in hits] if isinstance(hits, list) else hits
