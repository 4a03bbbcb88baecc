"""The views that pydantic gives: of its models and dataclasses, and of keys inside them."""

import json
from collections import deque
from contextlib import suppress
from dataclasses import is_dataclass
from typing import Any

from pydantic import RootModel
from pydantic_core import to_jsonable_python

from minutebook.events.encoding import Json, decode, encode


def has_serializer(cls: type) -> bool:
    return "__pydantic_serializer__" in vars(cls)


def aliases(cls: type) -> dict[str, str]:
    """Return the serialization alias of each field that has one."""
    return {
        name: field.serialization_alias
        for name, field in _fields(cls).items()
        if field.serialization_alias
    }


def serialized(value: Any, state: Json, *, safe: bool, has_sets: bool) -> Json:
    """Return the view that the class's serializer gives, or else its state under those names.

    It is not `safe` to run the serializer on a value that may hold an iterator.
    """
    if safe:
        with suppress(Exception):
            serializer = value.__pydantic_serializer__
            view = serializer.to_python(value, mode="json", by_alias=True, warnings=False)
            view = decode(encode(view))
            return _with_sets_sorted(view, value) if has_sets else view
    if isinstance(value, RootModel):
        return state
    names = aliases(type(value))
    excluded = {name for name, field in _fields(type(value)).items() if field.exclude}
    return {names.get(name, name): part for name, part in state.items() if name not in excluded}


def key_text(key: object, otherwise: str) -> str:
    """Return a dict's key as pydantic writes it."""
    try:
        return str(next(iter(to_jsonable_python({key: None}))))
    except (TypeError, ValueError):
        return otherwise


def set_order(view: Json) -> tuple[int, Any]:
    """A sort key that gives a set's elements the same order under any hash seed."""
    if isinstance(view, int | float) and view == view:
        return 0, view
    return (1, view) if isinstance(view, str) else (2, json.dumps(view))


def _fields(cls: Any) -> dict[str, Any]:
    return getattr(cls, "__pydantic_fields__", None) or getattr(cls, "model_fields", {})


def _with_sets_sorted(view: Json, value: Any) -> Json:
    if isinstance(value, RootModel):
        return _with_sets_sorted(view, value.root)
    if isinstance(view, dict) and (has_serializer(type(value)) or is_dataclass(value)):
        names = {alias: name for name, alias in aliases(type(value)).items()}
        return {
            key: _with_sets_sorted(part, getattr(value, names.get(key, str(key)), None))
            if isinstance(part, list | dict)
            else part
            for key, part in view.items()
        }
    if isinstance(view, dict) and isinstance(value, dict) and len(view) == len(value):
        return dict(zip(view, map(_with_sets_sorted, view.values(), value.values()), strict=True))
    collections = (list, tuple, deque, set, frozenset)
    if isinstance(view, list) and isinstance(value, collections) and len(view) == len(value):
        parts = list(map(_with_sets_sorted, view, value))
        return sorted(parts, key=set_order) if isinstance(value, set | frozenset) else parts
    return view
