"""The API servers that run on a home. Each writes its URL to a file named for its pid.

The file outlives a killed server, and pids are reused. So it counts only while it is locked,
and the lock goes with the process.
"""

import fcntl
import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from minutebook.ops.embedded.home import Home
from minutebook.ops.embedded.processes import KILL_SECONDS, wait_until


@contextmanager
def registered(home: Home, url: str) -> Iterator[None]:
    pid_file = home.run / f"{os.getpid()}.server"
    with home.prepared():
        pid_file.write_text(url)
    with pid_file.open() as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        try:
            yield
        finally:
            pid_file.unlink(missing_ok=True)


def newest(home: Home) -> str | None:
    with suppress(OSError, ValueError):
        return max(_live(home), key=lambda pid_file: pid_file.stat().st_mtime).read_text()
    return None


def stop_all(home: Home) -> None:
    for number in (signal.SIGTERM, signal.SIGKILL):
        for pid_file in _live(home):
            with suppress(ProcessLookupError):
                os.kill(int(pid_file.stem), number)
        wait_until(lambda: not _live(home), KILL_SECONDS)


def _live(home: Home) -> list[Path]:
    return [pid_file for pid_file in home.run.glob("*.server") if _is_locked(pid_file)]


def _is_locked(pid_file: Path) -> bool:
    try:
        with pid_file.open() as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False
