"""Writes files atomically, and reads key and checkpoint files that mail or editors reformatted."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from minutebook.events.decoding import decode
from minutebook.events.errors import MinutebookError

_LONGEST_TEXT = 64 * 1024


@contextmanager
def atomic_write(path: Path, *, replace: bool = True) -> Iterator[IO[bytes]]:
    """Write a file that only its owner can read. It appears once it is complete and on disk."""
    if path.exists() and not path.is_file():
        raise MinutebookError(f"{path} is not a regular file. Name a file to write.")
    target = path.resolve()
    try:
        descriptor, draft = tempfile.mkstemp(dir=target.parent, prefix=".minutebook-")
    except OSError as error:
        raise MinutebookError(
            f"Cannot write {path}: {error.strerror}. Choose a folder that you can write to."
        ) from error
    try:
        with os.fdopen(descriptor, "wb") as file:
            yield file
            file.flush()
            os.fsync(descriptor)
        (os.replace if replace else os.link)(draft, target)
    finally:
        Path(draft).unlink(missing_ok=True)


def read_short_text(path: Path) -> str:
    """Read and normalise the start of a checkpoint or key file. Both formats require UTF-8."""
    with path.open("rb") as file:
        return normalise_text(decode(file.read(_LONGEST_TEXT), path))


def normalise_text(text: str) -> str:
    """Remove what mail and editors add: a BOM, carriage returns, and space around lines."""
    return "\n".join(line.strip() for line in text.removeprefix("\ufeff").strip().splitlines())


def sync_folder(folder: Path) -> None:
    """Flush a folder's entries to disk, so that a file just written survives a power cut."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
