"""Builds a value from its view and its sidecar, either of which anyone may have written."""

import json
from collections.abc import Callable
from typing import Any, NoReturn

from minutebook.events import encoding
from minutebook.events.encoding import Json
from minutebook.events.limits import MAX_BYTES
from minutebook.memory.decisions.codec.classes import (
    ClassFinder,
    foreign,
    label,
    module_of,
    set_attributes,
)
from minutebook.memory.decisions.codec.kinds import BY_NAME, base_of, is_restorable, kind_of
from minutebook.memory.decisions.codec.kinds.base import Kind, construct
from minutebook.memory.decisions.codec.kinds.errors import ERROR, with_message
from minutebook.memory.decisions.codec.kinds.objects import DATACLASS, ENUM, MODELS
from minutebook.memory.decisions.codec.kinds.standard import hashable
from minutebook.memory.decisions.codec.patches import patched
from minutebook.memory.decisions.codec.placeholders import MissingValue, Placeholder
from minutebook.memory.decisions.codec.sidecar import (
    DEFAULTDICT,
    PLAIN,
    Encoded,
    RestoreError,
    Trust,
    unrestorable,
)

_KEYS = frozenset(
    "patch quoted of each at variants order keys entries details class kind".split()  # noqa: SIM905
)

# One node can stand for every element of a list, so a few nested ones can describe a vast value.
# Work is therefore bounded, in units of about one character copied.
_WORK_PER_NODE = 20
_WORK_PER_STORED_BYTE = 200
_MIN_WORK = 2_000_000
_MAX_WORK = 16 * MAX_BYTES


def decode(
    encoded: Encoded, *, trust: Trust, on_use: Callable[[RestoreError], None] | None = None
) -> Any:
    """Return an equal value of the same types, or raise `RestoreError`.

    A part of an exception, or a `defaultdict`'s factory, raises that only when it is used.
    `on_use` is told first, since the code that uses it may swallow the error.
    """
    if part := unrestorable(encoded.types):
        raise _refusal(f"it holds {part}")
    try:
        size = len(encoding.encode([encoded.json, encoded.types]))
        decoder = _Decoder(trust, min(_MIN_WORK + size * _WORK_PER_STORED_BYTE, _MAX_WORK))
        value = decoder.decode(encoded.json, encoded.types)
    except Exception as error:
        raise _refusal(_cause(error)) from error
    decoder.on_use = on_use
    return value


class _TooMuchWorkError(RestoreError):
    """The work limit is reached. It ends the whole decoding, even inside an exception."""


class _Decoder:
    def __init__(self, trust: Trust, work: int) -> None:
        self.on_use: Callable[[RestoreError], None] | None = None
        self._trust = trust
        self._work = work
        self._finder = ClassFinder(trust)
        self._with_placeholders = False
        """Whether a part that cannot be restored becomes a placeholder."""

    def decode(self, view: Json, node: Json) -> Any:
        if node == PLAIN:
            return self._copy(view)
        self._spend(_WORK_PER_NODE)
        try:
            return self._node(view, node)
        except Exception as error:
            if not self._with_placeholders or isinstance(error, _TooMuchWorkError):
                raise
            return self._placeholder(view, node, _cause(error))

    def _node(self, view: Json, node: Json) -> Any:
        if "opaque" in node:
            raise RestoreError(f"it holds {node['opaque']}")
        if unknown := node.keys() - _KEYS:
            raise ValueError(f"unknown key {min(unknown)!r}")
        if "kind" not in node:
            return self._state(view, node)
        kind = BY_NAME[node["kind"]]
        cls = self._class(kind, node)
        outer = self._with_placeholders
        self._with_placeholders |= kind is ERROR
        try:
            state = self._state(view, node)
            self._with_placeholders |= kind.name == DEFAULTDICT
            details = node.get("details", {"json": {}, "types": PLAIN})
            value = self._build(kind, cls, state, self.decode(details["json"], details["types"]))
        finally:
            self._with_placeholders = outer
        if kind is ERROR and self._trust != "builtin":
            return with_message(value, state, view)
        return value

    def _build(self, kind: Kind, cls: type, state: Any, details: dict[str, Any]) -> Any:
        if not issubclass(type(state), kind.shape):
            raise TypeError(f"a {kind.name} is not built from a {type(state).__name__}")
        if type(state) is str:
            self._spend(len(state))
        added = details.pop("attributes", {})
        if kind.build:
            value = kind.build(cls, state, **details)
        else:
            value = construct(base_of(kind), cls, state)
        set_attributes(value, added)
        return value

    def _class(self, kind: Kind, node: Json) -> type:
        """Return the class that a node names, if it is of the node's kind and is trusted."""
        if "class" not in node:
            if self._trust == "builtin" and not (kind.builtin or kind is ERROR):
                raise RestoreError(f"a {kind.name} is not restored here")
            return base_of(kind)
        cls: type = self._finder.find(node["class"])
        ours = kind is DATACLASS and cls.__module__.startswith("minutebook.")
        if self._trust == "builtin" and not (ours or kind is ERROR):
            raise RestoreError(f"class {label(cls)} is not restored here")
        if isinstance(self._trust, frozenset) and not (
            ours or _is_data(kind) or module_of(cls) in self._trust
        ):
            raise foreign(cls)
        if kind.family or kind_of(cls) is not kind or not is_restorable(cls):
            raise RestoreError(f"class {label(cls)} is not of the recorded kind, {kind.name}")
        if self._trust != "import" and any("__del__" in vars(base) for base in cls.__mro__):
            raise RestoreError(f"class {label(cls)} has a __del__, which would act on the copy")
        return cls

    def _state(self, view: Json, node: Json) -> Any:
        if "patch" in node:
            view = patched(view, node["patch"])
        if "quoted" in node:
            self._spend(len(view))
            return self.decode(json.loads(view), node["quoted"])
        if "of" in node:
            return self.decode(view, node["of"])
        if type(view) is dict:
            return self._dict(view, node)
        if type(view) is list:
            return self._list(view, node)
        if node.keys() & {"each", "at", "order", "keys", "entries"}:
            raise TypeError(f"a {type(view).__name__} has no elements")
        return view

    def _list(self, view: list[Json], node: Json) -> Any:
        if "order" in node:
            types = [node["variants"][number] for number in node["order"]]
        else:
            types = [node.get("each", PLAIN)] * len(view)
        parts = [self.decode(*part) for part in zip(view, types, strict=True)]
        if "entries" not in node:
            return parts
        entries = [entry for part in parts for entry in dict.items(part)]
        hashable([key for key, _ in entries])
        return dict(entries)

    def _dict(self, view: dict[str, Json], node: Json) -> dict[Any, Any]:
        values = [self.decode(part, _element(node, key)) for key, part in view.items()]
        keys: list[Any] = list(view)
        if "keys" in node:
            keys = hashable([self.decode(key, _element(node["keys"], key)) for key in view])
        return dict(zip(keys, values, strict=True))

    def _copy(self, view: Json) -> Json:
        self._spend(2)
        if type(view) is dict:
            return {key: self._copy(part) for key, part in view.items()}
        return [self._copy(part) for part in view] if type(view) is list else view

    def _placeholder(self, view: Json, node: Json, cause: str) -> Placeholder:
        def fail() -> NoReturn:
            error = RestoreError(
                f"The part of a recorded value that was used cannot be restored: {cause}. "
                "Have the tool return what the handler needs, as plain data."
            )
            if self.on_use:
                self.on_use(error)
            raise error

        return Placeholder(MissingValue(Encoded(self._copy(view), self._copy(node)), fail))

    def _spend(self, work: int) -> None:
        self._work -= work
        if self._work < 0:
            raise _TooMuchWorkError("its recorded types describe far more than was stored")


def _is_data(kind: Kind) -> bool:
    """Whether a library's classes of this kind are values. Others may act when used."""
    return kind in (ERROR, ENUM, *MODELS) or isinstance(kind.base, str)


def _element(node: Json, key: str) -> Json:
    return node["each"] if "each" in node else node.get("at", {}).get(key, PLAIN)


def _cause(error: Exception) -> str:
    if isinstance(error, RestoreError):
        return str(error)
    detail = " ".join(str(error).split())[:200]
    return f"it does not fit its recorded types ({type(error).__name__}: {detail})"


def _refusal(cause: str) -> RestoreError:
    return RestoreError(f"A recorded value cannot be restored: {cause}.")
