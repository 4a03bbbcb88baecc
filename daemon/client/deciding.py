"""Calling a handler so that its decision goes on record."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial, update_wrapper
from typing import Any, Generic, TypeVar

from minutebook.daemon.client.backend import Backend
from minutebook.daemon.service.decisions import recording
from minutebook.daemon.service.decisions.recording import Opening
from minutebook.daemon.service.decisions.sources import LiveSources
from minutebook.daemon.service.search import dispatch
from minutebook.daemon.session import Settings
from minutebook.events.redaction import redact
from minutebook.memory.decisions import handlers
from minutebook.memory.decisions.decision import Call, DecisionRecord, Ending
from minutebook.memory.decisions.handlers import Handler, Scorer
from minutebook.memory.decisions.recorder import AsyncRecorder, Recorder
from minutebook.memory.decisions.tapes.live import LiveTape
from minutebook.memory.decisions.threads import in_thread
from minutebook.memory.decisions.values import plain, plain_error, revived, revived_error
from minutebook.workers import genai

R = TypeVar("R")
S = TypeVar("S", bound=Scorer)


@dataclass(frozen=True, slots=True)
class Decision(Generic[R]):
    id: str
    result: R
    version: int
    """The version of memory that it was made on."""


def sources_at(
    backend: Backend, agent: str, settings: Settings, record: DecisionRecord, version: int
) -> LiveSources:
    return LiveSources(
        settings,
        lambda query: backend.call(dispatch.search, agent, query, record.subject, version).hits,
    )


class _Deciding(Generic[R]):
    def __init__(self, backend: Backend, settings: Settings, handler: Handler) -> None:
        self._backend, self._settings, self._handler = backend, settings, handler
        self._agent = handler.agent
        update_wrapper(self, handler.function, updated=())  # type: ignore[arg-type]

    def scorer(self, function: S) -> S:
        """Say how to score a rerun of a decision that has feedback, from 0 to 1, or None."""
        self._handler.scorer = function
        return function

    @cached_property
    def _code(self) -> int:
        return self._backend.call(recording.store_code, self._agent, self._handler.modules)

    def _open(
        self,
        args: Sequence[object],
        kwargs: Mapping[str, object],
        key: str | None,
        subject: str | None,
    ) -> "_Attempt[R]":
        handlers.stop_loading()
        handler, backend = self._handler, self._backend
        given = handler.input_of(args, kwargs)
        opening = Opening(redact(given), handler.path, self._code, _text(key), _text(subject))
        record = backend.call(recording.open_decision, self._agent, opening)

        def journal(call: Call) -> Call | None:
            return backend.call(recording.record_call, self._agent, record.id, call)

        return _Attempt(
            record,
            genai.ObservedTape(record, journal, ordered=not handler.is_async),
            sources_at(backend, self._agent, self._settings, record, record.version),
            run=lambda recorder: handler.call(recorder, given),
            close=lambda end: backend.call(recording.close_decision, self._agent, record.id, end),
            revive=lambda result: revived(result, handler.function),
        )


class Decider(_Deciding[R]):
    """A handler that `Agent.decides` has wrapped."""

    def __call__(
        self, /, *args: Any, key: str | None = None, subject: str | None = None, **kwargs: Any
    ) -> Decision[R]:
        """Decide once for each `key`. `subject` is the person or account that this is about."""
        with genai.deciding(self._agent) as span:
            attempt = self._open(args, kwargs, key, subject)
            span.set_attribute("minutebook.decision", attempt.record.id)
            if attempt.record.ending:
                return attempt.decision(attempt.record.ending)
            try:
                result = attempt.run(Recorder(attempt.tape, attempt.sources))
            except Exception as error:
                attempt.fail(error)
                raise
            return attempt.finish(result)


class AsyncDecider(_Deciding[R]):
    """An `async def` handler that `Agent.decides` has wrapped."""

    async def __call__(
        self, /, *args: Any, key: str | None = None, subject: str | None = None, **kwargs: Any
    ) -> Decision[R]:
        """Decide once for each `key`. `subject` is the person or account that this is about."""
        with genai.deciding(self._agent) as span:
            attempt = await in_thread(partial(self._open, args, kwargs, key, subject))
            span.set_attribute("minutebook.decision", attempt.record.id)
            if attempt.record.ending:
                return attempt.decision(attempt.record.ending)
            try:
                result = await attempt.run(AsyncRecorder(attempt.tape, attempt.sources))
            except Exception as error:
                await in_thread(partial(attempt.fail, error))
                raise
            return await in_thread(partial(attempt.finish, result))


@dataclass(frozen=True)
class _Attempt(Generic[R]):
    """One process's try at a decision. If its tape has halted, the decision stays open."""

    record: DecisionRecord
    tape: LiveTape
    sources: LiveSources
    run: Callable[[Recorder | AsyncRecorder], Any]
    close: Callable[[Ending], Ending]
    revive: Callable[[object], R]

    def finish(self, result: object) -> Decision[R]:
        self.tape.conclude()
        try:
            ending = Ending(plain(result, "The handler's result"))
        except Exception as error:
            self.fail(error)
            raise
        redacted = Ending(redact(ending.result))
        standing = self.close(redacted)
        return self.decision(ending if standing == redacted else standing)

    def fail(self, error: Exception) -> None:
        if not self.tape.halted:
            self.close(Ending(redact(plain_error(error)), failed=True))
        elif error is not self.tape.halted:
            raise self.tape.halted from error

    def decision(self, ending: Ending) -> Decision[R]:
        if ending.failed:
            raise revived_error(ending.result)
        return Decision(self.record.id, self.revive(ending.result), self.record.version)


def _text(value: object) -> str | None:
    """Keys and subjects often come as numbers or UUIDs."""
    return None if value is None else str(value)
