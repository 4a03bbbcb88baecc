"""Finds the project's own modules that a handler reaches. Nothing is imported to find them."""

import inspect
import pkgutil
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase
from importlib.machinery import ModuleSpec
from itertools import dropwhile, islice
from pathlib import Path
from textwrap import dedent
from types import FunctionType, MethodType
from typing import Any

from minutebook.memory.decisions.code import libraries
from minutebook.memory.decisions.code.declared import absolute
from minutebook.memory.decisions.code.imports import imported_names
from minutebook.memory.decisions.code.loading import source_in, stack, watcher
from minutebook.memory.decisions.namespaces import Namespace, import_name, namespace_of

_MAX_ELEMENTS = 1000
"""How far into a global list or dict to look for modules and functions."""


@dataclass(frozen=True, slots=True)
class Module:
    name: str
    file: Path
    source: str

    @property
    def package(self) -> str:
        return self.name if self.file.stem == "__init__" else self.name.rpartition(".")[0]

    @property
    def import_root(self) -> Path | None:
        """The folder that it is imported from. None if its path does not match its name."""
        path = self.file.parent if self.file.stem == "__init__" else self.file.with_suffix("")
        parts = tuple(self.name.split("."))
        return path.parents[len(parts) - 1] if path.parts[-len(parts) :] == parts else None


class ModuleGraph:
    """The modules that a handler uses. Sources are read when it is defined, and parsed later."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = inspect.unwrap(function)
        self._home: Namespace = self._function.__globals__
        self.name = import_name(self._home)
        top, file = self.name.partition(".")[0], self._home.get("__file__")
        self.installed = bool(file and libraries.is_installed(top, file))
        """Whether the project is installed. If so, it is just the handler's top-level package."""
        self._packages = [top] if self.installed else []
        self._loaded = watcher.watch(self._packages)
        self._callers = {"__main__", *(frame.f_globals.get("__name__") for frame in stack())}
        named = _defining_modules(_elements(self._home.copy().values()))
        self._starts = [
            *(self._loaded[name] for name in _loaded_since(self._home) if name in self._loaded),
            *(home for home in named if self._may_follow(self._home, home)),
            *_defining_modules(_elements(_enclosed(function))),
        ]
        self.home = self._module(self._home)
        """The handler's own module. None in a notebook."""

    def reached(self) -> tuple[list[Module], set[str]]:
        """Return the project's modules, and the top-level names of other packages they use."""
        found: dict[str, Module] = {}
        others: set[str] = set()
        pending: list[str | Namespace] = [*self._starts, *self._unfiled_imports(), self._home]
        seen: set[str | int] = set()
        while pending:
            target = pending.pop()
            if (key := target if isinstance(target, str) else id(target)) in seen:
                continue
            seen.add(key)
            name = target if isinstance(target, str) else import_name(target)
            if "*" in name:
                pending += [one for one in sys.modules.copy() if fnmatchcase(one, name)]
                continue
            namespace = self._namespace(target) if isinstance(target, str) else target
            module = self._module(namespace) if namespace else self._unloaded(name)
            pending += filter(None, [name.rpartition(".")[0]])
            if module:
                found.setdefault(module.name, module)
                pending += imported_names(module.source, module.name, module.package)
            elif "." not in name:
                others.add(name)
            if namespace and (module or namespace is self._home):
                pending += self._at_run_time(namespace)
        own = {name.partition(".")[0] for name in found}
        return [found[name] for name in sorted(found)], others - own

    def _at_run_time(self, namespace: Namespace) -> Iterator[str | Namespace]:
        """Yield the modules that a module has imported or holds, which its source may not name."""
        yield from watcher.imported_by(namespace)
        held = map(namespace_of, _elements(namespace.copy().values()))
        yield from (other for other in held if other and self._may_follow(namespace, other))
        for name in namespace.get("__all__", ()) if "__path__" in namespace else ():
            yield f"{namespace['__name__']}.{name}"  # `from package import *` imports these.

    def _may_follow(self, holder: Namespace, held: Namespace) -> bool:
        """Skip a package's submodules, whoever imported them, and the handler's callers."""
        name = str(held.get("__name__"))
        return name not in self._callers and name.rpartition(".")[0] != holder.get("__name__")

    def _unfiled_imports(self) -> frozenset[str]:
        """Return the imports inside a handler that has no file, as in a notebook."""
        with suppress(OSError):
            if not self.home:
                return imported_names(dedent(inspect.getsource(self._function)), self.name, "")
        return frozenset()

    def _namespace(self, name: str) -> Namespace:
        """Return a module's globals, cached in case another module takes its name later."""
        if name not in self._loaded and (namespace := namespace_of(sys.modules.get(name))):
            self._loaded[name] = namespace
        return self._loaded.get(name, {})

    def _module(self, namespace: Namespace) -> Module | None:
        name, file = import_name(namespace), namespace.get("__file__")
        is_own = namespace is self._home or libraries.is_own(name, file, self._packages)
        source = watcher.source(namespace) if is_own else None
        return None if source is None else Module(name, absolute(str(file)), source)

    def _unloaded(self, name: str) -> Module | None:
        spec = self._find(name)
        file = spec.origin if spec and spec.has_location else None
        source = source_in(file) if libraries.is_own(name, file, self._packages) else None
        return None if source is None else Module(name, absolute(str(file)), source)

    def _find(self, name: str) -> ModuleSpec | None:
        """Like `importlib.util.find_spec`, but it imports no parent package."""
        if not (parent := name.rpartition(".")[0]):
            finders = (f for f in sys.meta_path if f is not watcher and hasattr(f, "find_spec"))
            return next(filter(None, (finder.find_spec(name, None) for finder in finders)), None)
        if namespace := self._namespace(parent):
            folders = namespace.get("__path__")
        else:
            folders = (spec := self._find(parent)) and spec.submodule_search_locations
        importers = filter(None, map(pkgutil.get_importer, folders or ()))
        return next(filter(None, (importer.find_spec(name) for importer in importers)), None)


def _loaded_since(home: Namespace) -> list[str]:
    """Return the modules that a module which is still loading has imported so far."""
    frames = [frame for frame in stack() if frame.f_globals.get("__name__") != "runpy"]
    name = home.get("__name__")
    if name == "__main__":  # Whatever runs a script under this name came before it.
        frames = frames[-1:]
    loading = any(f.f_globals is home and f.f_code.co_name == "<module>" for f in frames)
    if not loading or watcher.saw_loading(home):
        return []
    return list(dropwhile(lambda other: other != name, sys.modules.copy()))


def _enclosed(function: object) -> Iterator[object]:
    """Yield a handler, its decorators' wrappers, and the values that each is bound to."""
    while function:
        yield function
        if isinstance(function, MethodType):
            yield function.__self__
        yield from getattr(function, "__defaults__", None) or ()
        for cell in getattr(function, "__closure__", None) or ():
            with suppress(ValueError):  # The cell is still empty.
                yield cell.cell_contents
        function = getattr(function, "__wrapped__", None)


def _elements(values: Iterable[Any]) -> Iterator[object]:
    """Yield some values, and the elements of the lists, tuples and dicts among them."""
    for value in values:
        yield value
        if type(value) in (dict, list, tuple) and value is not sys.modules:
            yield from list(islice(value.values() if type(value) is dict else value, _MAX_ELEMENTS))


def _defining_modules(values: Iterable[Any]) -> Iterator[Namespace]:
    """Yield the modules that define some values, without triggering any proxy object."""
    for value in values:
        kind = type(value)
        if kind is FunctionType:
            yield value.__globals__
        else:
            defining = (value if issubclass(kind, type) else kind).__module__
            yield namespace_of(value) or namespace_of(sys.modules.get(defining))
