"""The opt-out: a plain child process, for machines where bubblewrap cannot work."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path

from minutebook.memory.sandbox import Access, Limits, Output, Process
from minutebook.workers.sandbox.oneshot import execute
from minutebook.workers.sandbox.packages import locate
from minutebook.workers.sandbox.process import run


class Unconfined:
    """Runs code with only limits and the audit hook. Hostile code can do all that the user can."""

    def start(
        self, modules: Mapping[str, str], entry: str, limits: Limits, packages: Sequence[str] = ()
    ) -> AbstractContextManager[Process]:
        folders = sorted({str(path.parent) for path in locate(tuple(packages))})
        return run(modules, entry, limits, folders)

    def execute(
        self, folder: Path, arguments: Sequence[str], stdin: str, access: Access, limits: Limits
    ) -> Output:
        """Run a program with all of the user's access, whatever `access` says."""
        return execute(folder, arguments, stdin, limits)
