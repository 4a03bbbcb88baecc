"""Outlines: hashable views of a state, whatever an executable builds its states from.

An outline is a `(sketch, details)` pair that identifies a state. The sketch holds its small
values, and how many of each thing its large collections hold. The details say where the things
are. A search can treat states with one sketch as the same, and so skip most rearrangements.
"""

import pickle
from collections import Counter
from collections.abc import Hashable, Iterator, Mapping
from enum import Enum
from functools import lru_cache
from typing import Any

Outline = tuple[Hashable, frozenset[Hashable]]

_SHORT = 4
"""A sequence up to this long is a record, such as a position. A longer one is a collection."""
_ATOMS = (str, int, float, bytes, Enum, type(None))


def freeze(value: Any) -> Hashable:
    if isinstance(value, _ATOMS):
        return value
    if isinstance(value, list | tuple):
        return tuple(map(freeze, value))
    if isinstance(value, set | frozenset):
        return frozenset(map(freeze, value))
    if isinstance(value, Mapping):
        return frozenset((freeze(key), freeze(part)) for key, part in value.items())
    if isinstance(value, bytearray):
        return bytes(value)
    named = fields(value)
    return repr(value) if named is None else freeze(named)


def outline(state: Any) -> Outline:
    sketch: list[Hashable] = []
    parts = []
    for path, value, is_collection in _split(state, ()):
        if not is_collection:
            sketch.append((path, value))
            continue
        try:
            census, places = _summarise_pickled(path, pickle.dumps(value))
        except (pickle.PicklingError, AttributeError, TypeError):
            census, places = _summarise(path, value)
        sketch.append((path, census))
        parts.append(places)
    return frozenset(sketch), parts[0] if len(parts) == 1 else frozenset().union(*parts)


def fields(value: Any) -> Mapping[Any, Any] | None:
    """The named parts of a record: a dict with string keys, a named tuple or an object."""
    if isinstance(value, Mapping):
        return value if all(isinstance(key, str) for key in value) else None
    if hasattr(value, "_asdict"):
        return dict(value._asdict())
    if hasattr(value, "__dict__"):
        return dict(vars(value))
    if hasattr(value, "__slots__"):
        return {name: getattr(value, name, None) for name in value.__slots__}
    return None


def _split(value: Any, path: tuple[Any, ...]) -> Iterator[tuple[tuple[Any, ...], Any, bool]]:
    if isinstance(value, _ATOMS):
        yield path, value, False
    elif (named := fields(value)) is not None:
        for name, part in named.items():
            yield from _split(part, (*path, name))
    elif isinstance(value, list | tuple) and (len(value) <= _SHORT or _is_mixed(value)):
        for index, part in enumerate(value):
            yield from _split(part, (*path, index))
    elif isinstance(value, list | tuple | set | frozenset | Mapping):
        yield path, value, True
    else:
        yield path, freeze(value), False


def _is_mixed(sequence: Any) -> bool:
    return len({type(part) for part in sequence}) > 1


@lru_cache(maxsize=4096)
def _summarise_pickled(path: tuple[Any, ...], pickled: bytes) -> Outline:
    """Most steps leave a collection as it was, and pickling it is far cheaper than a survey."""
    return _summarise(path, pickle.loads(pickled))


def _summarise(path: tuple[Any, ...], collection: Any) -> Outline:
    """Return how many of each thing a collection holds, and where they are."""
    places: list[tuple[Hashable, Hashable]]
    if isinstance(collection, Mapping):
        places = [(freeze(key), freeze(thing)) for key, thing in collection.items()]
    elif isinstance(collection, set | frozenset):
        places = [(freeze(member), None) for member in collection]
    elif all(isinstance(row, list | tuple) and len(row) > _SHORT for row in collection):
        places = [
            ((y, x), freeze(thing))
            for y, row in enumerate(collection)
            for x, thing in enumerate(row)
        ]
    else:
        places = [(index, freeze(thing)) for index, thing in enumerate(collection)]
    census = Counter(thing for _, thing in places)
    return frozenset(census.items()), frozenset((path, *place) for place in places)
