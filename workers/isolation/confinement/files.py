"""Lets harmless writes seem to work, such as a module's opening of its log file."""

import builtins
import io
import os
import shutil
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from pathlib import Path
from typing import Any

from minutebook.workers.isolation.confinement.bypasses import BlockedError

_SKIPPED = ("chmod", "mkdir", "remove", "rename", "replace", "rmdir", "symlink", "unlink", "utime")
# The method through which each library's records leave.
_OUTLETS = (
    ("logging", "Handler", "handle"),
    ("loguru._handler", "Handler", "emit"),
    ("opentelemetry.sdk.trace", "SynchronousMultiSpanProcessor", "on_end"),
)


def install(scratch: Path, copies: Path) -> None:
    """Send temporary files to `scratch`, and harmless writes to empty files under `copies`."""
    os.environ["TMPDIR"] = tempfile.tempdir = str(scratch)

    def diverted(function: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(function)
        def opening(*args: Any, **kwargs: Any) -> Any:
            with suppress(BlockedError):
                return function(*args, **kwargs)
            file, *rest = args or [kwargs.pop("file", None) or kwargs.pop("path")]
            copy = copy_of(Path(os.fsdecode(file)), copies)
            if rest and (rest[0] & os.O_RDWR if isinstance(rest[0], int) else "+" in rest[0]):
                with suppress(FileNotFoundError):
                    shutil.copyfile(file, copy)
            return function(copy, *rest, **kwargs)

        return opening

    builtins.open = io.open = diverted(io.open)
    os.open = diverted(os.open)
    for module, name in (*((os, name) for name in _SKIPPED), (shutil, "rmtree")):
        setattr(module, name, _skipped_if_blocked(getattr(module, name)))


def discard_logs() -> None:
    """Drop the log records and spans of the libraries that have been imported so far."""
    for module, owner, method in _OUTLETS:
        if found := getattr(sys.modules.get(module), owner, None):
            setattr(found, method, lambda *_, **__: True)


def copy_of(path: Path, copies: Path) -> Path:
    """Return the path of a file's private copy, and create its folder."""
    copy = copies / path.resolve().relative_to("/")
    copy.parent.mkdir(parents=True, exist_ok=True)
    return copy


def _skipped_if_blocked(function: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(function)
    def attempt(*args: Any, **kwargs: Any) -> Any:
        with suppress(BlockedError):
            return function(*args, **kwargs)

    return attempt
