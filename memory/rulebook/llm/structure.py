"""The structure in arbitrary JSON observations: grids, differences, shape."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple, TypeAlias

from minutebook.events.encoding import Json
from minutebook.memory.rulebook.observations import Path

Grid: TypeAlias = list[list[Json]]

ABSENT = "<absent>"

_MIN_GRID_CELLS = 16
_MAX_CHANNELS = 8
_EXAMPLES = 8


class Change(NamedTuple):
    path: Path
    old: Json
    new: Json
    cell: tuple[int, int] | None = None
    """Where in the grid at `path`, if that is a grid."""


def literal(value: Json, limit: int = 160) -> str:
    return clip(json.dumps(value, separators=(",", ":")), limit)


def clip(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 9] + " ...(cut)"


def subscript(path: Path) -> str:
    return "obs" + "".join(f"[{literal(key, 60)}]" for key in path)


def is_grid(value: Json) -> bool:
    """Whether it is a rectangle of cells. A cell is a scalar, or a short list of channels."""
    if not (isinstance(value, list) and len(value) > 1 and isinstance(value[0], list)):
        return False
    width = len(value[0])
    return (
        len(value) * width >= _MIN_GRID_CELLS
        and _is_cell(value[0][0])
        and all(isinstance(row, list) and len(row) == width for row in value)
    )


def _is_cell(value: Json) -> bool:
    if isinstance(value, list):
        return len(value) <= _MAX_CHANNELS and not any(isinstance(v, list | dict) for v in value)
    return not isinstance(value, dict)


def parts(value: Json, path: Path = ()) -> Iterator[tuple[Path, Json]]:
    """Split an observation into its grids and its other fields."""
    if isinstance(value, dict) and value:
        for key, part in value.items():
            yield from parts(part, (*path, key))
    elif isinstance(value, list) and value and (is_grid(value[0]) or isinstance(value[0], dict)):
        if is_grid(value):  # Its rows look like grids too when cells have channels.
            yield path, value
        else:
            for index, part in enumerate(value):
                yield from parts(part, (*path, index))
    else:
        yield path, value


def changes(old: Json, new: Json, path: Path = ()) -> Iterator[Change]:
    if old == new:
        return
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old | new:
            yield from changes(old.get(key, ABSENT), new.get(key, ABSENT), (*path, key))
    elif is_grid(old) and is_grid(new) and (len(old), len(old[0])) == (len(new), len(new[0])):
        yield from _cell_changes(old, new, path)
    elif _same_length_lists(old, new) and not _is_cell(old):
        for index, (a, b) in enumerate(zip(old, new, strict=True)):
            yield from changes(a, b, (*path, index))
    elif _differ(old, new):
        yield Change(path, old, new)


def _cell_changes(old: Grid, new: Grid, path: Path) -> Iterator[Change]:
    for i, (old_row, new_row) in enumerate(zip(old, new, strict=True)):
        if old_row != new_row:
            for j, (a, b) in enumerate(zip(old_row, new_row, strict=True)):
                if _differ(a, b):
                    yield Change(path, a, b, (i, j))


def _same_length_lists(a: Json, b: Json) -> bool:
    return isinstance(a, list) and isinstance(b, list) and len(a) == len(b)


def _differ(a: Json, b: Json) -> bool:
    return bool(a != b) and repr(a) != repr(b)  # NaN is unequal to itself.


def shape(observations: Iterable[Json]) -> str:
    """Say what was seen at each place in the observations, a line for each."""
    seen: defaultdict[str, dict[str, None]] = defaultdict(dict)

    def visit(value: Json, place: str) -> None:
        if isinstance(value, dict):
            seen[place]["a dict"] = None
            for key, part in value.items():
                visit(part, f"{place}[{literal(key, 60)}]")
        elif isinstance(value, list):
            seen[place][f"a list of {len(value)}"] = None
            for part in value:
                visit(part, f"{place}[*]")
        elif len(seen[place]) <= _EXAMPLES:
            seen[place][literal(value, 40)] = None

    for observation in observations:
        visit(observation, "obs")
    return "\n".join(
        f"{place}: {' | '.join([*kinds][:_EXAMPLES])}{' | ...' * (len(kinds) > _EXAMPLES)}"
        for place, kinds in seen.items()
    )
