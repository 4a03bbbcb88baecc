"""Runs a handler again: against its record, or against another memory."""

import asyncio
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Literal, NoReturn, TypeAlias

from minutebook.events.encoding import Json
from minutebook.events.redaction import redact
from minutebook.memory.decisions.decision import DecisionRecord, Ending
from minutebook.memory.decisions.handlers import BUILT_IN, Handler
from minutebook.memory.decisions.recorder import AsyncRecorder, Recorder, Sources
from minutebook.memory.decisions.tapes.base import Halt, Tape, departure
from minutebook.memory.decisions.tapes.reruns import (
    EndOfRecordHalt,
    ReplayTape,
    UnknownHalt,
    WhatIfTape,
)
from minutebook.memory.decisions.values import describe_error, plain, plain_error

Status: TypeAlias = Literal["identical", "diverged", "erased", "unreplayable", "unknown"]
"""Only a what-if can be "unknown": it needs a call that it may not make."""


@dataclass(frozen=True, slots=True)
class Rerun:
    """How a decision came out when it was run again."""

    id: str
    status: Status
    detail: str = ""
    result: Json = None
    effects: Sequence[dict[str, Json]] = field(default_factory=list)
    """In a what-if: the effects that would have been made."""
    code_changed: bool = False

    @property
    def identical(self) -> bool:
        return self.status == "identical"


def erased(identifier: str) -> Rerun:
    return Rerun(identifier, "erased", "What it rested on has been erased.")


def replay(handler: Handler, record: DecisionRecord) -> Rerun:
    tape = ReplayTape(record.calls, ordered=not handler.is_async, finished=bool(record.ending))
    ending = _run(handler, record, tape, _NoSources())
    if isinstance(tape.halted, EndOfRecordHalt) or (
        ending and not record.ending and not tape.unplayed
    ):
        return Rerun(record.id, "identical", "It was cut off, and agrees as far as it went.")
    if ending is None:
        return Rerun(record.id, "diverged", str(tape.halted))
    if tape.unplayed:
        skipped = tape.unplayed[0]
        how = _how(ending)
        detail = f"Step {skipped.ordinal}, {skipped.label}, is not reached: the handler {how}."
        return Rerun(record.id, "diverged", detail, ending.result)
    detail = _other_ending(record.ending, ending)
    return Rerun(record.id, "diverged" if detail else "identical", detail, ending.result)


def whatif(
    handler: Handler, record: DecisionRecord, sources: Sources, *, may_call_model: bool
) -> tuple[Rerun, Ending | None]:
    """What the decision would have been on the memory behind `sources`. No effect is made.

    The ending is None where that is unknown.
    """
    tape = WhatIfTape(record.calls, may_call_model=may_call_model)
    ending = _run(handler, record, tape, sources)
    if isinstance(tape.halted, UnknownHalt):
        return Rerun(record.id, "unknown", str(tape.halted)), None
    if tape.halted:
        raise tape.halted
    assert ending is not None
    recorded = record.ending and _answer_alone(handler, record.ending)
    detail = _other_effects(record, tape.effects) or _other_ending(
        recorded, _answer_alone(handler, ending)
    )
    status: Status = "diverged" if detail else "identical"
    return Rerun(record.id, status, detail, ending.result, tape.effects), ending


def _run(handler: Handler, record: DecisionRecord, tape: Tape, sources: Sources) -> Ending | None:
    """Return None if the tape halted it."""

    async def run_async() -> object:
        return await handler.call(AsyncRecorder(tape, sources), record.input)

    try:
        if handler.is_async:
            with ThreadPoolExecutor(1) as thread:  # The caller may have a loop running.
                result = thread.submit(asyncio.run, run_async()).result()
        else:
            result = handler.call(Recorder(tape, sources), record.input)
        ending = Ending(redact(plain(result, "The handler's result")))
    except Exception as error:  # noqa: BLE001 - raising is one way for a decision to come out.
        ending = Ending(redact(plain_error(error)), failed=True)
    except (Halt, BaseExceptionGroup):
        if not tape.halted:
            raise
    return None if tape.halted else ending


def _answer_alone(handler: Handler, ending: Ending) -> Ending:
    """Another memory may well lead to the same answer in other words, or at another cost."""
    if handler.path in BUILT_IN and isinstance(ending.result, dict) and not ending.failed:
        return Ending({"answer": ending.result.get("answer")})
    return ending


def _other_effects(record: DecisionRecord, now: list[dict[str, Json]]) -> str:
    """Their order does not count, since concurrent effects have none."""
    made = [{"name": c.name, "request": c.request} for c in record.calls if c.sort == "effect"]
    difference = departure("The effects differ: ", sorted(made, key=str), sorted(now, key=str))
    return f"{difference}." if difference else ""


def _other_ending(recorded: Ending | None, now: Ending) -> str:
    if recorded is None:
        return ""
    if _how(now) != _how(recorded):
        return f"The handler now {_how(now)}; on record it {_how(recorded)}."
    if now.failed:
        return ""
    difference = departure("The result differs: ", recorded.result, now.result)
    return f"{difference}." if difference else ""


def _how(ending: Ending) -> str:
    return f"raises {describe_error(ending.result)}" if ending.failed else "returns"


class _NoSources:
    """A replay has no live source."""

    def recall(self, *_: object) -> NoReturn:
        raise AssertionError("a replay made a live call")

    complete = recall
