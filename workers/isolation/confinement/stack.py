"""Tells the user's code from libraries' and our own, among files and on a stack."""

import linecache
import os
import site
import sysconfig
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import takewhile
from pathlib import Path
from types import FrameType

_OURS = Path(__file__).parents[3]
_LONGEST_QUOTE = 80

handler_files: set[str] = set()
"""The handlers' files. They count as the user's code even if they are installed."""


def frames(innermost: FrameType | None) -> Iterator[FrameType]:
    """Yield frames from the innermost outwards, without those that a fork inherited."""
    frame = innermost
    while frame and module_of(frame) != "minutebook.workers.isolation.child":
        yield frame
        frame = frame.f_back


def module_of(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__"))


def within(stack: Iterable[FrameType], packages: tuple[str, ...]) -> bool:
    """Whether any frame is in one of these modules, or in a module under one."""
    prefixes = tuple(f"{package}." for package in packages)
    return any(f"{module_of(frame)}.".startswith(prefixes) for frame in stack)


def is_users(frame: FrameType) -> bool:
    file = frame.f_code.co_filename
    return file in handler_files or not (file.startswith("<") or is_library(file))


def users_line(stack: Iterable[FrameType]) -> tuple[str, int] | None:
    """Return the file and number of the user's innermost line, within the current task."""
    own = takewhile(lambda frame: module_of(frame) != "asyncio.events", stack)
    return next(((f.f_code.co_filename, f.f_lineno) for f in own if is_users(f)), None)


def quoted(file: str, number: int) -> str:
    text = linecache.getline(file, number).strip()
    cut = text if len(text) <= _LONGEST_QUOTE else f"{text[:_LONGEST_QUOTE]}…"
    return f"{Path(file).name}:{number}" + (f" (`{cut}`)" if cut else "")


@cache
def is_library(file: str) -> bool:
    """Whether a file belongs to the interpreter, an installed library or Minutebook."""
    return file.startswith(_libraries()) or "/site-packages/" in file


@cache
def _libraries() -> tuple[str, ...]:
    stdlib = Path(sysconfig.get_path("stdlib"))
    folders = [stdlib, *map(Path, site.getsitepackages()), _OURS]
    zipped = stdlib.with_name(f"{stdlib.name.replace('.', '')}.zip")
    return (*(f"{folder}{os.sep}" for folder in folders), str(zipped))
