"""Starts a child, as a new interpreter or as a fork, and ends it."""

import json
import os
import shutil
import signal
import socket
import sys
import tempfile
import warnings
import weakref
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import psutil

from minutebook.memory.decisions.handlers import Handler
from minutebook.memory.decisions.reruns import Isolation
from minutebook.workers.isolation import child
from minutebook.workers.isolation.channel import Channel
from minutebook.workers.sandbox import Bubblewrap
from minutebook.workers.sandbox.interpreter import fatal_signal

_MAIN = f"""
import gc, json, sys
gc.disable()  # Until the module has loaded.
sys.path[:], *arguments = json.loads(sys.argv[1])
from {child.__name__} import main
main(*arguments)
"""
_EXIT_SECONDS = 2.0
_LONGEST_MESSAGE = 256 << 20

_running: "weakref.WeakSet[ChildProcess]" = weakref.WeakSet()


class ChildProcess:
    """A child with a channel and a folder. It ends when this is closed, dropped or killed."""

    def __init__(
        self, isolation: Isolation, start: Callable[[Path, socket.socket, int], int]
    ) -> None:
        self.isolation = isolation
        ours, theirs = socket.socketpair()
        their_lifeline, self._lifeline = os.pipe()
        folder = Path(tempfile.mkdtemp(prefix="minutebook-rerun-")).resolve()
        self.channel = Channel(ours, _LONGEST_MESSAGE)
        self._started: list[psutil.Process] = []
        self.close = weakref.finalize(self, _end, ours, self._lifeline, self._started, folder)
        _running.add(self)
        try:
            self._started.append(psutil.Process(start(folder, theirs, their_lifeline)))
        finally:
            theirs.close()
            os.close(their_lifeline)

    @property
    def is_open(self) -> bool:
        return self.close.alive

    def cause_of_exit(self) -> str:
        """Describe how a child ended, once its channel has closed."""
        try:
            status = self._started[0].wait(_EXIT_SECONDS)
        except psutil.TimeoutExpired:
            return "closes its channel"
        if status and (number := fatal_signal(status)):
            return f"crashes its process ({signal.strsignal(number)})"
        return f"exits, with status {status}"

    def _disown(self) -> None:
        if self.close.detach():
            self.channel.socket.close()
            os.close(self._lifeline)


def spawn(sandbox: Bubblewrap | None) -> ChildProcess:
    """Start a new interpreter with this one's import path, working folder and environment."""
    isolation: Isolation = "sandbox" if sandbox else "fork"

    def start(folder: Path, end: socket.socket, lifeline: int) -> int:
        free = max(end.fileno(), lifeline, 2) + 1
        paths = [os.path.abspath(entry) for entry in sys.path]  # noqa: PTH100
        command = [
            *(sandbox.read_only(folder) if sandbox else ()),
            *(sys.executable, "-P", "-B", f"-Xutf8={sys.flags.utf8_mode}"),
            *["-O"] * sys.flags.optimize,
            *("-c", _MAIN, json.dumps([paths, isolation, str(folder), free, free + 1])),
        ]
        actions = [
            (os.POSIX_SPAWN_DUP2, end.fileno(), free),
            (os.POSIX_SPAWN_DUP2, lifeline, free + 1),
            *((os.POSIX_SPAWN_OPEN, fd, os.devnull, os.O_RDWR, 0) for fd in range(3)),
        ]
        return os.posix_spawn(command[0], command, os.environ, file_actions=actions, setpgroup=0)

    return ChildProcess(isolation, start)


def fork(handler: Handler) -> ChildProcess:
    def start(folder: Path, end: socket.socket, lifeline: int) -> int:
        # The child is made for this: it renews what other threads held, and has a time limit.
        warnings.filterwarnings("ignore", ".*multi-threaded", DeprecationWarning, __name__)
        if pid := os.fork():
            return pid
        try:
            os.setsid()
            child.forked(handler, folder, end, lifeline)
        finally:
            os._exit(1)

    return ChildProcess("fork", start)


def _end(end: socket.socket, lifeline: int, started: list[psutil.Process], folder: Path) -> None:
    """End a child by closing its lifeline. Killing its wrapper first would leave a zombie."""
    os.close(lifeline)
    end.close()
    for process in started:
        try:
            process.wait(_EXIT_SECONDS)
        except psutil.TimeoutExpired:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
    shutil.rmtree(folder, ignore_errors=True)


def _disown_all() -> None:
    """Drop the children in a fork, which must neither use them nor keep them alive."""
    for process in list(_running):
        process._disown()


os.register_at_fork(after_in_child=_disown_all)
