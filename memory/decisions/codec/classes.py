"""Names classes, finds them again, and reads and writes instances without running their code."""

import importlib
import sys
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cached_property, lru_cache
from types import BuiltinFunctionType, MemberDescriptorType, NoneType, UnionType
from typing import Any, Union, get_args, get_origin

from pydantic import BaseModel

from minutebook.events.encoding import Json
from minutebook.memory.decisions.codec.sidecar import RestoreError, Trust
from minutebook.memory.decisions.namespaces import import_name, namespace_of

LOOK_ALIKE = "__look_alike__"
"""Marks a subclass that was made to stand for its base. It holds the arguments as recorded."""

_HEAP_TYPE = 1 << 9
_POINTER = tuple.__itemsize__
_UNNAMED: dict[str, Any] = {"None": NoneType, "Union": Union, "...": ...}
"""Parts of type expressions that cannot be found by their own names."""
_TYPING = frozenset({"builtins", "collections", "collections.abc", "typing"})
_ADVICE = ". A worker builds no such class for a server, so replay it from the command line"


def module_of(thing: Any) -> str:
    """Return the name of its module. For a script, that is the name it would be imported by."""
    name = str(thing.__module__ or "builtins")
    is_script = name in ("__main__", "__mp_main__")
    return (is_script and import_name(namespace_of(sys.modules.get(name)))) or name


def label(thing: Any) -> str:
    """Return a class's or function's name without private modules, as in "httpx.Client"."""
    modules = module_of(thing).replace("_thread", "threading").split(".")
    public = [name for name in modules if not name.startswith("_") and name != "builtins"]
    return ".".join([*public, thing.__qualname__.rpartition("<locals>.")[2]])


def reference(cls: Any) -> Json:
    """Return the JSON by which a sidecar names a class, with any generic arguments."""
    origin, arguments = get_origin(cls), get_args(cls)
    if isinstance(cls, type) and (generic := vars(cls).get("__pydantic_generic_metadata__")):
        origin, arguments = generic["origin"], generic["args"]
    if origin:
        with suppress(TypeError):  # Then only the class's own name is left to find it by.
            named = reference(Union if origin is UnionType else origin)
            return named | {"arguments": [reference(argument) for argument in arguments]}
    for name, unnamed in _UNNAMED.items():
        if cls is unnamed:
            return {"name": name}
    if not isinstance(cls, type) or get_origin(cls):
        raise TypeError("not a class")
    return {"__module__": module_of(cls), "name": cls.__qualname__}


def foreign(cls: type) -> RestoreError:
    """Return the refusal of a class that is outside the trusted modules."""
    return RestoreError(f"class {label(cls)} is not of the handler's own code{_ADVICE}")


class ClassFinder:
    """Finds the classes that one sidecar names."""

    def __init__(self, trust: Trust) -> None:
        self._trust = trust

    def find(self, named: Json) -> Any:
        if "__module__" not in named:
            found = _UNNAMED[named["name"]]
        else:
            found = self._class(named["__module__"], named["name"])
        if "arguments" not in named:
            return found
        if self._trust == "builtin":
            raise RestoreError(f"generic class {named['name']} is not restored here")
        if isinstance(self._trust, frozenset) and not (
            module_of(found) in self._trust | _TYPING or issubclass(found, BaseModel)
        ):
            raise foreign(found)
        return found[tuple(self.find(argument) for argument in named["arguments"])]

    def _class(self, module: str, name: str) -> type:
        found = defined_in(module, name) or self._newest(module, name)
        is_own = isinstance(self._trust, frozenset) and module in self._trust
        may_import = is_own or self._trust == "import"
        if found is None and may_import and "__main__" not in module.split("."):
            try:
                importlib.import_module(module)
            except (Exception, SystemExit) as error:
                raise RestoreError(f"module {module} does not load ({error!r})") from error
            found = defined_in(module, name)
        if found is None:
            advice = _ADVICE if isinstance(self._trust, frozenset) else ""
            raise RestoreError(f"class {module}.{name} is not loaded{advice}")
        return found

    def _newest(self, module: str, name: str) -> type | None:
        """Find the newest class of this name that was defined in a function or a script."""
        for cls in reversed(self._loaded.get(name, ())):
            if module in ("__main__", module_of(cls)) and LOOK_ALIKE not in vars(cls):
                return cls
        return None

    @cached_property
    def _loaded(self) -> dict[str, list[type]]:
        """Every class, by name. Those with the same base come oldest first."""
        classes: list[type] = [object]
        by_name = defaultdict(list)
        for base in classes:
            by_name[base.__qualname__].append(base)
            subclasses: list[type] = type.__subclasses__(base)
            classes += [cls for cls in subclasses if cls.__base__ is base]
        return by_name


def defined_in(module: str, name: str) -> type | None:
    """Look a class up in a module that is already imported, without running `__getattr__`."""
    found: Any = sys.modules.get(module)
    for part in name.split("."):
        try:
            found = object.__getattribute__(found, "__dict__").get(part)
        except AttributeError:
            return None
    return found if issubclass(type(found), type) else None


def native_base(cls: type) -> Any:
    """Return the nearest base class that is written in C or Rust."""
    while _is_python(cls):
        cls = cls.__base__ or object
    return cls


def adds_only_attributes(cls: type, base: type) -> bool:
    """Whether all that a subclass adds to an instance is in `__dict__` and `__slots__`."""
    return all(_is_python(added) for added in cls.__mro__ if added not in base.__mro__)


def _is_python(cls: type) -> bool:
    base = cls.__base__
    if not base or not cls.__flags__ & _HEAP_TYPE:
        return False
    pointers = (
        (len(dict(_members(cls))) if "__slots__" in vars(cls) else 0)
        + (bool(cls.__dictoffset__) and not base.__dictoffset__)
        + (bool(cls.__weakrefoffset__) and not base.__weakrefoffset__)
    )
    return cls.__basicsize__ <= base.__basicsize__ + pointers * _POINTER and not isinstance(
        vars(cls).get("__new__"), BuiltinFunctionType
    )


def attributes(value: object, base: type = object) -> dict[str, Any]:
    """Return an instance's `__dict__`, and the slots that its class adds to `base`."""
    found = {}
    cls: type = type(value)
    for name, slot in slots(cls, base).items():
        with suppress(AttributeError):
            part = slot.__get__(value)
            # A slot written in C reads as None when empty, yet `str(OSError)` tells the two apart.
            if part is not None or "__slots__" in vars(slot.__objclass__):
                found[name] = part
    with suppress(AttributeError):
        if (namespace := object.__getattribute__(value, "__dict__")) is not value:
            found.update(namespace)
    found.pop("__orig_class__", None)  # The `Box[int]` that a generic class was called as.
    return found


def instance(cls: type, found: Mapping[str, Any]) -> Any:
    """Make an instance with these attributes, without calling its `__new__` or `__init__`."""
    value: Any = object.__new__(cls)
    set_attributes(value, found)
    return value


def set_attributes(value: object, found: Mapping[str, Any]) -> None:
    cls: type = type(value)
    known = slots(cls, object)
    for name, part in found.items():
        if name in known:
            known[name].__set__(value, part)
        else:
            object.__getattribute__(value, "__dict__")[name] = part


@lru_cache(maxsize=1024)
def slots(cls: type, base: type) -> dict[str, MemberDescriptorType]:
    added = (owner for owner in reversed(cls.__mro__) if owner not in base.__mro__)
    return {name: slot for owner in added for name, slot in _members(owner)}


def _members(cls: type) -> Iterator[tuple[str, MemberDescriptorType]]:
    for name, slot in vars(cls).items():
        if type(slot) is MemberDescriptorType and name not in ("__dict__", "__weakref__"):
            yield name, slot
