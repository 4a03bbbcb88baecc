"""A board is terrain with pieces on it. Frames show only the top, so it is read from their past."""

from collections.abc import Callable, Collection, Iterator, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from minutebook.daemon.plugins.grid.runtime.perception import Grid, Tile

Way = tuple[int, int]
"""Rows down, and columns to the right."""
Piece = tuple[int, Tile, Way]
"""One cell of something that can move: where it is, its kind, and the way that it is going."""
Ask = Callable[..., Any]
"""Looks up a trait by its key, such as `("slides", kind)`. None if it has no such trait."""

STILL: Way = (0, 0)
DOWN: Way = (1, 0)
WAYS: tuple[Way, ...] = ((-1, 0), (0, 1), DOWN, (0, -1))
EVERY_ACTION = "every action"
REMEMBERED = 4
"""How many earlier tiles of each cell are kept."""


def rotated(way: Way, quarters: int) -> Way:
    down, right = way
    for _ in range(quarters % 4):
        down, right = right, -down
    return down, right


@lru_cache(maxsize=256)
def steps(way: Way, width: int, height: int, wraps: bool = False) -> tuple[int, ...]:
    """For each cell, the one that lies this way from it, or -1."""
    places = [(y + way[0], x + way[1]) for y in range(height) for x in range(width)]
    places = [(y % height, x % width) for y, x in places] if wraps else places
    return tuple(y * width + x if 0 <= y < height and 0 <= x < width else -1 for y, x in places)


def apart(one: int, other: int, width: int) -> int:
    return abs(one // width - other // width) + abs(one % width - other % width)


def region(start: int, cells: Collection[int], width: int, height: int) -> list[int]:
    """Those of `cells` that are joined to `start`, side by side."""
    found, ways = [start], [steps(way, width, height) for way in WAYS]
    for cell in found:
        found += [near for way in ways if (near := way[cell]) in cells and near not in found]
    return found


def counted(counts: Mapping[Tile, int], tiles: list[Tile]) -> dict[Tile, int]:
    """A copy of the counts, with these tiles added."""
    counts = dict(counts)
    for tile in tiles:
        counts[tile] = counts.get(tile, 0) + 1
    return counts


class Board(NamedTuple):
    terrain: Grid
    pieces: tuple[Piece, ...]
    phase: int = 0
    """A hidden switch."""
    heading: Way = STILL
    """The way that the avatar faces, if anything shows it."""
    gone: Mapping[Tile, int] = {}
    """How many of each tile have been stepped on or changed in this episode."""

    def showing(self, tile: Tile) -> int:
        """How many pieces of this kind there are, or else how many such tiles are uncovered."""
        tiles = self.terrain.tiles
        if total := self.terrain.counts.get(tile):
            return total - len({cell for cell, _, _ in self.pieces if tiles[cell] == tile})
        return sum(kind == tile for _, kind, _ in self.pieces)

    def cells(self, tile: Tile) -> list[int]:
        return self.terrain.cells.get(tile) or [
            cell for cell, kind, _ in self.pieces if kind == tile
        ]

    def drawn(self, ask: Ask) -> tuple[Tile, ...]:
        below = self.terrain.tiles
        tiles = list(below)
        covered = set()
        for cell, kind, _ in self.pieces:
            if cell not in covered or _hides(ask, kind, tiles[cell]):
                look = ask(("look", kind, below[cell]))
                tiles[cell] = kind if look is None else look
            covered.add(cell)
        return tuple(tiles)


def _hides(ask: Ask, kind: Tile, other: Tile) -> bool:
    return bool(ask(("on-top", kind)) or (ask(("steered", kind)) and not ask(("on-top", other))))


class Trail(NamedTuple):
    way: Way
    """Of the last move."""
    rests: int
    """Steps since then."""


class Picture(NamedTuple):
    """An observation, with every piece drawn as one tile."""

    grid: Grid
    values: dict[str, Any]
    heading: Way
    beneath: dict[int, Tile]
    """What the observation has in the cells where a piece was drawn from its coordinates."""


class Sight:
    """A picture, and what the earlier ones of its episode add to it under any rules."""

    def __init__(
        self, picture: Picture, earlier: "Sight | None" = None, action: Any = None
    ) -> None:
        self.grid, self.values, self.heading, beneath = picture
        self.earlier = earlier
        self.age: int = earlier.age + 1 if earlier else 0
        self.gone: Mapping[Tile, int] = earlier.gone if earlier else {}
        self.past: dict[int, tuple[Tile, ...]] = (
            earlier.past if earlier else {cell: (tile,) for cell, tile in beneath.items()}
        )
        """What each cell showed before, latest first."""
        self.taken: dict[Any, int] = {}
        """Whether each action has been taken an odd number of times."""
        self._trails: dict[Tile, dict[int, Trail]] = {}
        if earlier:
            flipped = {key: 1 - earlier.taken.get(key, 0) for key in (action, EVERY_ACTION)}
            self.taken = earlier.taken | flipped
            if earlier.grid.tiles != self.grid.tiles:
                replaced = dict(self._replaced(earlier))
                self.past = self.past | replaced
                self.gone = counted(self.gone, [past[0] for past in replaced.values()])

    def trails(self, kind: Tile) -> dict[int, Trail]:
        """By cell, how each piece of this kind last moved."""
        pending, sight = [], self
        while kind not in sight._trails and sight.earlier:
            pending.append((sight, sight.earlier))
            sight = sight.earlier
        for sight, earlier in reversed(pending):
            sight._trails[kind] = sight._followed(kind, earlier)
        return self._trails.get(kind, {})

    def _replaced(self, earlier: "Sight") -> Iterator[tuple[int, tuple[Tile, ...]]]:
        for cell, (old, new) in enumerate(zip(earlier.grid.tiles, self.grid.tiles, strict=True)):
            if old != new:
                yield cell, tuple(dict.fromkeys((old, *self.past.get(cell, ()))))[:REMEMBERED]

    def _followed(self, kind: Tile, earlier: "Sight") -> dict[int, Trail]:
        """Match pieces to where they were: those that kept going, turned back, stayed, turned."""
        old, found = earlier._trails.get(kind, {}), {}
        sources, targets = set(earlier.grid.cells.get(kind, ())), set(self.grid.cells.get(kind, ()))
        options = []
        for cell in sources:
            likely = [old[cell].way, rotated(old[cell].way, 2)] if cell in old else []
            options += [(rank, cell, way) for rank, way in enumerate(likely)]
            options += [(2 + (way != STILL), cell, way) for way in (STILL, *WAYS)]
        for _, cell, way in sorted(options):
            to = steps(way, self.grid.width, self.grid.height)[cell]
            if cell in sources and to in targets:
                sources.remove(cell)
                targets.remove(to)
                if way != STILL:
                    found[to] = Trail(way, 0)
                elif cell in old:
                    found[to] = Trail(old[cell].way, old[cell].rests + 1)
        return found


def is_piece(ask: Ask, tile: Tile) -> bool:
    return bool(ask(("steered", tile)) or ask(("roams", tile)) or ask(("loose", tile)))


def read_board(sight: Sight, ask: Ask) -> Board:
    """Lift the pieces off a frame. Under each is the terrain that its cell last showed."""
    terrain, pieces = {}, []
    for tile, cells in sight.grid.cells.items():
        kind, below = ask(("stands-for", tile)) or (tile, None)
        if is_piece(ask, kind):
            ways = _ways(sight, kind, ask)
            for cell in cells:
                pieces.append((cell, kind, ways.get(cell, STILL)))
                terrain[cell] = _beneath(sight, cell, kind, ask) if below is None else below
    switch = ask(("switch",))
    phase = 0 if switch is None else sight.taken.get(switch, 0)
    grid = sight.grid.changed(terrain)
    return Board(grid, tuple(sorted(pieces)), phase, sight.heading, sight.gone)


def _beneath(sight: Sight, cell: int, kind: Tile, ask: Ask) -> Tile:
    for tile in sight.past.get(cell, ()):
        if standing := ask(("stands-for", tile)):
            return standing[1]
        if not is_piece(ask, tile):
            return tile
    usual = ask(("starts-on", kind))
    return ask(("ground",)) if usual is None else usual


def _ways(sight: Sight, kind: Tile, ask: Ask) -> dict[int, Way]:
    match ask(("roams", kind)):
        case ("patrols", quarters, pauses):
            trails = sight.trails(kind).items()
            return {cell: rotated(way, quarters * rests * pauses) for cell, (way, rests) in trails}
    if ask(("falls", kind)) == "stepwise":
        return {c: DOWN for c, trail in sight.trails(kind).items() if trail == (DOWN, 0)}
    return {}
