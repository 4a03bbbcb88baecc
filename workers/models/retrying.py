"""Back-off for calls that may work later."""

import time
from collections.abc import Callable
from contextlib import closing
from typing import Generic, TypeVar

import tenacity

from minutebook.memory.model import (
    RETRY_OPTIONS,
    Model,
    ModelError,
    Reply,
    Request,
    Stream,
    StreamingModel,
)

_BACK_OFF = tenacity.wait_exponential(max=60) + tenacity.wait_random(0, 0.5)
_LONGEST_WAIT = 300.0


M = TypeVar("M", bound=Model, covariant=True)


class Retrying(Generic[M]):
    """Tries up to `attempts` times, or as the request's `num_retries` says. Then it raises.

    It gives up at once on a server that asks for over five minutes, rather than hold a worker.
    """

    def __init__(
        self, model: M, attempts: int, *, sleep: Callable[[float], None] = time.sleep
    ) -> None:
        self._model = model
        self._attempts = attempts
        self._sleep = sleep

    def complete(self, request: Request) -> Reply:
        return self._retrying(request)(self._model.complete, request)

    def stream(self: "Retrying[StreamingModel]", request: Request) -> Stream:
        """Try again only until the first piece, which cannot be taken back."""

        def start() -> tuple[str | Reply, Stream]:
            stream = self._model.stream(request)
            return next(stream), stream

        first, rest = self._retrying(request)(start)
        with closing(rest):
            yield first
            yield from rest

    def _retrying(self, request: Request) -> tenacity.Retrying:
        asked = (request.options.get(name) for name in RETRY_OPTIONS)
        attempts = next((1 + retries for retries in asked if retries is not None), self._attempts)
        return tenacity.Retrying(
            retry=tenacity.retry_if_exception(_worth_retrying),
            stop=tenacity.stop_after_attempt(attempts),
            wait=_wait,
            sleep=self._sleep,
            reraise=True,
        )


def _worth_retrying(error: BaseException) -> bool:
    return isinstance(error, ModelError) and error.transient and (error.wait or 0) <= _LONGEST_WAIT


def _wait(state: tenacity.RetryCallState) -> float:
    error = state.outcome.exception() if state.outcome else None
    asked = error.wait if isinstance(error, ModelError) else None
    return max(_BACK_OFF(state), asked or 0)
