"""Keeps a handler's snapshot up to date."""

import os
import platform
import sys
import threading
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from minutebook.memory.decisions.code import git, libraries
from minutebook.memory.decisions.code.declared import DeclaredFiles, StrPath, absolute
from minutebook.memory.decisions.code.loading import source_in, watcher
from minutebook.memory.decisions.code.modules import Module, ModuleGraph
from minutebook.memory.decisions.code.snapshot import MAX_BYTES, Snapshot, oversized, warn_unstored

_PROJECT_MARKERS = ("pyproject.toml", "setup.py", ".git")


class SnapshotTracker:
    """Create it where the handler is defined, while the files on disk are still those loaded."""

    def __init__(
        self, function: Callable[..., Any], files: StrPath | Iterable[StrPath] = ()
    ) -> None:
        self._graph = ModuleGraph(function)
        self._cwd = Path.cwd()
        home = self._graph.home
        self._folder = home.file.parent if home else self._cwd
        self._declared = DeclaredFiles(files, self._cwd, self._folder)
        self._latest: Snapshot | None = None
        self._imports = -1
        self._locks: defaultdict[int, threading.Lock] = defaultdict(threading.Lock)
        """By process, since a forked child lacks the thread that may hold its parent's."""

    def snapshot(self) -> Snapshot:
        """Return the same object until a declared file changes, or a further module is reached."""
        with self._locks[os.getpid()]:
            imports = watcher.imports
            if self._declared.refresh() or imports != self._imports or not self._latest:
                self._imports = -1  # If this is interrupted, the next call tries again.
                self._latest = self._take()
                self._imports = imports
            return self._latest

    def _take(self) -> Snapshot:
        home = self._graph.home
        if home and home.name.partition(".")[0] == libraries.OURS:
            return self._latest or Snapshot({home.name: home.source})
        modules, packages = self._graph.reached()
        too_large = oversized({module.file: module.source for module in modules})
        modules = [module for module in modules if module.file not in too_large]
        taken = replace(self._laid_out(modules), libraries=libraries.versions(packages))
        if self._latest and taken == replace(self._latest, commit=None, dirty=None):
            return self._latest
        for file in too_large:
            warn_unstored(file, f"the modules would be over {MAX_BYTES >> 20} MB as JSON")
        if self._graph.installed:
            return taken
        stored = {*self._declared.contents, *(module.file for module in modules)}
        commit, dirty = git.state(self._project(), stored)
        if commit and any(source_in(str(module.file)) != module.source for module in modules):
            dirty = True  # The tree has moved on since this process loaded it.
        return replace(taken, commit=commit, dirty=dirty)

    def _laid_out(self, modules: list[Module]) -> Snapshot:
        declared = self._declared
        roots = {module.import_root for module in modules}
        searched = [absolute(folder) for folder in sys.path]
        import_roots = sorted(
            filter(None, roots),
            key=lambda root: (searched.index(root) if root in searched else len(searched), root),
        )
        files = [*declared.contents, *declared.at_load, *(module.file for module in modules)]
        folders = [self._project(), *import_roots, *declared.folders, *(f.parent for f in files)]
        root = os.path.commonpath([*folders, self._cwd] if declared.needs_cwd else folders)

        def relative(path: Path) -> str:
            return path.relative_to(root).as_posix()

        return Snapshot(
            modules={module.name: module.source for module in modules},
            paths={module.name: relative(module.file) for module in modules},
            files={relative(file): text for file, text in declared.contents.items()},
            earlier={relative(file): text for file, text in declared.earlier().items()},
            added=tuple(relative(f) for f in declared.contents if f not in declared.at_load),
            folders=tuple(map(relative, declared.folders)),
            import_roots=tuple(map(relative, import_roots)),
            root=root,
            cwd=str(self._cwd),
            python=platform.python_version(),
        )

    def _project(self) -> Path:
        """Return the nearest parent folder that looks like a project's, or else the handler's."""
        around = () if self._graph.installed else (self._folder, *self._folder.parents)
        marked = (f for f in around if any(os.access(f / m, os.F_OK) for m in _PROJECT_MARKERS))
        return next(marked, self._folder)
