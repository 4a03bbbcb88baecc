"""Disconnects the descriptors that a child inherits, and ties its life to its parent's."""

import fcntl
import gc
import io
import os
import select
import signal
import socket
import stat
import sys
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from types import FrameType

from minutebook.workers.isolation.confinement import bypasses

_CHUNK_BYTES = 1 << 20
_LONGEST_PATH = 1024


class DescriptorGuard:
    """A disconnected descriptor reads as empty. A write to it raises a signal, and is reported."""

    def __init__(self, lifeline: int) -> None:
        """`lifeline` is a pipe that the parent holds open for as long as the child may live."""
        self._lifeline = lifeline
        self._buffered: list[io.IOBase] = []
        self._dead_end, self._written = socket.socketpair()
        self._written.shutdown(socket.SHUT_WR)
        self._written.setblocking(False)
        self._dead_end.setblocking(False)
        signal.set_wakeup_fd(-1)
        signal.signal(signal.SIGIO, self._on_input)
        signal.pthread_sigmask(signal.SIG_SETMASK, ())
        if sys.platform == "linux":  # Then the child need not be running Python to notice.
            fcntl.fcntl(lifeline, fcntl.F_SETSIG, signal.SIGKILL)
        for fd in (lifeline, self._written.fileno()):
            fcntl.fcntl(fd, fcntl.F_SETOWN, os.getpid())
            fcntl.fcntl(fd, fcntl.F_SETFL, fcntl.fcntl(fd, fcntl.F_GETFL) | os.O_ASYNC)
        self._on_input(signal.SIGIO, None)  # The parent may have gone already.

    def disconnect(self, kept: Collection[int]) -> None:
        """Disconnect all but `kept`. Prints are discarded, and readable files stay readable."""
        streams = {0, 1, 2}
        for stream in (sys.stdout, sys.stderr):
            with suppress(AttributeError, OSError, ValueError):
                streams.add(stream.fileno())
        ours = {self._lifeline, self._dead_end.fileno(), self._written.fileno(), *kept}
        for fd, mode in list(_open_descriptors()):
            if fd in ours | streams or stat.S_ISDIR(mode):
                continue
            if stat.S_ISCHR(mode) and not os.isatty(fd):  # Such as /dev/urandom, or a GPU.
                continue
            if not (stat.S_ISREG(mode) and _is_readable(fd) and _reopen_read_only(fd)):
                os.dup2(self._dead_end.fileno(), fd)
        null = os.open(os.devnull, os.O_RDWR)
        for fd in streams - ours:
            os.dup2(null, fd)
        sys.stdout = sys.stderr = os.fdopen(null, "w", encoding="utf-8", errors="replace")

    def disconnect_writers(self, folder: Path) -> None:
        """Disconnect the files under a folder that are open only for writing."""
        for fd, mode in list(_open_descriptors()):
            if stat.S_ISREG(mode) and not _is_readable(fd) and path_of(fd).is_relative_to(folder):
                os.dup2(self._dead_end.fileno(), fd)

    def find_buffers(self) -> None:
        """Find the file objects that write to a disconnected descriptor, and empty them."""
        for found in gc.get_objects():
            if type(found) in (io.TextIOWrapper, io.BufferedWriter):
                with suppress(AttributeError, OSError, ValueError):
                    if os.path.sameopenfile(found.fileno(), self._dead_end.fileno()):
                        self._buffered.append(found)
        self.flush()

    def flush(self) -> None:
        """Flush buffered writes, which would go unseen or be blamed on a later decision."""
        for file in self._buffered:
            with suppress(OSError, ValueError):
                file.flush()

    def _on_input(self, _: int, interrupted: FrameType | None) -> None:
        poll = select.poll()
        poll.register(self._lifeline, select.POLLIN)
        if poll.poll(0):
            os._exit(0)
        with suppress(BlockingIOError):
            self._written.recv(_CHUNK_BYTES)
            action = "write to a connection or file that was already open"
            bypasses.report_signalled(action, interrupted)


def path_of(fd: int) -> Path:
    if sys.platform == "darwin":
        found = fcntl.fcntl(fd, fcntl.F_GETPATH, bytes(_LONGEST_PATH))
        return Path(os.fsdecode(found.rstrip(b"\0")))
    return Path(f"/proc/self/fd/{fd}").readlink()


def _open_descriptors() -> Iterator[tuple[int, int]]:
    """Yield each open descriptor's number and its file's mode."""
    for entry in list(Path("/dev/fd").iterdir()):
        with suppress(OSError):  # The listing's own has been closed.
            yield int(entry.name), os.fstat(int(entry.name)).st_mode


def _is_readable(fd: int) -> bool:
    return fcntl.fcntl(fd, fcntl.F_GETFL) & os.O_ACCMODE != os.O_WRONLY


def _reopen_read_only(fd: int) -> bool:
    """Reopen a file read-only, so that reads do not move the parent's position in it."""
    try:
        own = os.open(
            f"/proc/self/fd/{fd}" if sys.platform == "linux" else path_of(fd), os.O_RDONLY
        )
        os.lseek(own, os.lseek(fd, 0, os.SEEK_CUR), os.SEEK_SET)
    except OSError:
        return False
    os.dup2(own, fd)
    os.close(own)
    return True
