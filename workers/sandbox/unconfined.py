"""The opt-out: a plain child process, for machines where bubblewrap cannot work."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from minutebook.events.errors import MinutebookError
from minutebook.memory.sandbox import Access, Limits, Output, Process
from minutebook.workers.sandbox.interpreter import StartError
from minutebook.workers.sandbox.oneshot import execute
from minutebook.workers.sandbox.packages import locate
from minutebook.workers.sandbox.process import run


class Unconfined:
    """Runs code with only limits and the audit hook. Hostile code can do all that the user can."""

    @contextmanager
    def start(
        self, modules: Mapping[str, str], entry: str, limits: Limits, packages: Sequence[str] = ()
    ) -> Iterator[Process]:
        folders = sorted({str(path.parent) for path in locate(tuple(packages))})
        with _start_explained(), run(modules, entry, limits, folders) as process:
            yield process

    def execute(
        self, folder: Path, arguments: Sequence[str], stdin: str, access: Access, limits: Limits
    ) -> Output:
        """Run a program with all of the user's access, whatever `access` says."""
        with _start_explained():
            return execute(folder, arguments, stdin, limits)


@contextmanager
def _start_explained() -> Iterator[None]:
    try:
        yield
    except StartError as error:
        raise MinutebookError(
            f"Python cannot start a child ({error}). Check the machine's process limits."
        ) from error
