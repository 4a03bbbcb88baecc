"""Records the source and the importer of each of a project's modules as this process loads it.

Nothing here is stored. A snapshot takes from it only what its handler reaches.
"""

import sys
import traceback
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import FrameType, ModuleType

from minutebook.memory.decisions.code import libraries
from minutebook.memory.decisions.code.snapshot import read
from minutebook.memory.decisions.namespaces import Namespace, namespace_of


class ImportWatcher:
    """An import finder that delegates to the other finders, and records what they find."""

    def __init__(self) -> None:
        self.imports = 0
        """How many of the project's modules it has seen imported."""
        self._packages: set[str] = set()
        self._sources: dict[int, tuple[object, str | None]] = {}
        self._found: set[int] = set()
        self._imported: dict[str, set[str]] = {}

    def watch(self, packages: Collection[str]) -> dict[str, Namespace]:
        """Start watching, and return the project's modules that are loaded, by name.

        `packages` are the project's own, although they are installed.
        """
        self._packages.update(packages)
        if self not in sys.meta_path:
            sys.meta_path.insert(0, self)
        loaded = {name: namespace_of(module) for name, module in sys.modules.copy().items()}
        return {
            name: namespace
            for name, namespace in loaded.items()
            if libraries.is_own(name, namespace.get("__file__"), self._packages)
            and self.source(namespace) is not None
        }

    def source(self, namespace: Namespace) -> str | None:
        """Return a loaded module's source, as it was when this watcher first saw the module."""
        return self._source(namespace.get("__spec__") or namespace, namespace.get("__file__"))

    def saw_loading(self, namespace: Namespace) -> bool:
        """Whether this was watching already when a module began to load."""
        return id(namespace.get("__spec__")) in self._found

    def imported_by(self, namespace: Namespace) -> set[str]:
        """Return the project's modules that were first imported by this module's code."""
        return self._imported.get(_label(namespace), set()).copy()

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        later = sys.meta_path[sys.meta_path.index(self) + 1 :]
        finders = (finder for finder in later if hasattr(finder, "find_spec"))
        spec = next(filter(None, (one.find_spec(name, path, target) for one in finders)), None)
        if spec and spec.has_location and libraries.is_own(name, spec.origin, self._packages):
            self._source(spec, spec.origin)
            self._found.add(id(spec))
            if importer := self._importer():
                self._imported.setdefault(_label(importer), set()).add(name)
            self.imports += 1
        return spec

    def _importer(self) -> Namespace | None:
        """Return the project's innermost module on the stack, unless it has called Minutebook."""
        for frame in stack():
            name, file = str(frame.f_globals.get("__name__")), frame.f_globals.get("__file__")
            if name != __name__ and name.partition(".")[0] == libraries.OURS:
                break
            if libraries.is_own(name, file, self._packages) or (name == "__main__" and not file):
                return frame.f_globals
        return None

    def _source(self, load: object, file: str | None) -> str | None:
        """Read a source once for each `load` of a module, which is kept to reserve its id."""
        if id(load) not in self._sources:
            self._sources[id(load)] = load, source_in(file)
        return self._sources[id(load)][1]


watcher = ImportWatcher()


def source_in(file: str | None) -> str | None:
    """Read a module's source. Return None if it is compiled, or its file cannot be read."""
    if file and not file.endswith((".pyc", ".so", ".pyd")):
        with suppress(OSError):
            return read(Path(file))
    return None


def stack() -> Iterator[FrameType]:
    """Yield this thread's frames, innermost first."""
    return (frame for frame, _ in traceback.walk_stack(sys._getframe(1)))


def _label(namespace: Namespace) -> str:
    return str(namespace.get("__file__") or namespace.get("__name__"))
