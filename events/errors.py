"""The errors that users see. Each is one line: the cause, then the next step."""


class MinutebookError(Exception):
    """The input is bad, or a service is unreachable. Nothing was lost."""


class NotFoundError(MinutebookError):
    """The named agent, version, decision or item does not exist."""


class CheckFailedError(MinutebookError):
    """The request was valid, but a check refused it."""


class ForbiddenError(MinutebookError):
    """The caller's role or scope does not allow the request."""


class BrokerError(MinutebookError):
    """The broker is unreachable."""


class DatabaseError(MinutebookError):
    """The database is unreachable, is out of space, or denies access."""


class ErasedError(MinutebookError):
    """Something that the work needs has been erased."""


class DamagedError(CheckFailedError):
    """Stored bytes are not what was written."""


class ConflictError(CheckFailedError):
    """The request depends on state that has since changed."""


class LostWriteError(ConflictError):
    """The database lacks a write that it acknowledged, as after a failover. Send it again."""


class OvertakenError(ConflictError):
    """Another attempt at a decision has recorded its own calls in place of these."""


class TooLargeError(MinutebookError):
    """The input is over a stated limit."""


class UnencodableError(MinutebookError):
    """An event holds a value that the log has no form for. Nothing was sent to the database."""


class OutcomeUnknownError(MinutebookError):
    """An effect was begun and has no result on record. An operator must settle it."""


class SealedError(MinutebookError):
    """The work needs a sealed secret, and this host lacks the key that opens it."""
