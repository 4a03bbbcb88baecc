"""Converts values to plain JSON with no types, and back by a function's annotations.

A value is on record without types if `settle` or a client in another language gave it, or if
version 0.1 recorded it. The `codec` handles all others.
"""

import inspect
import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any, get_type_hints
from weakref import WeakKeyDictionary

from pydantic import PydanticUserError, TypeAdapter
from pydantic_core import to_jsonable_python

from minutebook.events.encoding import Json, encode
from minutebook.events.errors import MinutebookError
from minutebook.memory.decisions.codec import RestoreError
from minutebook.memory.decisions.codec.classes import LOOK_ALIKE, ClassFinder
from minutebook.memory.model import Reply

_signatures: WeakKeyDictionary[object, dict[bool, inspect.Signature]] = WeakKeyDictionary()


def plain(value: object, what: str) -> Json:
    """Copy a value as plain JSON. Dataclasses, pydantic models, dates and the like convert."""
    try:
        return json.loads(json.dumps(value, default=_jsonable))
    except (TypeError, ValueError, RecursionError) as error:
        raise MinutebookError(
            f"{what} cannot be recorded: {error}. Use JSON values, dataclasses or pydantic models."
        ) from error


def _jsonable(value: object) -> Json:
    """Convert a value for JSON. A `Reply` keeps only its fields of version 0.1, to match those."""
    later = {"reasoning", "message", "parsed", "http"} if isinstance(value, Reply) else None
    return to_jsonable_python(value, exclude=later)


def from_annotation(value: Json, function: Callable[..., object], parameter: str = "return") -> Any:
    """Give a value the type that a function's annotation names, if it can have it."""
    try:
        adapter = _adapter(function, parameter)
    except TypeError:  # The callable is not hashable.
        return value
    if adapter is not None:
        with suppress(ValueError, PydanticUserError):
            return adapter.validate_json(encode(value), strict=True)
    return value


@lru_cache(maxsize=1024)
def _adapter(function: Callable[..., object], parameter: str) -> TypeAdapter[Any] | None:
    try:
        return TypeAdapter(get_type_hints(function)[parameter])
    except (KeyError, NameError, TypeError, PydanticUserError):
        return None


def by_parameter(function: Callable[..., object], arguments: Sequence[Json]) -> dict[str, Json]:
    """Return positional arguments by the names of their parameters, where those are known."""
    return dict(zip(signature_of(function).parameters, arguments, strict=False))


def signature_of(function: Callable[..., object]) -> inspect.Signature:
    """Return a function's signature, or an empty one. It is kept while the function lives."""
    is_bound = inspect.ismethod(function)
    owner = getattr(function, "__func__", function) if is_bound else function
    known = _signatures.setdefault(owner, {}) if inspect.isfunction(owner) else {}
    if is_bound not in known:
        try:
            known[is_bound] = inspect.signature(function)
        except (TypeError, ValueError):
            known[is_bound] = inspect.Signature()
    return known[is_bound]


def rebuild_error(recorded: Json) -> Exception:
    """Rebuild an exception, with the same class if that is imported, so `except` catches it."""
    module, _, path = recorded["type"].partition(":")
    base: type = Exception
    with suppress(RestoreError):
        found = ClassFinder("loaded").find({"__module__": module, "name": path})
        base = found if issubclass(found, Exception) else base
    namespace = {
        "__str__": lambda _: recorded["message"],
        "__module__": module,
        "__qualname__": path,
        LOOK_ALIKE: recorded["arguments"],
    }
    kind: Any
    try:
        kind = type(path.rpartition(".")[2], (base,), namespace)
    except TypeError:  # A final class.
        kind = type(path.rpartition(".")[2], (Exception,), namespace)
    error: Exception = kind.__new__(kind)
    error.args = tuple(recorded["arguments"])
    vars(error).update(recorded["fields"])
    return error
