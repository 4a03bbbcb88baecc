"""One process's try at a decision: from opening its record to closing it."""

import asyncio
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Generic, Self, TypeVar

from minutebook.daemon.client import about
from minutebook.daemon.client.binding import BoundHandler
from minutebook.daemon.client.journal import BackendJournal
from minutebook.daemon.client.sources import DecisionSources
from minutebook.daemon.service.decisions.recording import Closing, Opening
from minutebook.events.encoding import fields_of
from minutebook.events.errors import MinutebookError, NotFoundError, TooLargeError
from minutebook.events.names import normal
from minutebook.events.redaction import secrets_in
from minutebook.events.types.handling import Via
from minutebook.memory.decisions import codec, endings
from minutebook.memory.decisions.decision import Ending
from minutebook.memory.decisions.endings import Yields
from minutebook.memory.decisions.recorder import Recorder
from minutebook.memory.decisions.tapes.journal import Overtaken
from minutebook.memory.decisions.tapes.live import catch_up_callers
from minutebook.memory.decisions.tapes.retries import refuse_placeholders
from minutebook.memory.decisions.threads import in_thread
from minutebook.memory.decisions.values import by_parameter
from minutebook.workers import genai

R = TypeVar("R")
T = TypeVar("T")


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


class Attempt(Generic[R]):
    """One try at a decision. If the tape halts or it is interrupted, the decision stays open."""

    def __init__(self, binding: BoundHandler, given: codec.Encoded, labels: Labels) -> None:
        self._binding, handler, self.labels = binding, binding.handler, labels
        self._given = given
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
        catch_up_callers()
        try:
            self._open(opening, afresh=False)
        except NotFoundError:  # The database has lost the stored code, as after a restore.
            self._open(opening, afresh=True)
        self.record = record = self._journal.record
        about.current(handler.agent).decisions.append(record.id)
        # A generator cannot start again, and its reader may exit without closing it.
        self.tape = genai.TracedTape(record, self._journal, may_hold=not handler.is_generator)
        self.tape.secrets |= secrets
        sources = DecisionSources(binding, labels.subject, record)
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
    def unless_overtaken(self) -> Iterator[None]:
        """Leave the block quietly if another attempt overtakes this one."""
        try:
            yield
        except Overtaken as stop:
            if stop is not self.tape.halted:
                raise
            with suppress(ValueError):  # The next attempt adds it again.
                about.current(self._binding.handler.agent).decisions.remove(self.record.id)

    def arguments(
        self, args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> tuple[tuple[Any, ...], dict[str, Any]]:
        """Return the arguments to start again with: these, unless the handler has changed them."""
        if codec.encode({"args": list(args), "kwargs": kwargs}) == self._given:
            return args, kwargs
        copy = codec.decode(self._given, trust="loaded")
        return tuple(copy["args"]), copy["kwargs"]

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
        halted = self.tape.halted
        if _is_interruption(error):  # The decision did not end.
            with suppress(MinutebookError, Overtaken):
                self._suspend()
            self._journal.try_to_flush()
        elif not halted:
            self._suspend()
            self._close(error, failed=True)
        else:
            self._journal.try_to_flush()
            if error is not halted:
                raise halted from error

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
            with suppress(TooLargeError):
                return self._journal.close(ending, closing, self.tape.secrets)
            stub = codec.opaque(value, "it is over the size limit")
            ending = Ending(stub.json, failed, stub.types)
            return self._journal.close(ending, closing, self.tape.secrets)
        except Overtaken as stop:
            self.tape.halt(stop)


def _is_interruption(error: BaseException) -> bool:
    """Whether the handler was cancelled or interrupted. A task group wraps what its tasks raise."""
    if isinstance(error, BaseExceptionGroup):
        return any(map(_is_interruption, error.exceptions))
    return not isinstance(error, Exception | Overtaken)


def _text(value: object) -> str | None:
    """Convert a key or a subject to text, since they often come as numbers or UUIDs."""
    return None if value is None else str(value)
