"""Moves pieces: what joins them into bodies, and what happens when one meets something."""

from collections.abc import Iterable, Sequence
from typing import Any

from minutebook.daemon.plugins.grid.runtime.perception import Tile
from minutebook.daemon.plugins.pieces.runtime.board import (
    STILL,
    Ask,
    Board,
    Way,
    counted,
    is_piece,
    region,
    steps,
)

BLOCKS, YIELDS = ("blocks",), ("yields",)
MAX_KNOCK_ONS = 60
"""In one turn. Where edges are joined, pieces can set one another off for ever."""


class Mover:
    __slots__ = ("cell", "kind", "way")

    def __init__(self, cell: int, kind: Tile, way: Way) -> None:
        self.cell, self.kind, self.way = cell, kind, way


Body = list[Mover]


class LiveBoard:
    """A board while one action plays out on it."""

    def __init__(self, board: Board, ask: Ask, hindsight: Sequence[Tile] = ()) -> None:
        """`hindsight` is the frame that followed, if known. It tells what containers held."""
        self.ask, self.terrain, self.phase = ask, board.terrain, board.phase
        self.heading, self.gone, self._hindsight = board.heading, board.gone, hindsight
        self.opened: dict[int, Tile] = {}
        """The containers opened in this turn, by cell."""
        self.width, self.height = board.terrain.width, board.terrain.height
        self.movers = [Mover(*piece) for piece in board.pieces]
        self.contacts: dict[tuple[Tile, Tile], bool] = {}
        """What tried to enter what, and whether it ran into it rather than rested on it."""
        self.halted: set[Mover] = set()
        """These have met a tile that stops them for the rest of the turn."""
        self.drops: dict[Mover, int] = {}
        """How many cells each steered piece has fallen."""
        self._merged: Body = []
        self._knock_ons = 0
        self._ground = ask(("ground",))
        self._wraps = bool(ask(("wraps",)))
        self._at: dict[int, Body] | None = None

    def board(self) -> Board:
        pieces = sorted([(mover.cell, mover.kind, mover.way) for mover in self.movers])
        return Board(self.terrain, tuple(pieces), self.phase, self.heading, self.gone)

    def steps(self, way: Way) -> tuple[int, ...]:
        return steps(way, self.width, self.height, self._wraps)

    def at(self, cell: int) -> Body:
        if self._at is None:
            self._at = {}
            for mover in self.movers:
                self._at.setdefault(mover.cell, []).append(mover)
        return self._at.get(cell, [])

    def top(self, cell: int) -> Tile:
        return here[0].kind if (here := self.at(cell)) else self.terrain.tiles[cell]

    def put(self, tiles: dict[int, Tile]) -> None:
        """Replace whatever is on top in these cells."""
        self.gone = counted(self.gone, [self.top(cell) for cell in tiles])
        tiles = {cell: self._content(cell, self.top(cell), new) for cell, new in tiles.items()}
        pieces = {cell: tile for cell, tile in tiles.items() if is_piece(self.ask, tile)}
        self.movers = [mover for mover in self.movers if mover.cell not in tiles]
        self.movers += [Mover(cell, kind, STILL) for cell, kind in pieces.items()]
        self._at = None
        self.terrain = self.terrain.changed({c: t for c, t in tiles.items() if c not in pieces})

    def place(self, mover: Mover, cell: int) -> None:
        """Set a piece down somewhere, whatever is there."""
        mover.cell, self._at = cell, None

    def convert(self, pairs: Iterable[tuple[Tile, Tile]]) -> None:
        """Turn every tile and piece of some kinds into others."""
        new = dict(pairs)
        tiles = {cell: new[tile] for cell, tile in enumerate(self.terrain.tiles) if tile in new}
        self.terrain = self.terrain.changed(tiles)
        for mover in self.movers:
            mover.kind = new.get(mover.kind, mover.kind)

    def body(self, mover: Mover) -> Body:
        label = self.ask(("body", mover.kind))
        if label is None:
            return [mover]
        alike = {m.cell: m for m in self.movers if self.ask(("body", m.kind)) == label}
        alike[mover.cell] = mover  # It may share its cell.
        return [alike[cell] for cell in region(mover.cell, alike, self.width, self.height)]

    def bodies(self, movers: Iterable[Mover]) -> list[Body]:
        found: list[Body] = []
        taken: set[Mover] = set()
        for mover in movers:
            if mover not in taken:
                found.append(self.body(mover))
                taken.update(found[-1])
        return found

    def rear(self, mover: Mover, way: Way) -> int:
        """Sorts the pieces in front first, so that they make room for the others."""
        return -(mover.cell // self.width * way[0] + mover.cell % self.width * way[1])

    def travel(self, body: Body, way: Way) -> bool:
        """Make a move, and those that it runs on to. Return whether the body moved at all."""
        moved = self.shift(body, way)
        if moved:
            self.run_on(body, way)
        return moved

    def run_on(self, body: Body, way: Way) -> None:
        for _ in range(2 * (self.width + self.height)):
            if len(body) > 1 and self.ask(("exits", body[0].kind)):
                body = [mover for mover in body if mover in self.movers] or body
            head = body[0]
            tile = self.terrain.tiles[head.cell]
            carry = self.ask(("carries", tile))
            if carry == "across":
                twins = [c for c, other in enumerate(self.terrain.tiles) if other == tile]
                if len(twins) == 2 and len(body) == 1:
                    self.place(head, sum(twins) - head.cell)
                return
            if self.halts(body) or not (carry or self.ask(("slides", head.kind))):
                return
            way = carry if isinstance(carry, tuple) else way
            if head not in self.movers or not self.shift(body, way):
                return

    def halts(self, body: Body) -> bool:
        """On arrival, stop the body if its tile says so."""
        tile = self.terrain.tiles[body[0].cell]
        awaited = None if tile == self._ground else self.ask(("stops", tile))
        is_armed = awaited is not None and not self.board().showing(awaited)
        if is_armed or self.ask(("carries", tile)) == "nowhere":
            self.halted.update(body)
        return body[0] in self.halted

    def shift(self, body: Body, way: Way, *, falling: bool = False) -> bool:
        """Move a body one cell, with all that it pushes, unless any of that is blocked."""
        ahead, moving, pushed = self.steps(way), list(body), []
        arrivals: list[tuple[Mover, Mover | None, Any]] = []
        for mover in moving:
            to = ahead[mover.cell]
            is_hemmed = to < 0 and not self.ask(("exits", mover.kind))
            if is_hemmed or self.ask(("traps", mover.kind, self.terrain.tiles[mover.cell])):
                return False
            for other in (*self.at(to), None) if to >= 0 else ():
                if other in moving:
                    continue
                how = self._contact(mover, other, to, way, falling)
                if other and how[0] == "is-pushed":
                    pushed.append(self.body(other))
                    moving += [part for part in pushed[-1] if part not in moving]
                elif how[0] in ("blocks", "is-kicked", "is-pushed", "becomes"):
                    self._strike(other, to, way, how)
                    return False
                else:
                    arrivals.append((mover, other, how))
        self._advance(moving, ahead)
        for arrival in arrivals:
            self._arrive(*arrival)
        for other_body in pushed:
            if self._may_knock_on():
                self.run_on(other_body, way)
        return True

    def _may_knock_on(self) -> bool:
        self._knock_ons += 1
        return self._knock_ons <= MAX_KNOCK_ONS

    def _contact(self, mover: Mover, other: Mover | None, to: int, way: Way, falling: bool) -> Any:
        ask, target = self.ask, other.kind if other else self.terrain.tiles[to]
        pair = mover.kind, target
        forceful = not falling or mover.way != STILL
        self.contacts[pair] = forceful or self.contacts.get(pair, False)
        how = ask(("meets", *pair))
        if how is None:
            is_steered = ask(("steered", mover.kind))
            if is_steered or not (falling or ask(("roams", mover.kind))):
                how = ask(("meets", None, target))
            if how is None or (how[0] in ("is-pushed", "is-kicked") and not is_steered):
                return YIELDS if target == self._ground else BLOCKS
        if how[0] in ("is-pushed", "is-kicked"):
            return BLOCKS if falling or (way[0] and ask(("sideways", target))) else how
        if how[0] == "opens":
            return BLOCKS if self.board().showing(how[1]) else YIELDS
        if how[0] == "costs":
            return YIELDS if self.gone.get(how[1], 0) > self.gone.get(target, 0) else BLOCKS
        if how[0] == "merges" and other in self._merged:
            return BLOCKS
        if how[0] == "is-crushed":
            return YIELDS if falling and forceful else BLOCKS
        return how

    def _strike(self, other: Mover | None, cell: int, way: Way, how: Any) -> None:
        if how[0] == "becomes":
            self.put({cell: how[1]})
        elif other and how[0] == "is-kicked" and self._may_knock_on():
            self.travel(self.body(other), way)

    def _content(self, cell: int, old: Tile, usual: Tile) -> Tile:
        """What a tile turns into. For a container, plans count on each hope in turn."""
        if usual == old or not self.ask(("hides", old)):
            return usual
        self.opened[cell] = old
        if self._hindsight:
            return usual if self._hindsight[cell] == old else self._hindsight[cell]
        hopes = self.ask(("hopes", old)) or (usual,)
        return hopes[self.board().showing(old) % len(hopes)]

    def _tail(self, head: Mover, to: int, segment: Tile) -> dict[int, Tile]:
        """Lay a segment where the head was, and unless it feeds, take the farthest one away."""
        if self.ask(("feeds", self.top(to))):
            return {head.cell: segment}
        chain = region(head.cell, self.terrain.cells.get(segment, ()), self.width, self.height)
        return {head.cell: segment} | {chain[-1]: self._ground}

    def _advance(self, moving: Body, ahead: tuple[int, ...]) -> None:
        left = {}
        for mover in moving:
            if ahead[mover.cell] < 0:
                self.movers = [other for other in self.movers if other is not mover]
                continue
            below = self.terrain.tiles[mover.cell]
            if (tile := self.ask(("leaves", mover.kind, below))) is not None:
                left[mover.cell] = self._content(mover.cell, below, tile)
            if (segment := self.ask(("drags", mover.kind))) is not None:
                left |= self._tail(mover, ahead[mover.cell], segment)
            mover.cell = ahead[mover.cell]
        self._at = None
        if left:
            self.terrain = self.terrain.changed(left)

    def _arrive(self, mover: Mover, other: Mover | None, how: Any) -> None:
        if (tile := other.kind if other else self.terrain.tiles[mover.cell]) != self._ground:
            self.gone = counted(self.gone, [tile])
        lost = {"is-taken": (other,), "swallows": (mover,), "merges": (mover, other)}.get(how[0])
        if lost:
            self.movers, self._at = [m for m in self.movers if m not in lost], None
        if how[0] == "merges":
            self.put({mover.cell: how[1]})
            self._merged += self.at(mover.cell)
        elif other is None and (pairs := self.ask(("triggers", self.terrain.tiles[mover.cell]))):
            self.convert(pairs)
