"""Starting our scripts and servers, and telling whether a process still lives."""

import os
import sys
import time
from collections.abc import Callable
from pathlib import Path

import psutil

SCRIPTS = Path(__file__).with_name("scripts")
KILL_SECONDS = 10
"""How long a killed process may take to go."""


def script(name: str, *arguments: str) -> list[str]:
    """Return the command that runs one of the scripts with only the standard library."""
    return [sys.executable, "-I", "-S", str(SCRIPTS / name), *arguments]


def server_environment() -> dict[str, str]:
    """Return a server's environment, without the caller's secrets, locale or PG* variables."""
    kept = {name: os.environ[name] for name in ("PATH", "LD_LIBRARY_PATH") if name in os.environ}
    return kept | {"LC_ALL": "C"}


def live_process(pid_file: Path) -> psutil.Process | None:
    """Return the live process that has the pid on the file's first line, whatever it is."""
    try:
        process = psutil.Process(int(pid_file.read_bytes().partition(b"\n")[0]))
    except (OSError, ValueError, OverflowError, psutil.Error):
        return None
    return process if is_alive(process) else None


def is_alive(process: psutil.Process) -> bool:
    """Whether a process is running. A zombie is not, since in a container it may stay for ever."""
    try:
        # A process shows as a zombie once its first thread is done, while others hold its files.
        return process.is_running() and (
            process.status() != psutil.STATUS_ZOMBIE or process.num_threads() > 1
        )
    except psutil.NoSuchProcess:
        return False


def wait_until(condition: Callable[[], bool], seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.02)
    return True
