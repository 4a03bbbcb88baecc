"""A command of ours that outlives its terminal: a detached run, or a server."""

from collections.abc import Mapping, Sequence

import psutil

from minutebook.ops.embedded.home import Home
from minutebook.ops.embedded.service import EmbeddedService

_SUFFIX = ".background.pid"


class Background(EmbeddedService):
    name = "background"

    def __init__(self, home: Home, label: str) -> None:
        super().__init__(home)
        self.log = home.logs / f"{label}.log"
        self._pid_file = home.run / f"{label}{_SUFFIX}"
        self._mark = f"--mark={home.mark}-{label}"

    def is_marked(self, process: psutil.Process) -> bool:
        # Not in the environment, which the workers that it starts would inherit.
        return self._mark in process.cmdline()

    def ensure(self, command: Sequence[str], environment: Mapping[str, str]) -> None:
        """Start `command`, which must accept `--mark`, unless it is running."""
        with self.home.prepared(), self.lock():
            if self.main_process() is None:
                self.spawn([*command, self._mark], environment)


def stop_all(home: Home) -> None:
    for pid_file in home.run.glob(f"*{_SUFFIX}"):
        Background(home, pid_file.name.removesuffix(_SUFFIX)).stop()
