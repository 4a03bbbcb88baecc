"""File locks that the kernel frees when their last holder dies, however it dies.

Both kinds yield a descriptor. A child that is passed it holds the lock too.
"""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def locked(path: Path) -> Iterator[int]:
    """Wait for the lock, and hold it until the block ends."""
    with path.open("ab") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        try:
            yield file.fileno()
        finally:
            # Closing is not enough: another thread may have forked meanwhile.
            fcntl.flock(file, fcntl.LOCK_UN)


@contextmanager
def locked_or_raise(path: Path) -> Iterator[int]:
    """Take the lock, or raise BlockingIOError. A child keeps it after the block ends."""
    with path.open("ab") as file:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield file.fileno()
