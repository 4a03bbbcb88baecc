"""Back-off for calls that may work later."""

from collections.abc import Callable
from contextlib import closing

import tenacity

from minutebook.memory.model import (
    RETRY_OPTIONS,
    ModelError,
    Reply,
    Request,
    Stream,
)

_BACK_OFF = tenacity.wait_exponential(max=60) + tenacity.wait_random(0, 0.5)
_LONGEST_WAIT = 300.0


def complete(model: Callable[[Request], Reply], request: Request, attempts: int) -> Reply:
    """Try up to `attempts` times, or as the request's `num_retries` says. Then raise.

    It gives up at once on a server that asks for over five minutes, rather than hold a worker.
    """
    return _retrying(request, attempts)(model, request)


def stream(model: Callable[[Request], Stream], request: Request, attempts: int) -> Stream:
    """Like `complete`, but only until the first piece, which cannot be taken back."""

    def start() -> tuple[str | Reply, Stream]:
        pieces = model(request)
        return next(pieces), pieces

    first, rest = _retrying(request, attempts)(start)
    with closing(rest):
        yield first
        yield from rest


def _retrying(request: Request, attempts: int) -> tenacity.Retrying:
    asked = (request.options.get(name) for name in RETRY_OPTIONS)
    attempts = next((1 + retries for retries in asked if retries is not None), attempts)
    return tenacity.Retrying(
        retry=tenacity.retry_if_exception(_worth_retrying),
        stop=tenacity.stop_after_attempt(attempts),
        wait=_wait,
        reraise=True,
    )


def _worth_retrying(error: BaseException) -> bool:
    return isinstance(error, ModelError) and error.transient and (error.wait or 0) <= _LONGEST_WAIT


def _wait(state: tenacity.RetryCallState) -> float:
    error = state.outcome.exception() if state.outcome else None
    asked = error.wait if isinstance(error, ModelError) else None
    return max(_BACK_OFF(state), asked or 0)
