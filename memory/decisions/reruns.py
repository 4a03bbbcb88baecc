"""Runs a handler again: against its record, or against another memory.

Call these only in a confined process, unless the handler is one of our own.
"""

import asyncio
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, TypeAlias, TypeVar

from minutebook.events.encoding import Json, encode, fields_of
from minutebook.events.redaction import REDACTED, redact
from minutebook.memory.decisions import codec, endings
from minutebook.memory.decisions.comparing import same_types
from minutebook.memory.decisions.decision import DecisionRecord, Ending, describe_error
from minutebook.memory.decisions.endings import Yields
from minutebook.memory.decisions.event_loop import SkippingLoop
from minutebook.memory.decisions.handlers import Handler
from minutebook.memory.decisions.predictions import Simulated
from minutebook.memory.decisions.recorder import AsyncRecorder, Recorder
from minutebook.memory.decisions.sources import Sources
from minutebook.memory.decisions.tapes.base import SLACK_SECONDS, Halt
from minutebook.memory.decisions.tapes.reruns import (
    DivergedHalt,
    EndOfRecordHalt,
    ReplayTape,
    RerunTape,
    UnknownHalt,
    UnrestorableHalt,
    WhatIfTape,
    effect_of,
)
from minutebook.memory.decisions.values import plain

T = TypeVar("T", bound=RerunTape)

Status: TypeAlias = Literal["identical", "diverged", "erased", "unreplayable", "unknown"]
"""Only a what-if can be "unknown": it needs a call that it may not make."""

Code: TypeAlias = Literal["current", "recorded"]
Isolation: TypeAlias = Literal["sandbox", "fork"]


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
    isolation: Isolation | None = None
    """Where a user's handler ran."""
    files_read: Sequence[str] = field(default_factory=list)
    """On recorded code: the files that it read or tried to, which were not stored with it."""
    libraries: Sequence[str] = field(default_factory=list)
    """On recorded code: the libraries whose version is not the recorded one."""
    simulated: Sequence[Simulated] = field(default_factory=list)
    """In a what-if: the calls that are not on record, and that the rulebook answered."""

    @property
    def identical(self) -> bool:
        return self.status == "identical"


def erased(identifier: str) -> Rerun:
    return Rerun(identifier, "erased", "What it rested on has been erased.")


def replay(
    handler: Handler,
    record: DecisionRecord,
    sources: Sources | None = None,
    *,
    trust: codec.Trust = "import",
) -> Rerun:
    """Run a decision on its record alone.

    Only the agent's methods in a decision of version 0.1, which recorded none, use `sources`.
    """

    def judge(tape: ReplayTape, ending: Ending | None) -> Rerun:
        skipped = tape.skipped()
        if isinstance(tape.halted, EndOfRecordHalt) or not (
            tape.halted or tape.finished or skipped
        ):
            return Rerun(record.id, "identical", "It was cut off, and agrees as far as it went.")
        if ending is None:
            return Rerun(record.id, "diverged", str(tape.halted))
        if skipped:
            how = _describe_ending(ending)
            detail = f"Step {skipped.ordinal}, {skipped.label}, is not reached: the handler {how}."
        else:
            expected = record.ending and handler.ending(record.ending)
            detail = _ending_difference(expected, ending, tape)
        return Rerun(record.id, "diverged" if detail else "identical", detail, ending.result)

    return _rerun(handler, record, sources or Sources(), ReplayTape, judge, trust)[0]


def whatif(
    handler: Handler,
    record: DecisionRecord,
    sources: Sources,
    *,
    may_call_model: bool,
    trust: codec.Trust = "import",
) -> tuple[Rerun, Ending | None]:
    """Rerun a decision on the memory behind `sources`. No effect is made.

    The ending is None if the outcome is unknown.
    """

    def open_tape(record: DecisionRecord, *, paced: bool) -> WhatIfTape:
        return WhatIfTape(
            record, sources, may_call_model=may_call_model and not record.unanswered, paced=paced
        )

    def judge(tape: WhatIfTape, ending: Ending | None) -> Rerun:
        if isinstance(tape.halted, UnknownHalt):
            cause = _UNANSWERED if record.unanswered else str(tape.halted)
            return Rerun(record.id, "unknown", cause)
        if tape.halted:
            raise tape.halted
        assert ending is not None
        simulated = tape.simulation.answered
        if simulated and ending.failed and ending.result["type"] in _OF_WRONG_TYPE:
            return Rerun(record.id, "unknown", _UNTYPED, simulated=simulated)
        recorded = record.ending and _answer_only(handler, record.ending)
        detail = _effects_difference(record, tape) or _ending_difference(
            recorded, _answer_only(handler, ending), tape
        )
        status: Status = "diverged" if detail else "identical"
        return Rerun(record.id, status, detail, ending.result, tape.effects, simulated=simulated)

    return _rerun(handler, record, sources, open_tape, judge, trust)


def _rerun(
    handler: Handler,
    record: DecisionRecord,
    sources: Sources,
    open_tape: Callable[..., T],
    judge: Callable[[T, Ending | None], Rerun],
    trust: codec.Trust,
) -> tuple[Rerun, Ending | None]:
    """Rerun with instant answers. If concurrent calls then diverge, retry at the recorded pace.

    The order alone does not show a time-out that cancelled nothing, as in `asyncio.wait`.
    """
    if cause := _unrestorable(record):
        return Rerun(record.id, "unreplayable", cause), None
    if handler.is_built_in:  # Any client may have written it: never wait for it.
        record = replace(record, calls=[replace(call, timing=None) for call in record.calls])
    for paced in (False, True):
        tape = open_tape(record, paced=paced)
        tape.trust = "builtin" if handler.is_built_in else trust
        ending = _run(handler, Recorder(tape, sources, record, handler.agent), record)
        if isinstance(tape.halted, UnrestorableHalt):
            cause = redact(str(tape.halted), tape.all_secrets())
            return Rerun(record.id, "unreplayable", cause), None
        rerun = judge(tape, ending)
        if rerun.identical or tape.left_record or not tape.order.concurrent:
            break
    if rerun.identical and (cause := _incomparable(record.ending)):
        return Rerun(record.id, "unreplayable", cause), None
    known = None if rerun.status == "unknown" else ending
    return _without_secrets(rerun, tape.all_secrets()), known


def _run(handler: Handler, recorder: Recorder, record: DecisionRecord) -> Ending | None:
    """Run the handler and return its ending, or None if the tape halted it."""
    tape, yields = recorder.tape, Yields() if handler.is_generator else None
    try:
        args, kwargs = handler.arguments(record, tape)
    except codec.RestoreError as error:
        tape.halted = UnrestorableHalt(f"Its input: {error}")
        return None
    try:
        with recorder.in_handler():
            if handler.is_async:
                with asyncio.Runner(loop_factory=SkippingLoop) as runner:
                    started = handler.function(AsyncRecorder(recorder), *args, **kwargs)
                    result = runner.run(_await(started, yields, recorder, record))
            else:
                result = _drain(handler.function(recorder, *args, **kwargs), yields)
        if record.untyped and record.ending and record.ending.types is None:
            result = plain(result, "The handler's result")
        ending = endings.ending(result, yields)
    except Exception as error:  # noqa: BLE001 - raising is one way for a decision to come out.
        ending = endings.ending(error, yields, failed=True)
    except asyncio.CancelledError:
        cut_off = record.ending is None
        tape.halted = tape.halted or (EndOfRecordHalt() if cut_off else DivergedHalt(_CANCELLED))
    except (Halt, BaseExceptionGroup):
        if not tape.halted:
            raise
    finally:
        tape.close()
    return None if tape.halted else ending


_OF_WRONG_TYPE = ("builtins:AttributeError", "builtins:TypeError")
_UNTYPED = "The handler cannot use a simulated result as JSON. Annotate what its tool returns."
_UNANSWERED = "The provider gave no whole answer, so there is none to compare with."
_CANCELLED = "The handler now ends by being cancelled."


def _drain(returned: Any, yields: Yields | None) -> object:
    if yields is None:
        return returned
    try:
        while True:
            yields.add(next(returned))
    except StopIteration as stop:
        return yields.result(stop.value)


async def _await(
    started: Any, yields: Yields | None, recorder: Recorder, record: DecisionRecord
) -> object:
    task = asyncio.current_task()
    if task and record.ending is None and any(call.cancelled for call in record.calls):
        # Its caller may have cancelled it, and the handler may have made calls to tidy up.
        task.get_loop().call_later(recorder.tape.timeout - SLACK_SECONDS / 2, task.cancel)
    try:
        if yields is None:
            return await started
        async for value in started:
            yields.add(value)
        return yields.result(None)
    finally:
        await asyncio.sleep(0)  # As it is live: a task that it has just created still begins.
        recorder.tape.close()


def _unrestorable(record: DecisionRecord) -> str | None:
    """Say why a record cannot be rerun, if the handler would get a placeholder for a secret."""
    if not record.sealed:
        return None
    given = ([c.reply, c.reply_types, c.yielded] for c in record.calls if c.sort != "recall")
    if REDACTED.encode() not in encode([record.input, record.input_types, *given]):
        return None
    return (
        "Its input, a result or an exception holds a sealed secret. Replay it as an operator, on a "
        "host that has the sealing key."
    )


def _incomparable(recorded: Ending | None) -> str | None:
    cause = codec.unrestorable(recorded.types) if recorded and recorded.types else None
    if recorded is None or cause is None or recorded.failed:
        return None
    return f"Its calls agree, but its result cannot be compared: it holds {cause}."


def _without_secrets(rerun: Rerun, secrets: Collection[str]) -> Rerun:
    detail, result, effects = redact([rerun.detail, rerun.result, list(rerun.effects)], secrets)
    simulated = [Simulated(**redact(fields_of(one), secrets)) for one in rerun.simulated]
    return replace(rerun, detail=detail, result=result, effects=effects, simulated=simulated)


def _answer_only(handler: Handler, ending: Ending) -> Ending:
    """Keep only a built-in handler's answer, since its wording and cost may differ harmlessly."""
    match ending.result:
        case {"answer": answer} if handler.is_built_in and not ending.failed:
            return Ending({"answer": answer})
    return ending


def _effects_difference(record: DecisionRecord, tape: WhatIfTape) -> str:
    """Describe how the effects differ from the record. Their order is ignored."""
    made = [effect_of(c) for c in record.calls if c.sort in ("effect", "remember") and not c.aside]
    old, new = (sorted(effects, key=str) for effects in (made, tape.effects))
    difference = tape.difference(old, new)
    return f"The effects differ: {difference}." if difference else ""


def _ending_difference(recorded: Ending | None, now: Ending, tape: RerunTape) -> str:
    if recorded is None:
        return ""
    before, after = _describe_ending(recorded), _describe_ending(now)
    if tape.difference(before, after):
        return f"The handler now {after}; on record it {before}."
    if difference := tape.difference(_text(recorded), _text(now)):
        return f"What it yields differs: {difference}."
    if now.failed:
        return ""
    if difference := tape.difference(recorded.result, now.result):
        return f"The result differs: {difference}."
    if not same_types(recorded.types, now.types, tape.tolerance):
        return "The result differs: it reads the same, and has other types."
    return ""


def _text(ending: Ending) -> Json:
    """Return what was yielded, ignoring how it was split into pieces."""
    return ending.yielded.get("value") if isinstance(ending.yielded, dict) else None


def _describe_ending(ending: Ending) -> str:
    return f"raises {describe_error(ending.result)}" if ending.failed else "returns"
