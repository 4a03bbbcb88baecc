"""Turns an observation into a frame that shows every piece as one tile, and a board back.

Two kinds of observation need this. Some give pieces by their coordinates and do not draw them.
Some show which way the avatar faces, by its tile or by a value beside the grid.
"""

from dataclasses import dataclass
from typing import Any

from minutebook.daemon.plugins.grid.runtime.perception import (
    Grid,
    Path,
    Tile,
    fetch,
    replaced,
)
from minutebook.daemon.plugins.pieces.runtime.board import (
    STILL,
    Ask,
    Board,
    Picture,
    Way,
    rotated,
)


@dataclass(frozen=True)
class Lens:
    markers: tuple[tuple[Tile, Path, Path], ...] = ()
    """Tiles to draw on the grid, each with the values that hold its row and its column."""
    sprites: tuple[tuple[Way, Tile], ...] = ()
    """How the avatar is drawn for each heading. The first tile stands for them all."""
    dial: tuple[Any, ...] = ()
    """The name of a value that shows the heading, and then each heading with its code."""

    @classmethod
    def of(cls, ask: Ask) -> "Lens":
        return cls(*(ask((name,)) or () for name in ("markers", "sprites", "dial")))

    def read(self, grid: Grid, values: dict[str, Any]) -> Picture:
        drawn, heading = {}, STILL
        for way, tile in self.sprites:
            for cell in grid.cells.get(tile, ()):
                drawn[cell], heading = self.sprites[0][1], way
        for way, code in self.dial[1:]:
            if values[self.dial[0]] == code:
                heading = way
        beneath = {}
        for tile, row_path, column_path in self.markers:
            row, column = fetch(values, row_path), fetch(values, column_path)
            if 0 <= row < grid.height and 0 <= column < grid.width:
                cell = row * grid.width + column
                beneath[cell] = drawn.get(cell, grid.tiles[cell])
                drawn[cell] = tile
        return Picture(grid.changed(drawn) if drawn else grid, values, heading, beneath)

    def grid(self, board: Board, last_seen: Grid, ask: Ask) -> Grid:
        """Draw the board as the observation would."""
        markers = {tile for tile, _, _ in self.markers}
        unmarked = tuple(piece for piece in board.pieces if piece[1] not in markers)
        tiles = list(board._replace(pieces=unmarked).drawn(ask))
        for cell, kind, _ in board.pieces:
            # A tile that a marker uses up is not hidden by it, and so is seen to go at once.
            if kind in markers and tiles[cell] != ask(("ground",)):
                remains = ask(("leaves", kind, tiles[cell]))
                tiles[cell] = tiles[cell] if remains is None else remains
        sprite = dict(self.sprites).get(board.heading)
        for cell, tile in enumerate(tiles) if markers or self.sprites else ():
            if tile in markers:
                tiles[cell] = last_seen.tiles[cell]
            elif sprite is not None and tile == self.sprites[0][1]:
                tiles[cell] = sprite
        return Grid(tuple(tiles), last_seen.width)

    def values(self, board: Board, values: dict[str, Any]) -> dict[str, Any]:
        """Bring the coordinates and the heading among these values up to date."""
        for tile, *paths in self.markers:
            for cell in board.cells(tile)[:1]:
                for path, number in zip(paths, divmod(cell, board.terrain.width), strict=True):
                    values = replaced(values, path, number)
        for way, code in self.dial[1:]:
            if way == board.heading:
                values = values | {self.dial[0]: code}
        return values


def next_heading(turn: Any, heading: Way, *, moved: bool) -> Way:
    """The heading after an action that has this `turns` trait."""
    match turn:
        case ("by", quarters):
            return rotated(heading, quarters)
        case ("to", (down, right)):
            return down, right
        case ("along", (down, right)) if moved:
            return down, right
    return heading
