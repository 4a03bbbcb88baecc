"""The standard library's types."""

import io
import ipaddress
import pathlib
import re
import sys
import time as clock
from array import array
from collections import ChainMap, Counter, OrderedDict, defaultdict, deque
from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import replace
from datetime import date, datetime, time, timedelta, timezone, tzinfo
from decimal import Decimal
from fractions import Fraction
from types import MappingProxyType, SimpleNamespace
from typing import Any
from uuid import UUID
from zoneinfo import ZoneInfo

from pydantic_core import SchemaValidator, core_schema, to_jsonable_python

from minutebook.events.redaction.names import rule_for
from minutebook.memory.decisions.codec.kinds.base import Kind, construct

SURROGATE_PAIR = re.compile("[\ud800-\udbff][\udc00-\udfff]")
"""Two characters that JSON reads back as one."""

_MAX_COLLISIONS = 256
_DURATION = SchemaValidator(core_schema.timedelta_schema())
_FACTORIES = {
    cls.__name__: cls
    for cls in (
        *(bool, int, float, complex, str, bytes, bytearray, list, tuple, dict, set, frozenset),
        *(Counter, OrderedDict, defaultdict, deque, Decimal, Fraction, timedelta),
    )
}


def hashable(keys: list[Any]) -> list[Any]:
    """Return the keys, unless they were chosen to make a set or dict take quadratic time."""
    if max(Counter(map(hash, keys)).values(), default=0) > _MAX_COLLISIONS:
        raise ValueError("too many keys have the same hash")
    return keys


def _as_pydantic(value: object, state: object) -> Any:
    try:
        return to_jsonable_python(value)
    except ValueError:
        return state


def _text(base: Any, **options: Any) -> Kind:
    return Kind(base, base.__str__, str, **options)


def _bytes(base: Any) -> Kind:
    """Bytes that are not UTF-8 show as Latin-1, so that redaction sees any text among them."""

    def is_binary(value: Any) -> bool:
        try:
            base.decode(value)
        except UnicodeError:
            return True
        return False

    return Kind(
        base,
        lambda value: base.decode(value, "latin-1" if is_binary(value) else "utf-8"),
        str,
        lambda cls, text, binary=False: construct(
            base, cls, text, "latin-1" if binary else "utf-8"
        ),
        lambda value: {"binary": is_binary(value) or None},
    )


def _sequence(base: Any) -> Kind:
    return Kind(
        base,
        lambda value: list(base.__iter__(value)),
        list,
        view=lambda value, state: state if type(value).__iter__ is base.__iter__ else list(value),
    )


def _secret_fields(value: tuple[Any, ...]) -> dict[str, Any]:
    """A named tuple shows as a list, so redaction needs its secrets once more, by name."""
    fields = zip(getattr(type(value), "_fields", ()), tuple.__iter__(value), strict=False)
    return {"secrets": {name: part for name, part in fields if rule_for(name)} or None}


def _set(base: Any) -> Kind:
    return replace(_sequence(base), build=lambda cls, state: construct(base, cls, hashable(state)))


def _mapping(base: Any) -> Kind:
    def build(cls: type, state: dict[Any, Any], **details: Any) -> Any:
        value = base.__new__(cls)
        for key, part in state.items():
            base.__setitem__(value, key, part)
        if "default_factory" in details:
            vars(defaultdict)["default_factory"].__set__(value, details["default_factory"])
        if details.get("is_own_namespace"):
            object.__setattr__(value, "__dict__", value)
        return value

    def details(value: Any) -> dict[str, Any]:
        has_namespace = type(value).__dictoffset__
        return {
            "default_factory": value.default_factory if base is defaultdict else None,
            "is_own_namespace": True if has_namespace and vars(value) is value else None,
        }

    return Kind(
        base,
        lambda value: dict(base.items(value)),
        dict,
        build,
        details,
        lambda value, state: state if type(value).items is base.items else dict(value.items()),
    )


def _dict_view(example: Iterable[Any], build: Callable[[list[Any]], Any]) -> Kind:
    return Kind(type(example), list, list, lambda _, state: build(state))


def _moment(base: Any, fields: str) -> Kind:
    def build(cls: type, text: str, **details: Any) -> Any:
        parsed = base.fromisoformat(text)
        return construct(base, cls, *(getattr(parsed, name) for name in fields.split()), **details)

    def details(value: Any) -> dict[str, Any]:
        return {} if base is date else {"tzinfo": value.tzinfo, "fold": value.fold or None}

    return Kind(base, lambda v: _as_pydantic(v, None) or base.isoformat(v), str, build, details)


def _timedelta(cls: type, text: str) -> Any:
    parsed = _DURATION.validate_python(text)
    return construct(timedelta, cls, parsed.days, parsed.seconds, parsed.microseconds)


def _memoryview(_: type, data: bytes, code: Any, shape: list[int], writable: bool) -> Any:
    view = memoryview(bytearray(data) if writable else data)
    return view.cast(code, shape) if data else view.cast(code)


def _bytes_io(cls: type, data: bytes, position: int) -> Any:
    stream = construct(io.BytesIO, cls, data)
    io.BytesIO.seek(stream, position)
    return stream


def _columns(row: Any) -> dict[str, Any]:
    if len(columns := dict(row)) != len(row):
        raise ValueError("two columns have the same name")
    return columns


def _row(cls: Any, columns: dict[str, Any]) -> Any:
    """Rebuild a `sqlite3.Row`, which can take its columns' names only from a cursor."""
    sqlite3 = sys.modules["sqlite3"]
    query = "SELECT " + ", ".join('0 AS "{}"'.format(name.replace('"', '""')) for name in columns)
    with closing(sqlite3.connect(":memory:")) as connection:
        return sqlite3.Row.__new__(cls, connection.execute(query), tuple(columns.values()))


def _bounds(value: range | slice) -> list[Any]:
    return [value.start, value.stop, value.step]


def _factory_name(cls: type) -> str:
    if _FACTORIES[cls.__name__] is not cls:
        raise KeyError(cls)
    return cls.__name__


_PATHS = (pathlib.PurePosixPath, pathlib.PureWindowsPath, pathlib.PosixPath, pathlib.WindowsPath)
_ADDRESSES = (
    *(ipaddress.IPv4Address, ipaddress.IPv4Network, ipaddress.IPv4Interface),
    *(ipaddress.IPv6Address, ipaddress.IPv6Network, ipaddress.IPv6Interface),
)
_SAFE = (
    Kind(int, int.__int__, int),
    Kind(float, float.__float__, float),
    Kind(str, str.__str__, str),
    Kind(complex, lambda value: complex.__repr__(value).strip("()"), str, view=_as_pydantic),
    *map(_bytes, (bytes, bytearray)),
    _sequence(list),
    replace(_sequence(tuple), details=_secret_fields),
    *map(_set, (set, frozenset)),
    *map(_mapping, (dict, OrderedDict, Counter, defaultdict)),
    replace(
        _sequence(deque),
        build=lambda cls, state, maxlen=None: construct(deque, cls, state, maxlen),
        details=lambda value: {"maxlen": value.maxlen},
    ),
    _dict_view({}.keys(), lambda keys: dict.fromkeys(hashable(keys)).keys()),
    _dict_view({}.values(), lambda values: dict(enumerate(values)).values()),
    Kind(type({}.items()), dict, dict, lambda _, state: state.items()),
    Kind(
        ChainMap,
        lambda value: list(value.maps),
        list,
        lambda cls, maps: construct(ChainMap, cls, *maps),
        covers=("maps",),
    ),
    Kind(MappingProxyType, dict, dict),
    Kind(
        SimpleNamespace,
        lambda value: dict(vars(value)),
        dict,
        lambda cls, state: construct(SimpleNamespace, cls, **state),
        covers=None,
    ),
    Kind(
        memoryview,
        memoryview.tobytes,
        bytes,
        _memoryview,
        lambda v: {"code": v.format, "shape": list(v.shape), "writable": not v.readonly},
    ),
    Kind(
        array,
        array.tolist,
        list,
        lambda cls, state, typecode: array.__new__(cls, typecode, state),
        lambda value: {"typecode": value.typecode},
    ),
    Kind(io.BytesIO, io.BytesIO.getvalue, bytes, _bytes_io, lambda v: {"position": v.tell()}),
    Kind(range, _bounds, list, lambda _, bounds: range(*bounds)),
    Kind(slice, _bounds, list, lambda _, bounds: slice(*bounds)),
    Kind(type, _factory_name, str, lambda _, name: _FACTORIES[name], family=True),
    _text(Decimal, view=_as_pydantic),
    # `Fraction(text)` would work out "1e999999999".
    _text(Fraction, build=lambda cls, text: construct(Fraction, cls, *map(int, text.split("/")))),
    _text(UUID),
    *map(_text, _PATHS),
    *map(_text, _ADDRESSES),
    _moment(date, "year month day"),
    _moment(time, "hour minute second microsecond"),
    _moment(datetime, "year month day hour minute second microsecond"),
    Kind(timedelta, to_jsonable_python, str, _timedelta),
    Kind(
        timezone,
        lambda zone: zone.utcoffset(None),
        timedelta,
        lambda _, offset, name=None: timezone(offset) if name is None else timezone(offset, name),
        lambda zone: {"name": next(iter(zone.__getinitargs__()[1:]), None)},
    ),
    Kind(ZoneInfo, lambda zone: zone.key, str),
    Kind(
        clock.struct_time,
        list,
        list,
        lambda _, state, zone=None, offset=None: clock.struct_time((*state, zone, offset)),
        lambda value: {"zone": value.tm_zone, "offset": value.tm_gmtoff},
    ),
)

SURROGATES = Kind(
    str,
    lambda text: re.split("(?<=[\ud800-\udbff])(?=[\udc00-\udfff])", text),
    list,
    lambda _, pieces: "".join(pieces),
    view=lambda text, _: text.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass"),
    builtin=True,
    alias="surrogates",
)

KINDS = (
    *(replace(kind, builtin=True) for kind in _SAFE),
    # A short pattern can take minutes to compile.
    Kind(
        re.Pattern,
        lambda pattern: pattern.pattern,
        object,
        lambda _, source, flags: re.compile(source, flags & ~re.DEBUG),
        lambda pattern: {"flags": pattern.flags},
        _as_pydantic,
    ),
    Kind("sqlite3:Row", _columns, dict, _row),
    Kind(tzinfo, lambda zone: zone.tzname(None), object, lambda cls, _: tzinfo.__new__(cls)),
)
