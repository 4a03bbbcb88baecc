"""Tasks with known answers, from a file. GAIA's and HLE's formats are among those read."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

from minutebook.daemon.files.problems import ProblemRow, read_problems
from minutebook.daemon.files.rows import RowError, held, refuse
from minutebook.events.encoding import encode
from minutebook.events.errors import MinutebookError


@dataclass(frozen=True, slots=True)
class BenchmarkTask:
    """A question with its right answer."""

    line: int
    question: str
    expected: str
    attachment: Path | None
    image: str | None
    identity: str
    """A hash that does not depend on the task's line, and differs for each repeat of the task."""


def read_tasks(
    path: Path,
    on_error: Callable[[RowError], object] | None = None,
    encoding: str | None = None,
    limit: int | None = None,
) -> list[BenchmarkTask]:
    """Read the first `limit` tasks, or all. A bad line raises, or else goes to `on_error`."""
    if not (tasks := held(path, _tasks(path, on_error, encoding), limit)):
        raise MinutebookError(f"{path} holds no task. Give each a question and an answer.")
    return tasks


def _tasks(
    path: Path, on_error: Callable[[RowError], object] | None, encoding: str | None
) -> Iterator[BenchmarkTask]:
    repeats: Counter[bytes] = Counter()
    for problem in read_problems(path, on_error, encoding):
        image = problem.extra.get("image")
        image = image if isinstance(image, str) and image.startswith(("data:", "http")) else None
        try:
            attachment = _attachment(path, problem)
        except RowError as error:
            (on_error or refuse)(error)
            continue
        content = encode([problem.text, problem.answer, image, attachment and attachment.name])
        repeats[digest := sha256(content).digest()] += 1
        identity = sha256(content + b"%d" % repeats[digest]).hexdigest()[:32]
        yield BenchmarkTask(problem.line, problem.text, problem.answer, attachment, image, identity)


def _attachment(path: Path, problem: ProblemRow) -> Path | None:
    """Return the file that a task names, which GAIA keeps beside the tasks."""
    if not (name := problem.extra.get("file_name")):
        return None
    folder = path.absolute().parent
    file = folder / str(name)
    if not str(name).isprintable() or file.parent != folder or not file.is_file():
        cause = f"its file {name!r} is not in {folder}. Put it there, or leave the task out."
        raise RowError(path, problem.line, cause)
    return file
