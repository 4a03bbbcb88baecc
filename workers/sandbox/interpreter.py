"""The Python that a sandbox starts, and what its exit status means."""

import signal
import sys
from pathlib import Path

from minutebook.events.errors import MinutebookError

PYTHON = Path(getattr(sys, "_base_executable", sys.executable)).resolve()
"""The interpreter's real path, so that the child sees no virtual environment."""

FLAGS = ("-S", "-P", "-B", "-X", "utf8")
"""No site-packages, no working folder on the path, no bytecode written."""

ENVIRONMENT = {"PYTHONHASHSEED": "0"}


class StartError(MinutebookError):
    """Python did not start. That is the machine's fault, since no generated code has run."""

    def __init__(self, cause: object) -> None:
        super().__init__(
            f"Python cannot start a child ({cause}). Check the machine's process limits."
        )
        self.cause = str(cause)


def fatal_signal(status: int) -> int | None:
    """Return the signal that ended a child, if any. bubblewrap reports it as a shell does."""
    number = status - 128 if status > 128 else -status
    return number if number in signal.valid_signals() else None
