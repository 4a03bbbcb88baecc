"""The errors that users see. Each is one line: the cause, then the next step."""


class MinutebookError(Exception):
    """Bad input or a service out of reach. Nothing was lost."""


class NotFoundError(MinutebookError):
    """The named agent, version, decision or item does not exist."""


class CheckFailedError(MinutebookError):
    """A check said no: the request was understood, and refused on its merits."""


class BrokerError(MinutebookError):
    """The broker is out of reach."""


class DatabaseError(MinutebookError):
    """The database is out of reach, out of space, or refuses us."""


class ErasedError(MinutebookError):
    """Something that the work needs has been erased."""


class DamagedError(CheckFailedError):
    """Stored bytes are not what was written."""


class ConflictError(CheckFailedError):
    """The request rests on a state of things that no longer holds."""


class LostWriteError(ConflictError):
    """The database lacks a write that it acknowledged, as after a failover. Send it again."""


class TooLargeError(MinutebookError):
    """The input is over a stated limit."""


class OutcomeUnknownError(MinutebookError):
    """An effect was begun and has no result on record. An operator must settle it."""


class SealedError(MinutebookError):
    """The work needs a sealed secret, and this host lacks the key that opens it."""
