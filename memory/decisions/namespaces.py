"""Reads the globals of modules without running any of their code."""

from pathlib import Path
from types import ModuleType
from typing import Any, TypeAlias

Namespace: TypeAlias = dict[str, Any]
"""A module's globals."""


def namespace_of(module: object) -> Namespace:
    """Return a module's globals. Unlike `vars`, this does not make a lazy module load."""
    is_module = issubclass(type(module), ModuleType)
    return object.__getattribute__(module, "__dict__") if is_module else {}


def import_name(namespace: Namespace) -> str:
    """Return the name to import a module by. For a script, that is not its `__name__`."""
    name, file = str(namespace.get("__name__", "")), namespace.get("__file__")
    if name in ("__main__", "__mp_main__") and file:
        return str(spec.name) if (spec := namespace.get("__spec__")) else Path(file).stem
    return name
