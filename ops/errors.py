"""The error that set-up raises, in one line: the cause, then the next step."""

import errno
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from minutebook.events.errors import MinutebookError


class SetupError(MinutebookError):
    """A setting is wrong, or a service could not be installed, started or stopped."""


@contextmanager
def writing_to(folder: Path, setting: str) -> Iterator[None]:
    """Turn an `OSError` into advice. `setting` is the variable that moves `folder`."""
    try:
        yield
    except OSError as error:
        full = error.errno in (errno.ENOSPC, errno.EDQUOT)
        remedy = "Free some space" if full else "Make it a writable folder"
        raise SetupError(
            f"Cannot use {folder}: {error.strerror or error}. "
            f"{remedy}, or set {setting} to another folder."
        ) from error


def cause_in(output: str) -> str:
    """Return the line of a failed program's output that best says why it failed."""
    lines = [line.strip() for line in output.splitlines() if line.strip()]
    errors = [line for line in lines if re.search(r"FATAL|PANIC|[Ee]rror:|Failed", line)]
    return (errors or lines[-1:] or ["it gave no reason"])[0].rstrip(".")
