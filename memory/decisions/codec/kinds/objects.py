"""Users' own classes: enums, dataclasses, pydantic models and plain objects."""

import dataclasses
import sys
from copy import deepcopy
from enum import Enum, EnumType
from typing import Any

from pydantic import BaseModel, RootModel
from pydantic_core import PydanticUndefined

from minutebook.memory.decisions.codec.classes import attributes, instance
from minutebook.memory.decisions.codec.kinds.base import Kind
from minutebook.memory.decisions.namespaces import namespace_of


def _constant(value: object) -> dict[str, Any]:
    """Find the name of a sentinel such as `MISSING`, which no copy would equal."""
    held = {} if attributes(value) else namespace_of(sys.modules.get(type(value).__module__)).copy()
    return {"constant": next((k for k, one in held.items() if one is value and k.isupper()), None)}


def _object(cls: type, state: dict[str, Any], constant: str = "") -> Any:
    found = namespace_of(sys.modules.get(cls.__module__)).get(constant)
    # Only an empty sentinel: a record must not reach a global that holds settings, say.
    return found if type(found) is cls and not attributes(found) else instance(cls, state)


def _fields(value: Any) -> dict[str, Any]:
    names = (field.name for field in dataclasses.fields(value))
    held = attributes(value)
    return {
        name: held[name] if name in held else getattr(value, name)
        for name in names
        if name in held or hasattr(value, name)
    }


def _other_attributes(value: Any) -> dict[str, Any]:
    names = {field.name for field in dataclasses.fields(value)}
    others = {name: part for name, part in attributes(value).items() if name not in names}
    return {"attributes": others or None}


def _member(cls: EnumType, value: Any, name: str | None = None) -> Any:
    return cls(value) if name is None else cls[name]


def _member_value(member: Enum) -> Any:
    """Return a member as JSON shows it. For a `str` or `int`, that need not be its `value`."""
    if isinstance(member, str):
        return str.__str__(member)
    return int.__int__(member) if isinstance(member, int) else member.value


def _member_name(member: Enum) -> dict[str, Any]:
    shown = _member_value(member)
    return {"name": None if type(shown) in (int, str) and shown == member.value else member.name}


def _model_fields(model: BaseModel) -> dict[str, Any]:
    declared = type(model).model_fields
    held = {name: part for name, part in vars(model).items() if name in declared}
    return held | {k: part for k, part in (model.__pydantic_extra__ or {}).items() if k not in held}


def _model_details(model: BaseModel) -> dict[str, Any]:
    declared, extra = type(model).model_fields, model.__pydantic_extra__
    names = _model_fields(model).keys()
    return {
        "unset": dict.fromkeys(sorted(names ^ model.model_fields_set), True) or None,
        "deleted": dict.fromkeys(sorted(declared.keys() - vars(model).keys()), True) or None,
        # An extra has a field's name if that field is filled by its alias.
        "extra": extra and {name: part for name, part in extra.items() if name in vars(model)},
        "private": model.__pydantic_private__,
        "attributes": {k: part for k, part in vars(model).items() if k not in declared} or None,
    }


def _model(cls: type[BaseModel], state: dict[str, Any], **details: Any) -> BaseModel:
    model, declared = object.__new__(cls), cls.model_fields
    fields = declared.keys() - details.get("deleted", {}).keys()
    extra = {name: part for name, part in state.items() if name not in fields}
    held = {name: part for name, part in state.items() if name in fields}
    # Fields that the class has gained since take their defaults.
    for name in sorted(fields - held.keys()):
        if (default := declared[name].default) is not PydanticUndefined:
            held[name] = deepcopy(default)
    parts = {
        "__dict__": held,
        "__pydantic_fields_set__": state.keys() ^ details.get("unset", {}).keys(),
        "__pydantic_extra__": extra | details["extra"] if "extra" in details else None,
        "__pydantic_private__": details.get("private"),
    }
    for name, part in parts.items():
        vars(BaseModel)[name].__set__(model, part)
    return model


ENUM = Kind(Enum, _member_value, object, _member, _member_name, covers=None)
OBJECT = Kind(object, attributes, dict, _object, _constant, covers=None)
DATACLASS = Kind(object, _fields, dict, instance, _other_attributes, covers=None, alias="dataclass")
MODELS = (
    Kind(BaseModel, _model_fields, dict, _model, _model_details, covers=None),
    Kind(
        RootModel,
        lambda model: model.root,
        object,
        lambda cls, root, **details: _model(cls, {"root": root}, **details),
        _model_details,
        covers=None,
    ),
)
