"""The table of types that the codec restores. To cover another, add a `Kind` to it."""

import dataclasses
import importlib
from enum import Enum
from functools import lru_cache

from minutebook.memory.decisions.codec.classes import adds_only_attributes, defined_in
from minutebook.memory.decisions.codec.kinds import arrays, libraries, standard
from minutebook.memory.decisions.codec.kinds.base import Kind
from minutebook.memory.decisions.codec.kinds.errors import ERROR
from minutebook.memory.decisions.codec.kinds.objects import DATACLASS, ENUM, MODELS, OBJECT

_BY_BASE = (*standard.KINDS, *arrays.KINDS, *libraries.KINDS, *MODELS)

BY_NAME = {
    kind.name: kind for kind in (*_BY_BASE, ERROR, ENUM, DATACLASS, OBJECT, standard.SURROGATES)
}


@lru_cache(maxsize=1024)
def kind_of(cls: type) -> Kind:
    """Return the kind of the class's nearest base that has one."""
    if BaseException in cls.__mro__:
        return ERROR
    if Enum in cls.__mro__:
        return ENUM
    by_base = {_loaded_base(kind): kind for kind in _BY_BASE}
    for base in cls.__mro__:
        if base in by_base:
            return by_base[base]
    return DATACLASS if dataclasses.is_dataclass(cls) else OBJECT


@lru_cache(maxsize=1024)
def is_restorable(cls: type) -> bool:
    """Whether its kind can reach all of an instance's state."""
    kind = kind_of(cls)
    if kind.family or kind in (ERROR, ENUM):
        return True
    return cls is not object and adds_only_attributes(cls, base_of(kind))


def base_of(kind: Kind) -> type:
    """Return a kind's class, and import its library if need be."""
    if base := _loaded_base(kind):
        return base
    module, _, name = str(kind.base).partition(":")
    imported: type = getattr(importlib.import_module(module), name)
    return imported


def _loaded_base(kind: Kind) -> type | None:
    return defined_in(*kind.base.split(":")) if isinstance(kind.base, str) else kind.base
