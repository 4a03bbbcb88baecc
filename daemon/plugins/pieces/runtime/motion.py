"""Moves pieces: what joins them into bodies, and what happens when one meets something."""

from collections.abc import Iterable
from typing import Any

from minutebook.daemon.plugins.grid.runtime.perception import CLOCKWISE, Direction, Tile
from minutebook.daemon.plugins.pieces.runtime.board import Board, Lookup, is_piece, neighbours

BLOCKS, YIELDS, IS_PUSHED = ("blocks",), ("yields",), ("is-pushed",)


class Mover:
    """A piece while an action plays out."""

    __slots__ = ("cell", "kind")

    def __init__(self, cell: int, kind: Tile) -> None:
        self.cell, self.kind = cell, kind


Body = list[Mover]


class Simulation:
    """A board that changes in place while one action plays out on it."""

    def __init__(self, board: Board, trait: Lookup) -> None:
        self.trait, self.terrain = trait, board.terrain
        self.width, self.height = board.terrain.width, board.terrain.height
        self.movers = [Mover(*piece) for piece in board.pieces]
        self.contacts: list[tuple[Tile, Tile]] = []
        """Each kind that tried to enter a tile, with that tile. A click has None for its kind."""
        self._ground = trait(("ground",))
        self._by_cell: dict[int, Body] | None = None

    def board(self) -> Board:
        return Board(self.terrain, tuple(sorted([(m.cell, m.kind) for m in self.movers])))

    def neighbours(self, way: Direction) -> tuple[int, ...]:
        return neighbours(way, self.width, self.height)

    def at(self, cell: int) -> Body:
        if self._by_cell is None:
            self._by_cell = {}
            for mover in self.movers:
                self._by_cell.setdefault(mover.cell, []).append(mover)
        return self._by_cell.get(cell, [])

    def put(self, tiles: dict[int, Tile]) -> None:
        """Replace whatever is on top in these cells."""
        pieces = {cell: tile for cell, tile in tiles.items() if is_piece(self.trait, tile)}
        self.movers = [mover for mover in self.movers if mover.cell not in tiles]
        self.movers += [Mover(cell, kind) for cell, kind in pieces.items()]
        self._by_cell = None
        self.terrain = self.terrain.changed({c: t for c, t in tiles.items() if c not in pieces})

    def body(self, mover: Mover) -> Body:
        """The piece, and all that are joined to it side by side."""
        label, body = self.trait(("body", mover.kind)), [mover]
        for part in body if label is not None else ():
            for way in CLOCKWISE:
                beside = self.at(self.neighbours(way)[part.cell])
                body += [
                    m for m in beside if m not in body and self.trait(("body", m.kind)) == label
                ]
        return body

    def bodies(self, movers: Iterable[Mover]) -> list[Body]:
        found: list[Body] = []
        taken: set[Mover] = set()
        for mover in movers:
            if mover not in taken:
                found.append(self.body(mover))
                taken.update(found[-1])
        return found

    def front_first(self, mover: Mover, way: Direction) -> int:
        """A sort key that puts the pieces in front first, so that they make room for the others."""
        return -(mover.cell // self.width * way[0] + mover.cell % self.width * way[1])

    def slide(self, body: Body, way: Direction) -> None:
        """Keep a body that has just moved going until it is blocked, if it is one that slides."""
        while self.trait(("slides", body[0].kind)) and body[0] in self.movers:
            if not self.shift(body, way):
                return

    def shift(self, body: Body, way: Direction, *, falling: bool = False) -> bool:
        """Move a body one cell, with all that it pushes. Return False if any of that is blocked."""
        ahead, moving, pushed = self.neighbours(way), list(body), []
        lost: list[Mover | None] = []
        for mover in moving:
            if (to := ahead[mover.cell]) < 0:
                return False
            for other in (*self.at(to), None):
                if other in moving:
                    continue
                how = self._contact(mover, other.kind if other else self.terrain.tiles[to], falling)
                if other and how == IS_PUSHED:
                    pushed.append(self.body(other))
                    moving += [part for part in pushed[-1] if part not in moving]
                elif how in (BLOCKS, IS_PUSHED):
                    return False
                elif how != YIELDS:
                    lost.append(other if how == ("is-taken",) else mover)
        self._advance(moving, ahead)
        if lost:
            self.movers = [mover for mover in self.movers if mover not in lost]
        for other_body in pushed:
            self.slide(other_body, way)
        return True

    def _contact(self, mover: Mover, target: Tile, falling: bool) -> Any:
        """Note that a piece meets a tile, and return the `meets` trait that applies."""
        self.contacts.append((mover.kind, target))
        how = self.trait(("meets", mover.kind, target))
        if how is None:
            is_steered = self.trait(("steered", mover.kind))
            if is_steered or not falling:
                how = self.trait(("meets", None, target))
            if how is None or (how == IS_PUSHED and not is_steered):
                return YIELDS if target == self._ground else BLOCKS
        return BLOCKS if falling and how == IS_PUSHED else how

    def _advance(self, moving: Body, ahead: tuple[int, ...]) -> None:
        left = {}
        for mover in moving:
            tile = self.trait(("leaves", mover.kind, self.terrain.tiles[mover.cell]))
            if tile is not None:
                left[mover.cell] = tile
            mover.cell = ahead[mover.cell]
        self._by_cell = None
        if left:
            self.terrain = self.terrain.changed(left)
