"""Maps errors to HTTP statuses and codes, from which the client rebuilds them."""

from dataclasses import dataclass

from minutebook.events import errors
from minutebook.events.errors import ForbiddenError, MinutebookError


class UnauthorizedError(MinutebookError):
    """The request has no key, or one that is unknown or revoked."""


class RateLimitedError(MinutebookError):
    """The key has exceeded its rate limit."""


class UnderWayError(errors.ConflictError):
    """An earlier request with the same idempotency key has no answer yet."""


class UnreachableError(MinutebookError):
    """A client cannot reach the server."""


class UpstreamError(MinutebookError):
    """The proxy cannot reach its provider."""


class InvalidError(MinutebookError):
    """A parameter is missing, unknown or of the wrong type."""


@dataclass(frozen=True, slots=True)
class Refusal:
    """The body of every response that is not a success."""

    error: str
    """A code that a program can rely on."""
    message: str
    """The cause, then the next step."""


_FORMS: dict[type[MinutebookError], tuple[int, str]] = {
    MinutebookError: (400, "bad_request"),
    UnauthorizedError: (401, "unauthorized"),
    ForbiddenError: (403, "forbidden"),
    errors.NotFoundError: (404, "not_found"),
    errors.CheckFailedError: (409, "check_failed"),
    errors.ConflictError: (409, "conflict"),
    errors.LostWriteError: (409, "lost_write"),
    errors.OvertakenError: (409, "overtaken"),
    errors.DamagedError: (409, "damaged"),
    errors.OutcomeUnknownError: (409, "outcome_unknown"),
    errors.SealedError: (409, "sealed"),
    UnderWayError: (409, "under_way"),
    errors.ErasedError: (410, "erased"),
    errors.TooLargeError: (413, "too_large"),
    InvalidError: (422, "invalid"),
    RateLimitedError: (429, "rate_limited"),
    UpstreamError: (502, "no_provider"),
    errors.BrokerError: (503, "unavailable"),
    errors.DatabaseError: (503, "unavailable"),
}
STATUSES = sorted({status for kind, (status, _) in _FORMS.items() if kind is not UpstreamError})


def status_of(error: MinutebookError) -> tuple[int, str]:
    """Return an error's HTTP status and its code."""
    return next(_FORMS[kind] for kind in type(error).__mro__ if kind in _FORMS)


def error_of(refusal: Refusal) -> MinutebookError:
    kinds = {code: kind for kind, (_, code) in _FORMS.items()}
    return kinds.get(refusal.error, MinutebookError)(refusal.message)
