"""Reads an observation as a grid, an avatar and named values, and draws one from them."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property, lru_cache
from hashlib import sha256
from itertools import chain
from json import dumps
from typing import Any, NamedTuple

Tile = Any
"""A number or a character; a tuple of numbers if the grid has channels."""
Path = tuple[str | int, ...]
Direction = tuple[int, int]
"""Rows down, and columns to the right."""

UNKNOWN = "<unknown>"
UNREADABLE = (LookupError, TypeError, ValueError, AttributeError, ZeroDivisionError)
CLOCKWISE: tuple[Direction, ...] = ((-1, 0), (0, 1), (1, 0), (0, -1))
EDGE = "edge"
LOOK = "look"
"""The name of the value that holds how the avatar is drawn."""


def fingerprint(observation: Any, action: Any) -> str:
    return sha256(dumps([observation, action], sort_keys=True).encode()).hexdigest()[:16]


def frozen(value: Any) -> Any:
    return tuple(map(frozen, value)) if isinstance(value, list | tuple) else value


def thawed(value: Any) -> Any:
    return list(map(thawed, value)) if isinstance(value, list | tuple) else value


def part(tile: Tile, channel: int | None) -> Any:
    if channel is None:
        return tile
    return tile[channel] if isinstance(tile, tuple) and channel < len(tile) else None


def with_part(tile: Tile, channel: int | None, value: Any) -> Tile:
    if channel is None:
        return value
    return (*tile[:channel], value, *tile[channel + 1 :]) if isinstance(tile, tuple) else tile


def fetch(value: Any, path: Path) -> Any:
    for key in path:
        value = value[key]
    return value


def replaced(whole: Any, path: Path, value: Any) -> Any:
    if not path:
        return value
    copy = whole.copy()
    copy[path[0]] = replaced(whole[path[0]], path[1:], value)
    return copy


def label(path: Path) -> str:
    """Name a field as code would: `bag.keys[0]`."""
    name = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in path)
    return name[1:] if name.startswith(".") and name != f".{LOOK}" else f"observation{name}"


def shifted(at: int, offset: Direction, width: int, height: int) -> int:
    """The cell at this offset from another, or -1 if it is off the grid."""
    row, column = at // width + offset[0], at % width + offset[1]
    return row * width + column if 0 <= row < height and 0 <= column < width else -1


class Grid:
    """Tiles, row after row. States share a grid until a tile changes."""

    def __init__(self, tiles: tuple[Tile, ...], width: int) -> None:
        self.tiles = tiles
        self.width = width
        self.height = len(tiles) // width

    def changed(self, changes: dict[int, Tile]) -> "Grid":
        tiles = list(self.tiles)
        for cell, tile in changes.items():
            tiles[cell] = tile
        return _shared(tuple(tiles), self.width)

    def distances(self, cells: list[int], others: list[int]) -> list[int]:
        """For each cell, the Manhattan distance to the nearest of the others, if any."""
        points = [divmod(other, self.width) for other in others]
        return [
            min([abs(y - row) + abs(x - column) for row, column in points], default=0)
            for y, x in (divmod(cell, self.width) for cell in cells)
        ]

    @cached_property
    def padded(self) -> tuple[Tile, ...]:
        """Cell -1 is off the edge, and cell -2 is nowhere."""
        return (*self.tiles, None, EDGE)

    @cached_property
    def counts(self) -> Counter[Tile]:
        return Counter(self.tiles)

    @cached_property
    def cells(self) -> dict[Tile, list[int]]:
        cells: dict[Tile, list[int]] = {}
        for cell, tile in enumerate(self.tiles):
            cells.setdefault(tile, []).append(cell)
        return cells

    @cached_property
    def kinds(self) -> frozenset[Tile]:
        return frozenset(self.counts)

    @cached_property
    def census(self) -> frozenset[tuple[Tile, int]]:
        return frozenset(self.counts.items())

    @cached_property
    def places(self) -> frozenset[tuple[int, Tile]]:
        return frozenset(enumerate(self.tiles))


_shared = lru_cache(maxsize=512)(Grid)
"""Searches meet the same grids again and again, and need survey each only once."""


@dataclass(frozen=True)
class View:
    """Where an observation keeps its grid and its other values."""

    form: str
    """One of: rows, channels-last, channels-first, layers, text."""
    arrays: tuple[Path, ...]
    fields: tuple[Path, ...]

    @cached_property
    def names(self) -> dict[str, Path]:
        return {label(path): path for path in self.fields}

    def grid(self, observation: Any) -> Grid:
        array = fetch(observation, self.arrays[0])
        if self.form in ("layers", "channels-first"):
            layers = [fetch(observation, p) for p in self.arrays] if self.arrays[1:] else array
            stacks = zip(*map(chain.from_iterable, layers), strict=True)
            return Grid(tuple(stacks), len(layers[0][0]))
        rows = array.splitlines() if self.form == "text" else array
        cells = chain.from_iterable(rows)
        return Grid(
            tuple(map(tuple, cells) if self.form == "channels-last" else cells), len(rows[0])
        )

    def values(self, observation: Any) -> dict[str, Any]:
        return {name: frozen(fetch(observation, path)) for name, path in self.names.items()}

    def drawn(self, grid: Grid, observation: Any) -> Any:
        """A copy of the observation, with this grid in place of its own."""
        for path, array in zip(self.arrays, self._arrays_of(grid, observation), strict=True):
            observation = replaced(observation, path, array)
        return observation

    def _arrays_of(self, grid: Grid, like: Any) -> list[Any]:
        """Draw the grid, as one array for each of `arrays`."""

        def rows(cells: Any) -> list[Any]:
            return [list(cells[i : i + grid.width]) for i in range(0, len(cells), grid.width)]

        if self.form == "text":
            ending = "\n" if fetch(like, self.arrays[0]).endswith("\n") else ""
            return ["\n".join(map("".join, rows(grid.tiles))) + ending]
        if self.form in ("layers", "channels-first"):
            layers = [rows(layer) for layer in zip(*grid.tiles, strict=True)]
            return layers if self.form == "layers" else [layers]
        return [rows(list(map(list, grid.tiles)) if self.form == "channels-last" else grid.tiles)]


class Percept(NamedTuple):
    """An observation, parsed: the grid, the avatar's cell, and the other values."""

    grid: Grid
    at: int
    values: dict[str, Any]


@dataclass(frozen=True)
class Avatar:
    """How to find the avatar: drawn in the grid, given by coordinates, or both."""

    marks: tuple[Any, ...] = ()
    """The tiles, or the values of `channel`, that show the avatar."""
    channel: int | None = None
    layer: tuple[int, ...] = ()
    """Channels that are zero but for the avatar, if it is drawn over what it stands on."""
    coordinates: tuple[str, ...] = ()
    """The names of the values that hold its row and its column."""

    @property
    def opaque(self) -> bool:
        """Does it hide the tile that it stands on?"""
        return bool(self.marks) and not self.layer

    def shows(self, tile: Tile) -> bool:
        if self.layer:
            return any(tile[channel] for channel in self.layer)
        return part(tile, self.channel) in self.marks

    def find(self, grid: Grid, values: dict[str, Any]) -> Percept | None:
        """Lift the avatar out of the grid. An opaque one stays, as what it hides is not known."""
        if self.marks or self.layer:
            looks = [tile for tile in grid.counts if self.shows(tile)]
            if len(looks) != 1 or grid.counts[looks[0]] != 1:
                return None
            return self.lift(grid, grid.tiles.index(looks[0]), values)
        row, column = (values[name] for name in self.coordinates)
        if not (0 <= row < grid.height and 0 <= column < grid.width):
            return None
        return self.lift(grid, row * grid.width + column, values)

    def lift(self, grid: Grid, at: int, values: dict[str, Any]) -> Percept:
        values = {name: value for name, value in values.items() if name not in self.coordinates}
        tile = grid.tiles[at]
        if self.layer:
            values[LOOK] = tuple(v if c in self.layer else 0 for c, v in enumerate(tile))
            below = tuple(0 if c in self.layer else v for c, v in enumerate(tile))
            grid = grid.changed({at: below})
        elif self.marks:
            values[LOOK] = tile
        return Percept(grid, at, values)

    def draw(self, grid: Grid, at: int, look: Tile) -> Grid:
        if self.layer:
            look = tuple(look[c] if c in self.layer else v for c, v in enumerate(grid.tiles[at]))
        return grid if look is None else grid.changed({at: look})
