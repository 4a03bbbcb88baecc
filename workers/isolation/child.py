"""The child's end of the channel: it confines itself, and then reruns decisions as it is asked.

parent: [module, snapshot, argv], to a new interpreter, which first sends ["started"]
child:  ["read", call], which the parent answers, any number of times
        ["done", Loaded]
parent: [record, what_if, may_call_model, trust], any number of times
child:  [source, *arguments], which the parent answers, any number of times
        ["bypass", detail] at once, if a call is blocked
        ["done", Finished]
"""

import gc
import inspect
import os
import socket
import sys
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from itertools import islice
from pathlib import Path
from typing import Any, NoReturn

from minutebook.events.encoding import Json
from minutebook.events.errors import MinutebookError
from minutebook.memory.decisions import codec, loading, reruns
from minutebook.memory.decisions.code import Snapshot
from minutebook.memory.decisions.decision import DecisionRecord, Ending
from minutebook.memory.decisions.handlers import Handler
from minutebook.memory.decisions.predictions import Prediction, ToolQuery
from minutebook.memory.decisions.reruns import Isolation, Rerun
from minutebook.memory.decisions.sources import Hit, Query, Sources
from minutebook.memory.model import Reply, Request
from minutebook.workers.isolation import pure_tools
from minutebook.workers.isolation.channel import Channel, validated
from minutebook.workers.isolation.confinement import bypasses, files, stack
from minutebook.workers.isolation.confinement.confine import Confinement
from minutebook.workers.isolation.confinement.recorded_code import RecordedCode

_THREAD_SECONDS, _DAEMON_SECONDS = 5.0, 0.2
"""How long a thread that a handler leaves running is waited for. A daemon may never end."""


@dataclass(frozen=True, slots=True)
class Loaded:
    handlers: dict[str, str] = field(default_factory=dict)
    """The file that defines each handler, by the handler's path."""
    problem: str = ""
    stamps: dict[str, str] = field(default_factory=dict)
    """The stamp of each of the user's files that the child read, to detect later changes."""


@dataclass(frozen=True, slots=True)
class Finished:
    rerun: Rerun | None = None
    ending: Ending | None = None
    fault: str = ""
    """Why there is no rerun."""
    files_read: Sequence[str] = ()
    stamps: dict[str, str] = field(default_factory=dict)


def main(isolation: Isolation, folder: str, end: int, lifeline: int) -> NoReturn:
    """Run as the main program of a new interpreter."""
    channel = Channel(socket.socket(fileno=end))
    confinement = Confinement(Path(folder), lifeline, [end])
    channel.send("started")
    module, snapshot, sys.argv[:] = channel.receive()
    code, found, problem, parent = None, {}, "", _Parent(channel)
    token = loading.reader.set(parent)
    try:
        if snapshot:
            code = RecordedCode(validated(Snapshot, snapshot), Path(folder, "code"))
        confinement.apply(private_devices=isolation == "sandbox")
        if code:
            code.install()
        found = loading.load(module)
    except MinutebookError as error:
        problem = str(error)
    loading.reader.reset(token)
    parent.close()
    defined = {path: file_of(handler) for path, handler in found.items()}
    server = _Server(channel, confinement, found, code)
    channel.send("done", Loaded(defined, problem, server.new_stamps()))
    server.serve()


def forked(handler: Handler, folder: Path, end: socket.socket, lifeline: int) -> NoReturn:
    """Run as a fork of the parent, which already has the handler."""
    gc.disable()
    confinement = Confinement(folder, lifeline, [end.fileno()])
    confinement.apply()
    confinement.adopt_fork()
    _Server(Channel(end), confinement, {handler.path: handler}, None).serve()


def file_of(handler: Handler) -> str:
    return str(inspect.unwrap(handler.function).__code__.co_filename)


class _Server:
    def __init__(
        self,
        channel: Channel,
        confinement: Confinement,
        handlers: Mapping[str, Handler],
        code: RecordedCode | None,
    ) -> None:
        self._channel, self._handlers, self._code = channel, handlers, code
        self._audit, self._descriptors = confinement.audit, confinement.descriptors
        self._read_at_load = set(self._audit.read)
        self._stamps_sent = 0
        stack.handler_files.update(map(file_of, handlers.values()))
        if code:
            code.finish_loading()
        confinement.finish_loading()

    def serve(self) -> NoReturn:
        with suppress(EOFError):
            while True:
                record, what_if, may_call_model, trust = self._channel.receive()
                trust = frozenset(trust) if isinstance(trust, list) else trust
                finished = self._rerun(
                    validated(DecisionRecord, record), what_if, may_call_model, trust
                )
                self._channel.send("done", finished)
        os._exit(0)

    def new_stamps(self) -> dict[str, str]:
        new = dict(islice(self._audit.stamps.copy().items(), self._stamps_sent, None))
        self._stamps_sent += len(new)
        if self._code is None:
            return new
        # The parent cannot see the checkout, whose stored copies never change.
        return {today: was for file, was in new.items() if (today := self._code.unstored(file))}

    def _rerun(
        self, record: DecisionRecord, what_if: bool, may_call_model: bool, trust: codec.Trust
    ) -> Finished:
        ended = None if what_if else record.time + timedelta(seconds=record.seconds)
        handler, parent = self._handlers[record.handler], _Parent(self._channel, ended)
        rerun, ending, fault = None, None, ""
        earlier = threading.enumerate()
        files.discard_logs()
        self._audit.read.clear()
        with bypasses.watching(parent.report_bypass) as watch:
            try:
                if what_if:
                    rerun, ending = reruns.whatif(
                        handler, record, parent, may_call_model=may_call_model, trust=trust
                    )
                else:
                    rerun = reruns.replay(handler, record, parent, trust=trust)
            except SystemExit as error:
                fault = f"The handler exits, with status {error.code}."
            except BaseException as error:  # noqa: BLE001 - the next decision must still run.
                fault = f"The handler is stopped by {type(error).__name__}: {error}"
            _join_leftover_threads(earlier)
            self._descriptors.flush()
        parent.close()
        return Finished(rerun, ending, watch.bypass or fault, self._unstored(), self.new_stamps())

    def _unstored(self) -> list[str]:
        if self._code is None:
            return []
        read = self._read_at_load | self._audit.imported | self._audit.read
        return sorted(set(filter(None, map(self._code.unstored, read))))


class _Parent(Sources):
    """Asks the parent for what one rerun, or the loading, needs. Any thread may call it."""

    def __init__(self, channel: Channel, ended: datetime | None = None) -> None:
        """`ended` is when the decision ended, if this is a replay."""
        self._channel, self._ended = channel, ended
        self._latest: datetime | None = None
        """When to search at, if not at the rerun's own version."""
        self._asking = threading.Lock()
        self._open = True

    def recall(self, query: Query) -> Sequence[Hit]:
        return validated(list[Hit], self._ask("recall", query))

    def search(self, query: Query, subject: str | None, at: int | datetime | None) -> Sequence[Hit]:
        at = self._latest if at is None else at
        hits: Sequence[Hit] = pure_tools.result_of(self._ask("search", query, subject, at))
        return hits

    def read(
        self, operation: str, agent: str, args: Sequence[object], kwargs: Mapping[str, object]
    ) -> Any:
        outcome = self._ask("read", codec.encode([operation, agent, list(args), dict(kwargs)]))
        return pure_tools.result_of(outcome)

    def remember(
        self, name: str, text: str, kind: str, subject: str | None, *, initial: bool
    ) -> dict[str, Json]:
        """Make later searches see this write, since version 0.1 recorded neither of them."""
        self._latest = self._ended
        return super().remember(name, text, kind, subject, initial=initial)

    def predict(self, query: ToolQuery) -> Prediction:
        return validated(Prediction, self._ask("predict", query))

    def complete(self, model: str | None, request: Request) -> Reply:
        return validated(Reply, self._ask("complete", model, request))

    def pure(
        self, function: Callable[..., Any], args: Sequence[object], kwargs: Mapping[str, object]
    ) -> Any:
        """Call a pure tool in the parent if it is loaded there, else here, else by import."""
        call = pure_tools.describe(function, args, kwargs)
        if outcome := self._ask("pure", call, False):
            return pure_tools.result_of(outcome)
        with bypasses.watching() as watch:
            try:
                result = super().pure(function, args, kwargs)
            except BaseException:
                if not watch.bypass:
                    raise
        if not watch.bypass:
            return result
        if outcome := self._ask("pure", call, True):
            return pure_tools.result_of(outcome)
        return bypasses.block("call a pure tool that reaches outside, and cannot be imported")

    def report_bypass(self, detail: str) -> None:
        """Tell the parent now, unless a message is in progress. `Finished` reports it too."""
        if self._asking.acquire(blocking=False):
            try:
                self._channel.send("bypass", detail)
            finally:
                self._asking.release()

    def close(self) -> None:
        """Close this rerun's use of the channel, in case one of its threads outlives it."""
        with self._asking:
            self._open = False

    def _ask(self, source: str, *arguments: object) -> Json:
        with self._asking:
            if not self._open:
                raise MinutebookError("The rerun has ended.")
            self._channel.send(source, *arguments)
            return self._channel.receive()[0]


def _join_leftover_threads(earlier: Sequence[threading.Thread]) -> None:
    """Wait briefly for threads that a handler left running, in case they make a blocked call."""
    started = time.monotonic()
    for thread in threading.enumerate():
        if thread not in earlier and not bypasses.is_pooled(thread):
            with suppress(RuntimeError):  # It is still starting, or is not Python's.
                deadline = started + (_DAEMON_SECONDS if thread.daemon else _THREAD_SECONDS)
                thread.join(max(0, deadline - time.monotonic()))
