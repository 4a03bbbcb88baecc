"""One process's try at a decision: from opening its record to closing it."""

import asyncio
import logging
import os
import threading
from collections import defaultdict
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager, suppress
from dataclasses import asdict, dataclass, replace
from datetime import datetime
from functools import partial
from typing import Any, Generic, Self, TypeVar

from minutebook.daemon.client import about
from minutebook.daemon.client.backend import Backend
from minutebook.daemon.client.heartbeat import Heartbeat
from minutebook.daemon.client.journal import BackendJournal
from minutebook.daemon.service.control import items
from minutebook.daemon.service.control.items import Remembered
from minutebook.daemon.service.decisions import code, predicting
from minutebook.daemon.service.decisions.recording import Closing, Opening
from minutebook.daemon.service.decisions.sources import LiveSources
from minutebook.daemon.service.search import dispatch
from minutebook.daemon.session import Settings
from minutebook.events.encoding import Json, fields_of
from minutebook.events.errors import MinutebookError, NotFoundError, TooLargeError
from minutebook.events.names import normal
from minutebook.events.redaction import environment_secrets, redact, secrets_in
from minutebook.events.types.handling import Via
from minutebook.memory.decisions import codec, endings
from minutebook.memory.decisions.code import Snapshot
from minutebook.memory.decisions.decision import DecisionRecord, Ending
from minutebook.memory.decisions.endings import Yields
from minutebook.memory.decisions.handlers import Handler
from minutebook.memory.decisions.predictions import Prediction, ToolQuery
from minutebook.memory.decisions.recorder import Recorder
from minutebook.memory.decisions.sources import Hit, Query
from minutebook.memory.decisions.tapes.base import known_secrets
from minutebook.memory.decisions.tapes.retries import refuse_placeholders
from minutebook.memory.decisions.threads import in_thread
from minutebook.memory.decisions.values import by_parameter
from minutebook.workers import genai

R = TypeVar("R")
T = TypeVar("T")

_logger = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Decision(Generic[R]):
    id: str
    result: R
    version: int
    """The version of memory that it was made on."""


@dataclass(frozen=True, slots=True)
class Labels:
    """What a decision is filed under."""

    key: str | None
    subject: str | None
    conversation: str | None
    via: Via = "handler"
    follows: str | None = None

    @classmethod
    def of(
        cls, agent: str, key: object, subject: object, conversation: object, via: Via = "handler"
    ) -> Self:
        """What a call leaves out is taken from the `about` block that it is made in."""
        block = about.current(agent)
        subject = block.subject if subject is None else normal(str(subject))
        conversation = block.conversation if conversation is None else conversation
        return cls(_text(key), _text(subject), _text(conversation), via)


class BoundHandler:
    """A handler, and the agent whose decisions it makes."""

    def __init__(self, backend: Backend, settings: Settings, handler: Handler) -> None:
        self.backend, self.settings, self.handler = backend, settings, handler
        self.heartbeat = Heartbeat(backend, handler.agent)
        self._stored: tuple[Snapshot, int] | None = None
        self._storing: defaultdict[int, threading.Lock] = defaultdict(threading.Lock)
        """By process, since a forked child lacks the thread that may hold its parent's."""

    def code(self, *, afresh: bool = False) -> int:
        """Store the handler's current code if need be, and return its position."""
        snapshot, stored = self.handler.tracker.snapshot(), self._stored
        if stored and stored[0] is snapshot and not afresh:
            return stored[1]
        with self._storing[os.getpid()]:
            if self._stored is stored or not self._stored:  # No other thread has just done it.
                known = environment_secrets(asdict(snapshot))
                agent = self.handler.agent
                self._stored = (
                    snapshot,
                    self.backend.call(code.store_snapshot, agent, snapshot, known),
                )
        return self.code()


class Attempt(Generic[R]):
    """One try at a decision. If the tape halts or it is interrupted, the decision stays open."""

    def __init__(self, binding: BoundHandler, given: codec.Encoded, labels: Labels) -> None:
        self._binding, handler, self.labels = binding, binding.handler, labels
        self.histories: Sequence[str] = ()
        """What a later call to a provider may give, to join this one's conversation."""
        named = by_parameter(handler.function, [None, *given.json["args"]])
        secrets = secrets_in([given.json, given.types, named])
        opening = Opening(
            input=given.json,
            handler=handler.path,
            types=given.types,
            secrets=sorted(secrets),
            **fields_of(labels),
        )
        try:
            self._open(opening, afresh=False)
        except NotFoundError:  # The database has lost the stored code, as after a restore.
            self._open(opening, afresh=True)
        self.record = record = self._journal.record
        about.current(handler.agent).decisions.append(record.id)
        self.tape = genai.TracedTape(record, self._journal)
        self.tape.secrets |= secrets
        sources = _DecisionSources(binding, labels.subject, record)
        self.recorder = Recorder(self.tape, sources, record, handler.agent)
        self._yields = Yields() if handler.is_generator else None

    def yielded(self, value: T) -> T:
        """Note what a generator yields."""
        if self._yields:
            self._yields.add(value)
        return value

    def finish(self, result: object) -> Decision[R]:
        self._suspend()
        self.tape.check_complete()
        value: Any = self._yields.result(result) if self._yields else result
        if competitor := self._close(value, failed=False):
            return self.earlier(competitor)
        return Decision(self.record.id, value, self.record.version)

    @contextmanager
    def guarded(self) -> Iterator[None]:
        """Record the failure of the handler that runs in this block, if it fails."""
        try:
            yield
        except BaseException as error:
            self.fail(error)
            raise

    @asynccontextmanager
    async def guarded_async(self) -> AsyncIterator[None]:
        try:
            try:
                yield
            finally:
                await asyncio.sleep(0)  # A task that it has just created still begins its call.
                self.tape.close()
        except BaseException as error:
            await in_thread("journal", partial(self.fail, error))
            raise

    def earlier(self, ending: Ending) -> Decision[R]:
        """Return the decision as another attempt ended it."""
        if self.record.untyped and ending.attempt is None:
            refuse_placeholders(ending.result)
        handler = self._binding.handler
        result = endings.restored(handler.ending(ending), handler.function)
        return Decision(self.record.id, result, self.record.version)

    def fail(self, error: BaseException) -> None:
        if not isinstance(error, Exception):  # It was cancelled or interrupted, and did not end.
            with suppress(MinutebookError):
                self._suspend()
        elif not self.tape.halted:
            self._suspend()
            self._close(error, failed=True)
        elif error is not self.tape.halted:
            raise self.tape.halted from error

    def _suspend(self) -> None:
        """Record the calls that the handler has left in flight."""
        self.tape.close()
        self.tape.flush()

    def _open(self, opening: Opening, *, afresh: bool) -> None:
        binding = self._binding
        self._code = binding.code(afresh=afresh)
        opening = replace(opening, code=self._code)
        self._journal = BackendJournal(
            binding.backend, binding.handler.agent, opening, binding.heartbeat
        )

    def _close(self, value: object, *, failed: bool) -> Ending | None:
        ending, code = endings.ending(value, self._yields, failed=failed), self._binding.code()
        unchanged = code == self._code and not self.record.calls
        closing = Closing(None if unchanged else code, self.tape.timings(), self.histories)
        self.tape.note_secrets([ending.result, ending.types, ending.yielded])
        try:
            return self._journal.close(ending, closing, self.tape.secrets)
        except TooLargeError:
            stub = codec.opaque(value, "it is over the size limit")
            ending = Ending(stub.json, failed, stub.types)
            return self._journal.close(ending, closing, self.tape.secrets)


class _DecisionSources(LiveSources):
    """The sources of a live decision. No other sources write to memory."""

    def __init__(self, binding: BoundHandler, subject: str | None, record: DecisionRecord) -> None:
        self._call, self._agent = binding.backend.call, binding.handler.agent
        find = partial(self.search, subject=subject, at=record.version)
        self._decision = record.id
        super().__init__(binding.settings, find, built_in=binding.handler.is_built_in)

    def search(self, query: Query, subject: str | None, at: int | datetime | None) -> Sequence[Hit]:
        query = replace(query, text=redact(query.text, known_secrets()))
        return self._call(dispatch.search, self._agent, query, subject, at).hits

    def predict(self, query: ToolQuery) -> Prediction:
        query = replace(query, request=redact(query.request, known_secrets()))
        return self._call(predicting.predict_call, self._agent, self._decision, query)

    def remember(
        self, name: str, text: str, kind: str, subject: str | None, *, initial: bool
    ) -> dict[str, Json]:
        name, text = (redact(part, known_secrets()) for part in (name, text))
        report = self._call(
            items.remember,
            self._agent,
            name,
            text,
            kind=kind,
            subject=subject,
            initial=initial,
            as_agent=True,
            compare=False,
        )
        return {"version": warn_if_waiting(report).version, "revision": report.revision}


def warn_if_waiting(report: Remembered) -> Remembered:
    if report.state == "waiting":
        _logger.warning("The item is not in memory yet: it waits for a gate or a person.")
    return report


def _text(value: object) -> str | None:
    """Convert a key or a subject to text, since they often come as numbers or UUIDs."""
    return None if value is None else str(value)
