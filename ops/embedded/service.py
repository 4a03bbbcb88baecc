"""The base class of embedded services: starts one detached, finds its processes, and stops it.

A pid file is only a hint, because pids are reused. A process is signalled only if it carries the
home's mark, or was started by one that does.
"""

import os
import signal
import subprocess
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import psutil

from minutebook.ops.embedded.home import Home
from minutebook.ops.embedded.locks import locked
from minutebook.ops.embedded.processes import (
    KILL_SECONDS,
    is_alive,
    live_process,
    script,
    wait_until,
)
from minutebook.ops.errors import SetupError, cause_in

START_SECONDS = 120


@dataclass(frozen=True)
class ServiceStatus:
    running: bool
    pid: int | None
    log: Path
    url: str | None


class EmbeddedService(ABC):
    name: ClassVar[str]
    url: str | None = None
    """The service's address. The workers have none."""
    stop_signal: ClassVar[signal.Signals] = signal.SIGTERM
    grace_seconds: ClassVar[float] = 5

    def __init__(self, home: Home) -> None:
        self.home = home
        self.log = home.logs / f"{self.name}.log"
        self._pid_file = home.run / f"{self.name}.pid"

    @abstractmethod
    def is_marked(self, process: psutil.Process) -> bool:
        """Whether the process carries the mark of this service in this home."""

    def lock(self) -> AbstractContextManager[int]:
        """Return the lock to hold while starting or stopping the service."""
        return locked(self.home.run / f"{self.name}.lock")

    def main_process(self) -> psutil.Process | None:
        process = live_process(self._pid_file)
        return process if process and self._owns(process) else None

    def status(self) -> ServiceStatus:
        main = self.main_process()
        return ServiceStatus(main is not None, main.pid if main else None, self.log, self.url)

    def stop(self) -> None:
        """Ask the main process to end, then kill it and whatever it left behind."""
        # Listed first: an unmarked child can be traced only while its parent lives.
        known = self._processes()
        if main := self.main_process():
            with suppress(psutil.NoSuchProcess):
                main.send_signal(self.stop_signal)
            wait_until(lambda: not is_alive(main), self.grace_seconds)

        def kill_the_rest() -> bool:
            known.update(self._processes())
            rest = [process for process in known if is_alive(process)]
            for process in rest:
                with suppress(psutil.Error):
                    process.kill()
            return not rest

        if not wait_until(kill_the_rest, KILL_SECONDS):
            pids = sorted(process.pid for process in known if is_alive(process))
            raise SetupError(f"Cannot stop {self.name}: pids {pids} outlive a kill. Check on them.")
        with suppress(OSError):  # A stale one does no harm.
            self._pid_file.unlink()

    def spawn(
        self, command: Sequence[str], environment: Mapping[str, str], locks: Sequence[int] = ()
    ) -> None:
        """Start `command` detached from the caller's terminal, pipes and working folder."""
        with suppress(FileNotFoundError):
            self.log.replace(self.log.with_suffix(".log.1"))
        with self.log.open("ab") as log:
            launch = subprocess.run(
                script("detach.py", str(self._pid_file), *command),
                env=environment,
                cwd=self.home.run,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=log,
                pass_fds=locks,
                start_new_session=True,
            )
        if launch.returncode:
            self.stop()
            raise self.failure(cause_in(launch.stdout.decode(errors="replace")))
        # The mark is not visible until the command's exec is complete.
        wait_until(lambda: self._has_exited() or self.main_process() is not None, KILL_SECONDS)

    def wait_for(self, is_ready: Callable[[], bool]) -> bool:
        """Wait until the service answers (true) or its main process has ended (false)."""
        if not wait_until(lambda: self._has_exited() or is_ready(), START_SECONDS):
            raise SetupError(
                f"The embedded {self.name} has not answered in {START_SECONDS} s. "
                f"See {self.log}, then try again or run `minutebook down`."
            )
        return not self._has_exited()

    def failure(self, cause: str | None = None) -> SetupError:
        """Return the error for a failed start, by default with the cause that the log gives."""
        cause = cause or cause_in(self.log.read_text(errors="replace"))
        disk = os.statvfs(self.home.path)
        if "No space left" in cause or disk.f_bavail * disk.f_frsize < 2**20:
            return SetupError(
                f"Cannot start {self.name}: the disk that holds {self.home.path} is full. "
                "Free some space, or set MINUTEBOOK_HOME to another folder."
            )
        return SetupError(f"Cannot start {self.name}: {cause}. See {self.log}.")

    def _has_exited(self) -> bool:
        return live_process(self._pid_file) is None

    def _owns(self, process: psutil.Process) -> bool:
        try:
            return process.pid != os.getpid() and self.is_marked(process)
        except psutil.Error:
            return False

    def _processes(self) -> set[psutil.Process]:
        found = set()
        # Not process_iter, whose cached objects remember a name from before an exec.
        for pid in psutil.pids():
            with suppress(psutil.Error):
                if self._owns(process := psutil.Process(pid)):
                    found |= {process, *process.children(recursive=True)}
        return found
