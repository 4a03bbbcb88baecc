"""The wrappers that `Agent.decides` puts around handlers, to record their decisions."""

from collections.abc import Callable
from functools import partial, update_wrapper
from typing import Any, Generic, TypeVar, cast

from minutebook.daemon.client import unrecorded
from minutebook.daemon.client.attempt import Attempt, Labels
from minutebook.daemon.client.attempt import Decision as Decision
from minutebook.daemon.client.binding import BoundHandler
from minutebook.daemon.client.streaming import (
    AsyncStreamingDecision,
    GeneratorCall,
    StreamingDecision,
)
from minutebook.events import subjects
from minutebook.events.names import Subject
from minutebook.memory.decisions import handlers, recorder
from minutebook.memory.decisions.handlers import Scorer
from minutebook.memory.decisions.recorder import AsyncRecorder, Recorder
from minutebook.memory.decisions.tapes.step import Step
from minutebook.memory.decisions.threads import in_thread
from minutebook.workers import genai

_CONVERSATION = "conversation"

R = TypeVar("R")
S = TypeVar("S", bound=Scorer)
D = TypeVar("D", bound=StreamingDecision[Any] | AsyncStreamingDecision[Any])


class _Deciding:
    def __init__(self, binding: BoundHandler) -> None:
        self._binding, self._handler = binding, binding.handler
        update_wrapper(self, self._handler.function, updated=())  # type: ignore[arg-type]

    def scorer(self, function: S) -> S:
        """Say how to score a rerun of a decision that has feedback, from 0 to 1, or None."""
        self._handler.scorer = function
        return function

    def _opener(
        self, args: tuple[Any, ...], kwargs: dict[str, Any], key: object, subject: object
    ) -> Callable[[], Attempt[Any]]:
        """Take a copy of the input now. The function returned opens the decision, and blocks.

        `conversation` is taken out of `kwargs`, unless the handler has a place for it.
        """
        handlers.stop_loading()
        handler, conversation = self._handler, kwargs.get(_CONVERSATION)
        if _CONVERSATION not in handler.signature.parameters and not self._takes_any_keyword:
            kwargs.pop(_CONVERSATION, None)
        elif not subjects.can_name_conversation(conversation):
            conversation = None  # It is the handler's own, such as a transcript.
        labels = Labels.of(handler.agent, key, subject, conversation)
        return partial(Attempt, self._binding, handler.input_of(args, kwargs), labels)

    @property
    def _takes_any_keyword(self) -> bool:
        parameters = self._handler.signature.parameters.values()
        return any(one.kind is one.VAR_KEYWORD for one in parameters)

    def _as_step(self, outer: Recorder, call: Any, /, *args: Any, **kwargs: Any) -> Step[Any]:
        return outer.steps.decide(self._handler.function.__name__, call, *args, **kwargs)


class Decider(_Deciding, Generic[R]):
    """A handler that `Agent.decides` has wrapped."""

    def __call__(
        self, /, *args: Any, key: str | None = None, subject: Subject | None = None, **kwargs: Any
    ) -> Decision[R]:
        """Decide once for each `key`. `subject` is the person or account that this is about."""
        if old := unrecorded.rerunning():
            return cast(Decision[R], unrecorded.result(old, self._handler.function.__name__))
        if (outer := recorder.current()) and not outer.tape.untyped:
            step = self._as_step(outer, self.__call__, *args, key=key, subject=subject, **kwargs)
            nested: Decision[R] = outer.play(step)
            return nested
        with genai.deciding(self._handler.agent) as span:
            open_attempt = self._opener(args, kwargs, key, subject)
            while True:
                attempt: Attempt[R] = open_attempt()
                span.set_attribute("minutebook.decision", attempt.record.id)
                if attempt.record.ending:
                    return attempt.earlier(attempt.record.ending)
                with attempt.unless_overtaken():
                    with attempt.guarded(), attempt.recorder.in_handler():
                        result = self._handler.function(attempt.recorder, *args, **kwargs)
                    return attempt.finish(result)
                args, kwargs = attempt.arguments(args, kwargs)


class AsyncDecider(_Deciding, Generic[R]):
    """An `async def` handler that `Agent.decides` has wrapped."""

    async def __call__(
        self, /, *args: Any, key: str | None = None, subject: Subject | None = None, **kwargs: Any
    ) -> Decision[R]:
        """Decide once for each `key`. `subject` is the person or account that this is about."""
        if old := unrecorded.rerunning():
            return cast(Decision[R], unrecorded.result(old, self._handler.function.__name__))
        if (outer := recorder.current()) and not outer.tape.untyped:
            step = self._as_step(outer, self.__call__, *args, key=key, subject=subject, **kwargs)
            nested: Decision[R] = await outer.play_async(step)
            return nested
        with genai.deciding(self._handler.agent) as span:
            open_attempt = self._opener(args, kwargs, key, subject)
            while True:
                attempt: Attempt[R] = await in_thread("journal", open_attempt)
                span.set_attribute("minutebook.decision", attempt.record.id)
                if attempt.record.ending:
                    return attempt.earlier(attempt.record.ending)
                with attempt.unless_overtaken():
                    async with attempt.guarded_async():
                        with attempt.recorder.in_handler():
                            d = AsyncRecorder(attempt.recorder)
                            result = await self._handler.function(d, *args, **kwargs)
                    return await in_thread("journal", partial(attempt.finish, result))
                args, kwargs = attempt.arguments(args, kwargs)


class StreamingDecider(_Deciding, Generic[D]):
    """A generator, sync or async, that `Agent.decides` has wrapped."""

    def __call__(
        self, /, *args: Any, key: str | None = None, subject: Subject | None = None, **kwargs: Any
    ) -> D:
        """Decide once for each `key`. `subject` is the person or account that this is about."""
        call = GeneratorCall(self._handler, args, kwargs, self._opener(args, kwargs, key, subject))
        kind = AsyncStreamingDecision if self._handler.is_async else StreamingDecision
        return cast(D, kind(call))


def decider(binding: BoundHandler) -> Any:
    """Wrap a handler of any of the four kinds."""
    if binding.handler.is_generator:
        return StreamingDecider(binding)
    return (AsyncDecider if binding.handler.is_async else Decider)(binding)
