"""Makes a checkout of recorded code stand in for today's project."""

import builtins
import io
import os
import sys
from collections.abc import Callable
from functools import wraps
from importlib.machinery import ModuleSpec
from importlib.util import spec_from_file_location
from pathlib import Path
from typing import Any

from minutebook.memory.decisions.code import Snapshot, checkout

_READERS = ("access", "listdir", "lstat", "open", "scandir", "stat")


class RecordedCode:
    def __init__(self, snapshot: Snapshot, folder: Path) -> None:
        self._folder, self._root = folder, Path(snapshot.root or Path.cwd())
        self._checkout = checkout(snapshot, folder)

    def install(self) -> None:
        os.chdir(self._checkout.cwd)
        sys.path[:0] = map(str, self._checkout.import_paths)
        sys.meta_path.insert(0, self)
        if self._checkout.redirects:
            builtins.open = io.open = self._redirected(io.open)
            for name in _READERS:
                setattr(os, name, self._redirected(getattr(os, name)))

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        """A stored module comes first, whatever the code does to `sys.path`."""
        file = self._checkout.modules.get(name)
        return None if file is None else spec_from_file_location(name, file)

    def unstored(self, file: str) -> str | None:
        """Today's path of a file that was asked for. None if its stored copy was read."""
        path = Path(os.path.realpath(file))
        if not path.is_relative_to(self._folder):
            return str(path)
        return None if path.exists() else str(self._root / path.relative_to(self._folder))

    def _redirected(self, function: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(function)
        def reading(*args: Any, **kwargs: Any) -> Any:
            return function(*map(self._stored_copy, args[:1]), *args[1:], **kwargs)

        return reading

    def _stored_copy(self, given: Any) -> Any:
        if not isinstance(given, str | os.PathLike):
            return given
        path = Path(os.path.normpath(os.fsdecode(given)))
        for declared in (path, *path.parents):
            if copy := self._checkout.redirects.get(declared):
                return str(copy / path.relative_to(declared))
        return given
