"""Passes a command's environment to the embedded workers, which may have started long before.

That is how a model's key and address, or a trace collector's, reach the jobs that the command
causes. It is saved in a file that only its owner can read, kept in memory where the system has a
place for that, and never in the home, the database or the broker.
"""

import json
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from minutebook.ops.embedded.home import Home, make_private
from minutebook.ops.errors import writing_to


def save(home: Path, name: str) -> None:
    folder = _folder(home)
    with writing_to(folder, "MINUTEBOOK_HOME"):
        make_private(folder, "Remove it")
        with tempfile.NamedTemporaryFile("w", dir=folder, delete=False) as draft:
            json.dump(dict(os.environ), draft)
        Path(draft.name).replace(folder / name)


@contextmanager
def applied(home: Path, name: str) -> Iterator[None]:
    """Run under the environment saved by that name, or under our own if there is none."""
    own = dict(os.environ)
    try:
        with (_folder(home) / name).open() as file:
            saved = json.load(file) if os.fstat(file.fileno()).st_uid == os.geteuid() else own
    except OSError:
        saved = own
    _replace_environment(saved)
    try:
        yield
    finally:
        _replace_environment(own)


def delete_all(home: Path) -> None:
    shutil.rmtree(_folder(home), ignore_errors=True)


def _folder(home: Path) -> Path:
    memory = Path("/dev/shm")
    return (memory if os.access(memory, os.W_OK) else Path("/tmp")) / Home(home).mark


def _replace_environment(environment: dict[str, str]) -> None:
    for name in os.environ.keys() - environment.keys():
        del os.environ[name]
    os.environ.update(environment)
