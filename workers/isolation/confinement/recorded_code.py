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
from minutebook.memory.decisions.code.declared import absolute

_READERS = ("access", "listdir", "lstat", "open", "scandir", "stat")


class RecordedCode:
    def __init__(self, snapshot: Snapshot, folder: Path) -> None:
        self._root = Path(snapshot.root or Path.cwd())
        self._folders = later, earlier = folder / "decided", folder / "loaded"
        self._checkout = checkout(snapshot, later)
        self._redirects = self._checkout.redirects
        if snapshot.earlier or snapshot.added:
            copies = checkout(snapshot.at_load(), earlier).redirects
            self._redirects = copies | {later / c.relative_to(earlier): c for c in copies.values()}

    def install(self) -> None:
        os.chdir(self._checkout.cwd)
        sys.path[:0] = map(str, self._checkout.import_paths)
        sys.meta_path.insert(0, self)
        if self._redirects:
            builtins.open = io.open = self._redirected(io.open)
            for name in _READERS:
                setattr(os, name, self._redirected(getattr(os, name)))

    def finish_loading(self) -> None:
        """Switch the declared files to their contents at the time of the decision."""
        self._redirects = self._checkout.redirects

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        """Find a stored module before any other, whatever the code does to `sys.path`."""
        file = self._checkout.modules.get(name)
        return None if file is None else spec_from_file_location(name, file)

    def unstored(self, file: str) -> str | None:
        """Return the current path of a file that was read, or None if it was a stored copy."""
        path = Path(os.path.realpath(file))
        for folder in filter(path.is_relative_to, self._folders):
            return None if path.exists() else str(self._root / path.relative_to(folder))
        return str(path)

    def _redirected(self, function: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(function)
        def reading(*args: Any, **kwargs: Any) -> Any:
            if args and kwargs.get("dir_fd") is None:
                args = self._stored_copy(args[0]), *args[1:]
            return function(*args, **kwargs)

        return reading

    def _stored_copy(self, given: Any) -> Any:
        if not isinstance(given, str | os.PathLike):
            return given
        path = absolute(os.fsdecode(given))
        for declared in (path, *path.parents):
            if copy := self._redirects.get(declared):
                return str(copy / path.relative_to(declared))
        return given
