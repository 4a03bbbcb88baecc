"""The parent's end of the channel. It requests reruns, answers their calls, and times them."""

import time
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import TypeVar

from minutebook.events.encoding import Json
from minutebook.events.errors import DatabaseError
from minutebook.events.redaction import redact
from minutebook.memory.decisions import codec
from minutebook.memory.decisions.code import Snapshot
from minutebook.memory.decisions.code.declared import stamp
from minutebook.memory.decisions.decision import DecisionRecord, Ending
from minutebook.memory.decisions.predictions import ToolQuery
from minutebook.memory.decisions.reruns import Rerun, Status
from minutebook.memory.decisions.sources import Query, Sources
from minutebook.memory.model import Request
from minutebook.workers.isolation.channel import validated
from minutebook.workers.isolation.child import Finished, Loaded
from minutebook.workers.isolation.processes import ChildProcess
from minutebook.workers.isolation.pure_tools import PureCall, PureTools, outcome_of

T = TypeVar("T")

RERUN_SECONDS = 20.0
"""A rerun's time limit is this plus twice the decision's time, without the parent's work."""
_LONGEST_SECONDS = 3600.0
_LOAD_SECONDS = 60.0
_UNWIND_SECONDS = 0.25
"""How long a handler may take to stop after a blocked call, if its child is to be reused."""


class _ChildError(Exception):
    """The child can no longer be used. The message completes "the handler"."""


class RerunChild:
    """The parent's handle on a child that reruns handlers. One thread at a time may use it."""

    def __init__(
        self, process: ChildProcess, *, forked: bool = False, recorded: bool = False
    ) -> None:
        self.process = process
        self.loaded = Loaded()
        self._stamps: dict[str, str] = {}
        self._pure_tools = PureTools(forked=forked, recorded=recorded)
        self._seconds = self._seconds_left = _LOAD_SECONDS

    def has_started(self) -> bool:
        """Wait for a new interpreter to come up."""
        with suppress(_ChildError):
            return bool(self._receive() == ["started"])
        self.process.close()
        return False

    def load(
        self, module: str, snapshot: Snapshot | None, argv: Sequence[str], sources: Sources
    ) -> None:
        try:
            self._send(module, snapshot, argv)
            while (message := self._receive())[0] == "read":
                self._send(self._answer(message, sources))
            self.loaded = _checked(Loaded, message[-1])
        except _ChildError as error:
            self.loaded = Loaded(problem=f"Module {module!r} does not load: it {error}.")
        self._stamps |= self.loaded.stamps
        if not self.loaded.handlers:
            self.process.close()

    def is_stale(self) -> bool:
        """Whether a file that it has read has changed since."""
        return any(str(stamp(file)) != was for file, was in self._stamps.items())

    def rerun(
        self,
        record: DecisionRecord,
        sources: Sources,
        *,
        what_if: bool,
        may_call_model: bool,
        may_call_tools: bool,
        trust: codec.Trust,
    ) -> tuple[Rerun, Ending | None]:
        permitted = {"recall", "search", "predict"} if what_if else set()
        if what_if and may_call_tools:
            permitted.add("pure")
        if what_if and may_call_model:
            permitted.add("complete")
        if record.untyped:  # Version 0.1 did not record the agent's methods.
            permitted |= {"search", "read"}
        self._allow(min(RERUN_SECONDS + 2 * record.seconds, _LONGEST_SECONDS))
        try:
            self._send(
                record, what_if, may_call_model, trust if isinstance(trust, str) else [*trust]
            )
            finished = self._serve(sources, permitted)
        except _ChildError as error:
            self.process.close()
            finished = Finished(fault=f"The handler {error}.")
        except BaseException:  # A source has failed, or the caller was interrupted.
            self.process.close()
            raise
        self._stamps |= finished.stamps
        rerun, ending = finished.rerun, finished.ending
        if finished.fault or rerun is None:
            status: Status = "unknown" if what_if else "diverged"
            rerun, ending = Rerun(record.id, status, redact(finished.fault)), None
        isolation, files = self.process.isolation, finished.files_read
        return replace(rerun, id=record.id, isolation=isolation, files_read=files), ending

    def _serve(self, sources: Sources, permitted: Collection[str]) -> Finished:
        while True:
            match self._receive():
                case ["done", finished]:
                    return _checked(Finished, finished)
                case ["bypass", str(detail)]:
                    return replace(self._await_unwind(), fault=detail)
                case [str(source), *_] as message if source in permitted:
                    self._send(self._answer(message, sources))
                case ["pure", *_]:
                    self._send(None)  # The child runs it itself, if it can.
                case _:
                    raise _ChildError("asks for something that this rerun may not have")

    def _answer(self, message: Json, sources: Sources) -> object:
        match message:
            case ["recall", query]:
                return sources.recall(_checked(Query, query))
            case ["search", query, str() | None as subject, at]:
                moment = at if at is None or isinstance(at, int) else _checked(datetime, at)
                search = partial(sources.search, _checked(Query, query), subject, moment)
                return outcome_of(search, ours=(DatabaseError,))
            case ["read", call]:
                read = partial(_read, sources, _checked(codec.Encoded, call))
                return outcome_of(read, ours=(DatabaseError,))
            case ["predict", query]:
                return sources.predict(_checked(ToolQuery, query))
            case ["complete", str() | None as model, request]:
                return sources.complete(model, replace(_checked(Request, request), sources=()))
            case ["pure", call, bool(may_import)]:
                asked = _checked(PureCall, call)
                return self._pure_tools.answer(asked, sources, may_import=may_import)
        raise _ChildError("damages its channel")

    def _await_unwind(self) -> Finished:
        self._allow(_UNWIND_SECONDS)
        with suppress(_ChildError):
            match self._receive():
                case ["done", finished]:
                    return _checked(Finished, finished)
        self.process.close()
        return Finished()

    def _allow(self, seconds: float) -> None:
        self._seconds = self._seconds_left = seconds

    def _send(self, *message: object) -> None:
        self._timed(partial(self.process.channel.send, *message))

    def _receive(self) -> list[Json]:
        message = self._timed(self.process.channel.receive)
        if not (isinstance(message, list) and message):
            raise _ChildError("damages its channel")
        return message

    def _timed(self, transfer: Callable[[], T]) -> T:
        started = time.monotonic()
        self.process.channel.socket.settimeout(max(self._seconds_left, 1e-3))
        try:
            return transfer()
        except TimeoutError:
            raise _ChildError(f"runs for over {self._seconds:.0f} seconds") from None
        except (EOFError, ConnectionError):
            raise _ChildError(self.process.cause_of_exit()) from None
        except (ValueError, RecursionError):
            raise _ChildError("damages its channel") from None
        finally:
            self._seconds_left -= time.monotonic() - started


def _read(sources: Sources, call: codec.Encoded) -> object:
    return sources.read(*codec.decode(call, trust="loaded"))


def _checked(kind: type[T], value: Json) -> T:
    try:
        return validated(kind, value)
    except ValueError:
        raise _ChildError("damages its channel") from None
