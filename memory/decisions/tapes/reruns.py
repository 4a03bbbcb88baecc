"""The tapes of reruns. None of them writes the record."""

from minutebook.events.encoding import Json
from minutebook.events.redaction import redact
from minutebook.memory.decisions.decision import Call
from minutebook.memory.decisions.tapes.base import Halt, Step, Tape, answer


class DivergedHalt(Halt):
    """The handler asks for something other than it did."""


class UnknownHalt(Halt):
    """The handler needs an answer that the record lacks."""


class EndOfRecordHalt(Halt):
    """The original was cut off here."""


class UnrecordedTape(Tape):
    """Makes each call, and keeps none. A gate's rerun is no decision."""

    def __init__(self) -> None:
        super().__init__((), ordered=True)

    def play(self, step: Step) -> Json:
        return step.perform("")


class ReplayTape(Tape):
    """Has no way to make a live call. It halts at the first request that differs."""

    def __init__(self, calls: list[Call], *, ordered: bool, finished: bool) -> None:
        super().__init__(calls, ordered=ordered)
        self._finished, self._length = finished, len(calls)

    def play(self, step: Step) -> Json:
        call = self.take(step)
        if call and call.status != "intended":
            return answer(call)
        if call or not (self.unplayed or self._finished):
            self.halt(EndOfRecordHalt())
        if not self.unplayed:
            self.halt(DivergedHalt(f"Step {self._length + 1} is new: {step.label}."))
        nearest = next((c for c in self.unplayed if c.label == step.label), self.unplayed[0])
        expected = self.unplayed[0] if self._ordered else nearest
        difference = step.departure_from(expected)
        return self.halt(DivergedHalt(f"Step {expected.ordinal} differs: {difference}."))


class WhatIfTape(Tape):
    """Recalls afresh, stubs effects, and answers what else it can from the record."""

    def __init__(self, calls: list[Call], *, may_call_model: bool) -> None:
        super().__init__(calls, ordered=False)
        self._may_call_model = may_call_model
        self.effects: list[dict[str, Json]] = []

    def play(self, step: Step) -> Json:
        call = self.take(step)
        if step.sort == "effect":
            self.effects.append({"name": step.name, "request": redact(step.request)})
            if call is None or call.status == "intended":
                return {"stubbed": step.name, **step.request}
        if call and step.sort != "recall":
            return answer(call)
        if step.sort == "tool" and not step.repeatable:
            self.halt(UnknownHalt(f"It needs a new call of {step.label}."))
        if step.sort == "llm" and not self._may_call_model:
            self.halt(UnknownHalt("Its prompt changes, so it needs a new model call."))
        try:
            return step.perform("")
        except Exception as error:  # noqa: BLE001 - our own fault must not pass for the handler's.
            self.halt(error)
