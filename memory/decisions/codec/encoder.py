"""Encodes a value as its view and its sidecar."""

import json
from collections.abc import Iterator
from contextlib import suppress
from copy import deepcopy
from types import BuiltinFunctionType, FunctionType, MethodType
from typing import Any, TypeAlias

from minutebook.events.encoding import Json
from minutebook.events.limits import DEEPEST, MAX_BYTES, is_too_deep
from minutebook.memory.decisions.codec import serializers, sidecar
from minutebook.memory.decisions.codec.classes import LOOK_ALIKE, attributes, label, reference
from minutebook.memory.decisions.codec.kinds import base_of, is_restorable, kind_of
from minutebook.memory.decisions.codec.kinds.base import MAX_ELEMENTS, Kind
from minutebook.memory.decisions.codec.kinds.errors import ERROR, summary
from minutebook.memory.decisions.codec.kinds.objects import OBJECT
from minutebook.memory.decisions.codec.kinds.standard import SURROGATE_PAIR, SURROGATES
from minutebook.memory.decisions.codec.patches import difference
from minutebook.memory.decisions.codec.placeholders import is_placeholder, missing_in
from minutebook.memory.decisions.codec.sidecar import PLAIN, Encoded

_Parts: TypeAlias = tuple[Json, Json]
"""A view and its sidecar."""

_MAX_ELEMENTS_IN_OBJECT = 200_000
_TOO_LONG = 10**4300
"""Python refuses to write or read an int of this many digits."""
_LONGEST_SHORT_TEXT = 2000
_MAX_SHORT_PARTS = 20
_TOO_DEEP = f"nested more than {DEEPEST} deep"


def encode(value: object) -> Encoded:
    """Encode a value or an exception. It never raises, and leaves the value unchanged."""
    encoder = _Encoder()
    try:
        view, types = encoder.encode(value, 0)
    except _TooLargeError:
        return opaque(value, f"over {MAX_BYTES >> 20} MB as JSON")
    except Exception:  # noqa: BLE001
        return opaque(value, "it could not be read")
    finally:
        encoder.forget_cached()
    if types != PLAIN:
        if is_too_deep(view):
            return opaque(value, _TOO_DEEP)
        if is_too_deep(types):
            return Encoded(view, _opaque_node(value, _TOO_DEEP))
    return Encoded(view, types)


def opaque(value: object, why: str) -> Encoded:
    """Encode a value as one that cannot be restored. An exception keeps the start of its view."""
    view: Json = f"<{_name(value)}>"
    if issubclass(type(value), BaseException):
        with suppress(Exception):
            view = _cut_short(_Encoder().encode(summary(value), 0)[0])  # type: ignore[arg-type]
    return Encoded(view, _opaque_node(value, why))


class _TooLargeError(Exception):
    """The value has more elements than the limit allows."""


class _OpaquePartError(Exception):
    """A plain object holds something opaque, and so is opaque as a whole."""


class _Encoder:
    def __init__(self) -> None:
        self._room = MAX_ELEMENTS
        self._ancestors: set[int] = set()
        self._in_object = False
        self._pydantic_keys = False
        """Inside a dataclass, model or set, keys are written as pydantic writes them."""
        self._sets = 0
        self._possible_iterators = 0
        self._namespaces: list[tuple[dict[str, Any], set[str]]] = []

    def encode(self, value: Any, depth: int) -> _Parts:
        cls = type(value)
        if cls is str:
            if value.isascii() or not SURROGATE_PAIR.search(value):
                return value, PLAIN
        elif value is None or cls is float or cls is bool:
            return value, PLAIN
        elif cls is int:
            if abs(value) < _TOO_LONG:
                return value, PLAIN
            return self._opaque(value, "over 4,300 digits")
        if (identity := id(value)) in self._ancestors:
            return self._unvisited(value, "it contains itself")
        self._ancestors.add(identity)
        try:
            if cls is not dict and cls is not list:
                return self._other(value, depth)
            if depth >= DEEPEST:
                return self._unvisited(value, _TOO_DEEP)
            self._room -= len(value) + 1
            if self._room < 0:
                raise _TooLargeError
            return self._dict(value, depth + 1) if cls is dict else self._list(value, depth + 1)
        finally:
            self._ancestors.remove(identity)

    def forget_cached(self) -> None:
        """Undo what serializers cached in models, which would go stale if those then changed."""
        for namespace, names in self._namespaces:
            for name in namespace.keys() - names:
                del namespace[name]

    def _list(self, value: list[Any], depth: int) -> _Parts:
        parts = [self.encode(element, depth) for element in value.copy()]
        return [view for view, _ in parts], sidecar.of_list([types for _, types in parts])

    def _dict(self, value: dict[Any, Any], depth: int) -> _Parts:
        view, types = value.copy(), {}
        for key in view:
            if type(key) is not str or (not key.isascii() and SURROGATE_PAIR.search(key)):
                return self._keyed(view, depth)
        for key, part in view.items():
            if type(part) is not str or not part.isascii():
                view[key], part_types = self.encode(part, depth)
                if part_types is not PLAIN:
                    types[key] = part_types
        return view, sidecar.of_dict(types, len(view)) if types else PLAIN

    def _keyed(self, value: dict[Any, Any], depth: int) -> _Parts:
        """Encode a dict whose keys are not all strings."""
        entries = [(*self._key(k, depth), *self.encode(part, depth)) for k, part in value.items()]
        view = {shown: part for shown, _, _, part, _ in entries}
        if len(view) == len(entries) and all(shown == text for shown, text, *_ in entries):
            return view, _dict_node(entries)
        whole = [{text: part} for _, text, _, part, _ in entries]
        node = sidecar.of_list([_dict_node([entry]) for entry in entries])
        return view, {"patch": {"whole": whole}, "entries": True} | node

    def _key(self, key: object, depth: int) -> tuple[str, str, Json]:
        """Return the key as the view shows it, the text to restore it from, and its sidecar."""
        text, types = self.encode(key, depth)
        if type(text) is not str:
            text, types = json.dumps(text), {"quoted": types}
        if self._pydantic_keys and types != PLAIN and not sidecar.unrestorable(types):
            return serializers.key_text(key, text), text, types
        return text, text, types

    def _other(self, value: Any, depth: int) -> _Parts:
        if is_placeholder(value):
            recorded = deepcopy(missing_in(value).recorded())
            return recorded.json, PLAIN if recorded.types == PLAIN else recorded.types
        cls: type = type(value)
        outer = self._in_object, self._pydantic_keys
        try:
            kind = SURROGATES if cls is str else kind_of(cls)
            self._possible_iterators += issubclass(cls, Iterator)
            self._pydantic_keys |= not issubclass(cls, dict | list | tuple)
            self._in_object &= kind is not ERROR
            if not is_restorable(cls):
                # A subclass that is written in C, such as `os.stat_result`, can still be shown.
                view, node = self._opaque(value)
                return view if kind is OBJECT else self.encode(kind.state(value), depth)[0], node
            if kind is OBJECT and not self._in_object:
                return self._object(value, depth)
            return self._node(kind, value, depth)
        except _TooLargeError:
            raise
        except Exception:  # noqa: BLE001
            self._in_object = outer[0]
            return self._unvisited(value)
        finally:
            self._in_object, self._pydantic_keys = outer

    def _object(self, value: object, depth: int) -> _Parts:
        """Encode a plain object under a lower limit, since a client may reach most of the heap."""
        reserve = max(self._room - _MAX_ELEMENTS_IN_OBJECT, 0)
        self._room -= reserve
        self._in_object = True
        try:
            return self._node(OBJECT, value, depth)
        except _TooLargeError:
            raise _OpaquePartError from None
        finally:
            self._room += reserve

    def _node(self, kind: Kind, value: Any, depth: int) -> _Parts:
        cls: Any = type(value)
        cls = cls.__base__ if LOOK_ALIKE in vars(cls) else cls
        node: dict[str, Json] = {"kind": kind.name}
        details = {name: part for name, part in kind.details(value).items() if part is not None}
        if not kind.family and cls is not (base := base_of(kind)):
            node["class"] = reference(cls)
            if kind.covers is not None:
                held = attributes(value, base)
                if added := {name: held[name] for name in held if name not in kind.covers}:
                    details["attributes"] = added
        if details:
            details_view, details_types = self.encode(details, depth)
            node["details"] = {"json": details_view, "types": details_types}
        view, types, patch = self._state(kind, value, depth)
        if types != PLAIN:
            node |= {"of": types} if types.keys() & {"kind", "opaque", "patch"} else types
        return view, node | {"patch": patch} if patch else node

    def _state(self, kind: Kind, value: Any, depth: int) -> tuple[Json, Json, Json]:
        """Return the value's view, its state's sidecar, and the patch from view to state."""
        cls, parts = type(value), kind.state(value)
        if not issubclass(type(parts), kind.shape):
            raise TypeError("the state is not of the kind's shape")
        sets, iterators = self._sets, self._possible_iterators
        if issubclass(cls, set | frozenset):
            state, types = self._set(parts, depth)
            return state, types, {}
        state, types = self.encode(parts, depth)
        if serializers.has_serializer(cls) and kind.covers is None:
            if getattr(cls, "__pydantic_decorators__", None) and hasattr(value, "__dict__"):
                self._namespaces.append((vars(value), set(vars(value))))
            safe = iterators == self._possible_iterators
            view = serializers.serialized(value, state, safe=safe, has_sets=sets < self._sets)
            return view, types, difference(state, view, serializers.aliases(cls))
        if (shown := kind.view(value, parts)) is parts:
            return state, types, {}
        view = self.encode(shown, depth)[0]
        return view, types, difference(state, view, {})

    def _set(self, elements: list[Any], depth: int) -> _Parts:
        self._sets += 1
        self._room -= len(elements)
        if depth >= DEEPEST:
            return self._unvisited(elements, _TOO_DEEP)
        parts = [self.encode(element, depth + 1) for element in elements]
        parts.sort(key=lambda part: (serializers.set_order(part[0]), repr(part[1])))
        return [view for view, _ in parts], sidecar.of_list([types for _, types in parts])

    def _unvisited(self, value: object, why: str = "") -> _Parts:
        """Return an opaque node for a value whose contents were not read."""
        self._possible_iterators += bool(why)
        view, node = self._opaque(value, why)
        return opaque(value, why).json if issubclass(type(value), BaseException) else view, node

    def _opaque(self, value: object, why: str = "") -> _Parts:
        if self._in_object:
            raise _OpaquePartError
        return f"<{_name(value)}>", _opaque_node(value, why)


def _dict_node(entries: list[tuple[str, str, Json, Json, Json]]) -> Json:
    keys = {text: types for _, text, types, _, _ in entries if types != PLAIN}
    values = {text: types for _, text, _, _, types in entries if types != PLAIN}
    node = sidecar.of_dict(values, len(entries))
    return (node | {"keys": sidecar.of_dict(keys, len(entries))} if keys else node) or PLAIN


def _opaque_node(value: object, why: str) -> Json:
    name = _name(value)
    article = "an" if name[:1].lower() in "aeio" else "a"
    return {"opaque": f"{article} {name} ({why})" if why else f"{article} {name}"}


def _name(value: object) -> str:
    """Return a name for a value. It has no address, so it is the same in every process."""
    cls = type(value)
    with suppress(Exception):
        if issubclass(cls, type):
            return f"class {label(value)}"
        if cls in (FunctionType, MethodType, BuiltinFunctionType):
            return f"function {label(value)}"
        return label(cls)
    return "object"


def _cut_short(view: Json) -> Json:
    if isinstance(view, dict):
        return {key: _cut_short(part) for key, part in list(view.items())[:_MAX_SHORT_PARTS]}
    if isinstance(view, list):
        return [_cut_short(part) for part in view[:_MAX_SHORT_PARTS]]
    if isinstance(view, str) and len(view) > _LONGEST_SHORT_TEXT:
        return view[:_LONGEST_SHORT_TEXT] + "…"
    return view
