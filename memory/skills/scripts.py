"""Running a skill's scripts and tests in the sandbox."""

import json
import re
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from importlib import resources
from pathlib import Path

from minutebook.memory.sandbox import Access, Limits, Output, Sandbox
from minutebook.memory.skills.skill import File

LIMITS = Limits(seconds=60, print_bytes=16_000)

_TEST_LIMITS = Limits(seconds=60)
_LAUNCHER = resources.files(__package__).joinpath("launcher.py").read_text(encoding="utf-8")
_TEST_FILE = re.compile(r"(^|/)(test[^/]*|[^/]*_test)\.py$")


def run(
    sandbox: Sandbox,
    files: Mapping[str, File],
    command: Sequence[str],
    stdin: str,
    access: Access,
) -> Output:
    """Run a script. `command` is its path among `files`, followed by its arguments."""
    if not (command[0] in files and command[0].endswith(".py")):
        return Output(2, "", f"{command[0]} is not one of the skill's Python scripts.")
    return _launch(sandbox, files, ["run", *command], stdin, access, LIMITS)


def test(
    sandbox: Sandbox, files: Mapping[str, File], tests: Mapping[str, File], paths: Iterable[str]
) -> dict[str, str | None]:
    """Run some of `tests` on `files`, with no access. By test: None if it passed, or why not."""
    results: dict[str, str | None] = {}
    for path in filter(_TEST_FILE.search, paths):
        output = _launch(sandbox, {**files, **tests}, ["test", path], "", Access(), _TEST_LIMITS)
        results |= {f"{path}::{name}": fault for name, fault in _results(output).items()}
    return results


def _results(output: Output) -> dict[str, str | None]:
    with suppress(ValueError, IndexError):
        reported = json.loads(output.stdout.splitlines()[-1])
        if output.status == 0 and reported and isinstance(reported, dict):
            return {name: None if fault is None else str(fault) for name, fault in reported.items()}
    return {"import": (output.stderr.strip().splitlines() or ["it exited early"])[-1][:300]}


def _launch(
    sandbox: Sandbox,
    files: Mapping[str, File],
    arguments: Sequence[str],
    stdin: str,
    access: Access,
    limits: Limits,
) -> Output:
    with tempfile.TemporaryDirectory(prefix="minutebook-skill-") as folder:
        try:
            for path, file in files.items():
                Path(folder, path).parent.mkdir(parents=True, exist_ok=True)
                Path(folder, path).write_bytes(file.content)
        except OSError as error:
            return Output(2, "", f"The skill's files could not be laid out: {error.strerror}.")
        return sandbox.execute(Path(folder), ["-c", _LAUNCHER, *arguments], stdin, access, limits)
