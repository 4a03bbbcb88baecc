"""Reads and writes single values in a state, whatever an executable builds its states from."""

from collections.abc import Iterator, Mapping
from enum import Enum
from typing import Any

from .outlines import fields

Place = tuple[Any, ...]
"""The keys and indices that lead to a value. Each cell of a `bytes` or a string has its own."""

_SEQUENCES = (list, tuple, bytes, bytearray, str)


def changes(old: Any, new: Any, place: Place = ()) -> Iterator[tuple[Place, Any, Any]]:
    """Yield each place where two states differ, with its old value and its new one."""
    if old == new:
        return
    before, after = _parts(old), _parts(new)
    if before is None or after is None or before.keys() != after.keys():
        yield place, old, new
        return
    for key, part in before.items():
        if part != after[key]:
            yield from changes(part, after[key], (*place, key))


class Overlay(dict[Any, Any]):
    """Values for some places of a state. Each key holds a value, or the overlay of that part."""

    def put(self, place: Place, value: Any) -> None:
        key, *rest = place
        if not rest:
            self[key] = value
        elif isinstance(inner := self.setdefault(key, Overlay()), Overlay):
            inner.put(tuple(rest), value)

    def over(self, state: Any) -> Any:
        """Return a copy in plain containers, with these values in the places that it has."""
        if isinstance(state, bytes | bytearray):
            cells = bytearray(state)
            for index, value in self.items():
                if index < len(cells):
                    cells[index] = value
            return bytes(cells)
        if (parts := _parts(state)) is None:
            return state
        for key in self.keys() & parts.keys():
            value = self[key]
            parts[key] = value.over(parts[key]) if isinstance(value, Overlay) else value
        if isinstance(state, str):
            return "".join(parts.values())
        return parts if _record(state) is not None else tuple(parts.values())


def _record(value: Any) -> Mapping[Any, Any] | None:
    if isinstance(value, Enum):
        return None
    return value if isinstance(value, Mapping) else fields(value)


def _parts(value: Any) -> dict[Any, Any] | None:
    if isinstance(value, str) and len(value) == 1:
        return None
    if (record := _record(value)) is not None:
        return dict(record)
    return dict(enumerate(value)) if isinstance(value, _SEQUENCES) else None
