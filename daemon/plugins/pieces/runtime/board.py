"""A board: terrain with pieces on it.

A frame shows only the top of each cell, so what lies under a piece is read from earlier frames.
"""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

from minutebook.daemon.plugins.grid.runtime.perception import Direction, Grid, Tile, shifted

Piece = tuple[int, Tile]
"""One cell of something that can move: where it is, and its kind."""
Key = tuple[Any, ...]
"""A trait's form and then its subjects, as in `("slides", 7)`."""
Lookup = Callable[[Key], Any]
"""Returns the value of a trait, or None if the rules do not have it."""

DOWN: Direction = (1, 0)
REMEMBERED = 4
"""How many earlier tiles of each cell are kept."""


@lru_cache(maxsize=256)
def neighbours(way: Direction, width: int, height: int) -> tuple[int, ...]:
    """For each cell, the one that lies this way from it, or -1."""
    return tuple(shifted(cell, way, width, height) for cell in range(width * height))


def is_piece(trait: Lookup, tile: Tile) -> bool:
    return bool(trait(("steered", tile)) or trait(("loose", tile)))


def with_derived(traits: dict[Key, Any]) -> dict[Key, Any]:
    """Add the inverse of each `look` trait, which says what piece and terrain a tile stands for."""
    looks = {("stands-for", tile): key[1:] for key, tile in traits.items() if key[0] == "look"}
    return traits | looks


class Board(NamedTuple):
    terrain: Grid
    pieces: tuple[Piece, ...]

    def showing(self, tile: Tile) -> int:
        """How many pieces of this kind there are, or else how many such tiles are uncovered."""
        tiles = self.terrain.tiles
        if total := self.terrain.counts.get(tile):
            return total - len({cell for cell, _ in self.pieces if tiles[cell] == tile})
        return sum(kind == tile for _, kind in self.pieces)

    def cells(self, tile: Tile) -> list[int]:
        return self.terrain.cells.get(tile) or [cell for cell, kind in self.pieces if kind == tile]

    def drawn(self, trait: Lookup) -> tuple[Tile, ...]:
        """The tiles that a frame of this board shows."""
        below = self.terrain.tiles
        tiles = list(below)
        covered = set()
        for cell, kind in self.pieces:
            if cell not in covered or _is_drawn_over(trait, kind, tiles[cell]):
                look = trait(("look", kind, below[cell]))
                tiles[cell] = kind if look is None else look
            covered.add(cell)
        return tuple(tiles)


def _is_drawn_over(trait: Lookup, kind: Tile, other: Tile) -> bool:
    if trait(("on-top", kind)):
        return True
    return bool(trait(("steered", kind)) and not trait(("on-top", other)))


class Snapshot:
    """A frame's grid, with the tiles that each cell showed earlier in the episode."""

    def __init__(self, grid: Grid, earlier: "Snapshot | None" = None) -> None:
        self.grid = grid
        self.past: dict[int, tuple[Tile, ...]] = dict(earlier.past) if earlier else {}
        """By cell, latest first."""
        for cell, old in enumerate(earlier.grid.tiles if earlier else ()):
            if old != grid.tiles[cell]:
                self.past[cell] = tuple(dict.fromkeys((old, *self.past.get(cell, ()))))[:REMEMBERED]

    def board(self, trait: Lookup) -> Board:
        """Lift the pieces off the frame. Under each is the terrain that its cell last showed."""
        terrain, pieces = {}, []
        for tile, cells in self.grid.cells.items():
            kind, below = trait(("stands-for", tile)) or (tile, None)
            if is_piece(trait, kind):
                for cell in cells:
                    pieces.append((cell, kind))
                    terrain[cell] = self._terrain(cell, trait) if below is None else below
        return Board(self.grid.changed(terrain), tuple(sorted(pieces)))

    def _terrain(self, cell: int, trait: Lookup) -> Tile:
        for tile in self.past.get(cell, ()):
            if stands_for := trait(("stands-for", tile)):
                return stands_for[1]
            if not is_piece(trait, tile):
                return tile
        return trait(("ground",))
