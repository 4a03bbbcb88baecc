"""Finds the files of installed distributions, so that a sandbox can mount them."""

import subprocess
import sys
from functools import cache
from importlib.metadata import Distribution, PackageNotFoundError, distribution
from importlib.util import cache_from_source
from os import W_OK, access
from pathlib import Path

from minutebook.events.errors import MinutebookError
from minutebook.memory.decisions.code.libraries import with_requirements


@cache
def locate(names: tuple[str, ...]) -> tuple[Path, ...]:
    """Return the top-level paths of these distributions, and of all that they require."""
    found = [_distribution(name) for name in sorted(with_requirements(names))]
    for name in names:
        _compile(_top_level(_distribution(name)))
    return tuple(path for installed in found for path in _top_level(installed))


def _distribution(name: str) -> Distribution:
    try:
        return distribution(name)
    except PackageNotFoundError:
        raise MinutebookError(
            f"The sandbox needs the package {name}, which is not installed. Install it."
        ) from None


def _top_level(installed: Distribution) -> list[Path]:
    names = {file.parts[0] for file in installed.files or ()} - {"..", "__pycache__"}
    paths = (Path(str(installed.locate_file(name))) for name in sorted(names))
    return [path for path in paths if path.exists()]


def _compile(paths: list[Path]) -> None:
    """Import each package once outside, if the installer left it without bytecode.

    The sandbox cannot write any, so it would compile the same sources at every start.
    """
    for path in paths:
        source = path / "__init__.py"
        if (
            path.name.isidentifier()
            and source.exists()
            and access(path, W_OK)
            and not Path(cache_from_source(str(source))).exists()
        ):
            command = [sys.executable, "-I", "-c", f"import {path.name}"]
            subprocess.run(command, capture_output=True, check=False)
