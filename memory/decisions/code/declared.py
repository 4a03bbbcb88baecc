"""The files that are given to `decides`, read again whenever they change on disk."""

import os
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TypeAlias

from minutebook.events.errors import MinutebookError
from minutebook.memory.decisions.code.snapshot import (
    MAX_BYTES,
    oversized,
    read,
    size,
    warn_unstored,
)

StrPath: TypeAlias = str | os.PathLike[str]

_TICK_NS = 20_000_000
"""A file system's clock is coarse: two writes this close together may get the same time."""
_TOO_LARGE = f"the declared files would be over {MAX_BYTES >> 20} MB as JSON"


class DeclaredFiles:
    def __init__(self, paths: StrPath | Iterable[StrPath], cwd: Path, beside: Path) -> None:
        """Relative paths are looked for in `cwd`, and then in `beside`."""
        given = [Path(p) for p in ([paths] if isinstance(paths, str | os.PathLike) else paths)]
        self._paths = [found for path in given for found in _located(path, cwd, beside)]
        self.folders = [path for path in self._paths if path.is_dir()]
        self.needs_cwd = any(not path.is_absolute() and (cwd / path).exists() for path in given)
        self.contents: dict[Path, str] = {}
        self._stamps: dict[str, tuple[int, ...] | None] = {}
        self._settled = False
        self._left_out = self._read()
        for file, cause in self._left_out.items():
            raise MinutebookError(
                f"{file} cannot be stored with the code, since {cause}. "
                "Leave it out of `files`, and read it with `d.tool`."
            )
        self.at_load = self.contents

    def earlier(self) -> dict[Path, str]:
        """Return the original contents of the files that have changed, within the size limit."""
        changed = {f: text for f, text in self.at_load.items() if self.contents.get(f) != text}
        room = MAX_BYTES - sum(map(size, self.contents.items()))
        too_large = oversized(changed, room)
        for file in too_large:
            warn_unstored(f"The earlier content of {file}", _TOO_LARGE)
        return {file: text for file, text in changed.items() if file not in too_large}

    def refresh(self) -> bool:
        """Reread changed files, and return whether any differs. A bad file only gives a warning."""
        if self._settled and all(stamp(path) == was for path, was in self._stamps.items()):
            return False
        before, left_out = self.contents, self._read()
        for file in left_out.keys() - self._left_out.keys():
            warn_unstored(file, left_out[file])
        self._left_out = left_out
        return self.contents != before

    def _read(self) -> dict[Path, str]:
        """Read all the files. Return the reason for each one that could not be stored."""
        now, room = time.time_ns(), MAX_BYTES
        stamps, contents, left_out = {}, {}, {}
        for path in dict.fromkeys(entry for given in self._paths for entry in entries(given)):
            stamps[str(path)] = stamp(str(path))
            try:
                if path.is_file() and (length := path.stat().st_size) > room:
                    left_out[path] = _TOO_LARGE
                elif path.is_file():
                    contents[path], room = read(path), room - length
            except OSError as error:
                left_out[path] = f"it cannot be read ({error.strerror})"
        left_out |= dict.fromkeys(oversized(contents), _TOO_LARGE)
        self.contents = {file: text for file, text in contents.items() if file not in left_out}
        self._stamps = stamps
        self._settled = all(abs(now - one[0]) > _TICK_NS for one in stamps.values() if one)
        return left_out


def entries(path: Path) -> Iterator[Path]:
    """Yield a path and all below it, except hidden entries. A folder precedes its contents."""
    yield path
    for folder, folders, files in os.walk(path):
        folders[:] = sorted(name for name in folders if not is_hidden(name))
        names = [*folders, *sorted(name for name in files if not is_hidden(name))]
        yield from (Path(folder, name) for name in names)


def is_hidden(name: str) -> bool:
    return name.startswith(".") or name == "__pycache__"


def absolute(path: StrPath) -> Path:
    """Make a path absolute without following links, since code opens the name that it knows."""
    return Path(os.path.abspath(path))  # noqa: PTH100


def _located(path: Path, cwd: Path, beside: Path) -> list[Path]:
    """Find a declared path. There are two results if a link makes both places the same."""
    places = list(dict.fromkeys(absolute(base / path) for base in (cwd, beside)))
    found = [place for place in places if os.path.isfile(place) or os.path.isdir(place)]  # noqa: PTH112, PTH113
    if not found:
        raise MinutebookError(
            f"There is no file or folder at {' or '.join(map(str, places))}. Correct `files`."
        )
    return [place for place in found if place.samefile(found[0])]


def stamp(path: str) -> tuple[int, ...] | None:
    """Return a value that changes whenever the file does, or None if there is no file."""
    try:
        status = os.stat(path)  # noqa: PTH116
    except (OSError, ValueError):
        return None
    return status.st_ctime_ns, status.st_mtime_ns, status.st_size, status.st_ino
