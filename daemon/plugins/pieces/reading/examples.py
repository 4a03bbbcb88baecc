"""Turns footage into examples, and plays them under trial traits."""

import itertools
import operator
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from minutebook.daemon.plugins.grid.reading.sweeps import changed_cells
from minutebook.daemon.plugins.grid.reading.views import Frame, read_frames
from minutebook.daemon.plugins.grid.runtime.perception import (
    UNREADABLE,
    Tile,
    View,
    frozen,
)
from minutebook.daemon.plugins.pieces.reading.lenses import find_lens
from minutebook.daemon.plugins.pieces.runtime.board import (
    STILL,
    Ask,
    Board,
    Picture,
    Sight,
    apart,
    read_board,
)
from minutebook.daemon.plugins.pieces.runtime.lens import Lens
from minutebook.daemon.plugins.pieces.runtime.turn import Moment, play
from minutebook.daemon.plugins.pieces.runtime.world import Key
from minutebook.memory.rulebook.inducer.family import Case

PLENTY = 12
"""Of a tile, for it to be the ground."""
DISPLACEMENT_WEIGHT = 0.4
RESTLESS_SHARE = 0.25


class Asked(dict[Key, Any]):
    """The traits that have been looked up, in order. `__getitem__` is an `Ask` that notes them."""

    def __init__(self, traits: Mapping[Key, Any]) -> None:
        self._traits = traits

    def __missing__(self, key: Key) -> Any:
        value = self[key] = self._traits.get(key)
        return value


class Attempt(NamedTuple):
    distance: float
    """From what happened. Zero if it is exact."""
    tiles: tuple[Tile, ...]
    moment: Moment
    halfway: Moment
    is_cut_short: bool = False
    """The episode ended halfway through the step."""


@dataclass
class Example:
    before: Sight
    action: Any
    after: Sight
    outcome: str
    settled: bool
    """The rules in force do not get it wrong."""
    vanished: frozenset[Tile] = frozenset()
    """Kinds of which fewer show after this step, and more never do: gone, and not just covered."""

    @cached_property
    def changed(self) -> list[int]:
        return changed_cells(self.before.grid, self.after.grid)

    @cached_property
    def left(self) -> set[Tile]:
        """The tiles that left a cell."""
        return {self.before.grid.tiles[cell] for cell in self.changed}

    def conversions(self, tiles: tuple[Tile, ...]) -> tuple[tuple[Tile, Tile], ...]:
        """The change of kinds that turns these tiles into those seen, as far as there is one."""
        pairs = zip(tiles, self.after.grid.tiles, strict=True)
        return tuple({old: new for old, new in pairs if old != new}.items())

    def attempt(self, ask: Ask) -> Attempt:
        """A step that ends the episode may stop halfway."""
        halfway, moment = play(self._board(ask), self.action, ask, self.after.grid.tiles)
        tiles = moment.board.drawn(ask)
        whole = Attempt(self._distance(tiles), tiles, moment, halfway)
        if self.vanished and not whole.distance and self._covers(moment.board):
            return whole._replace(distance=1.0)
        if whole.distance and self.outcome != "playing":
            tiles = halfway.board.drawn(ask)
            if (distance := self._distance(tiles)) < whole.distance:
                return Attempt(distance, tiles, halfway, halfway, is_cut_short=True)
        return whole

    def is_muddled(self, ask: Ask) -> bool:
        """Is it wrong only about patrols that look alike, and are too close to be told apart?"""
        pairs = zip(self.attempt(ask).tiles, self.after.grid.tiles, strict=True)
        kinds = {tile for pair in pairs if pair[0] != pair[1] for tile in pair} - {ask(("ground",))}
        return all(_patrols(ask, kind) for kind in kinds) and any(
            apart(one, other, sight.grid.width) <= 2
            for sight in (self.before, self.before.earlier or self.after)
            for kind in kinds
            for one, other in itertools.combinations(sight.grid.cells.get(kind, ()), 2)
        )

    def _covers(self, board: Board) -> bool:
        """Is a piece that is gone for good still there, under another?"""
        crowds = Counter(cell for cell, _, _ in board.pieces)
        return any(kind in self.vanished and crowds[cell] > 1 for cell, kind, _ in board.pieces)

    def _board(self, ask: Ask) -> Board:
        """A patrol that has yet to move is given, in hindsight, the way that it took."""
        board, pieces = read_board(self.before, ask), []
        if not any(ask(("roams", kind)) for _, kind, _ in board.pieces):
            return board
        for cell, kind, way in board.pieces:
            if way == STILL and _patrols(ask, kind):
                trails, width = self.after.trails(kind).items(), board.terrain.width
                ways = (w for to, (w, rests) in trails if to - w[0] * width - w[1] == cell)
                way = next(ways, STILL)
            pieces.append((cell, kind, way))
        return board._replace(pieces=tuple(pieces))

    def _distance(self, tiles: tuple[Tile, ...]) -> float:
        """Wrong cells, and how far misplaced tiles are from where they belong."""
        grid = self.after.grid
        if tiles == grid.tiles:
            return 0.0
        surplus: dict[Tile, complex] = {}
        balance: dict[Tile, int] = {}
        wrong = list(itertools.compress(itertools.count(), map(operator.ne, tiles, grid.tiles)))
        for cell in wrong:
            place = complex(*divmod(cell, grid.width))
            for tile, sign in ((tiles[cell], 1), (grid.tiles[cell], -1)):
                surplus[tile] = surplus.get(tile, 0) + sign * place
                balance[tile] = balance.get(tile, 0) + sign
        astray = sum(2 * abs(balance[tile]) or abs(offset) for tile, offset in surplus.items())
        return len(wrong) + DISPLACEMENT_WEIGHT * astray


def _patrols(ask: Ask, kind: Tile) -> bool:
    return bool((how := ask(("roams", kind))) and how[0] == "patrols")


def _picture(lens: Lens, frame: Frame | None) -> Picture | None:
    try:
        return lens.read(*frame) if frame else None
    except UNREADABLE:
        return None


def _note_vanished(examples: list[Example]) -> None:
    counts = [(e, e.before.grid.counts, e.after.grid.counts) for e in examples]
    returning = {tile for _, old, new in counts for tile in new if new[tile] > old[tile]}
    for example, old, new in counts:
        if example.outcome == "playing":
            example.vanished = frozenset(t for t in old if new[t] < old[t] and t not in returning)


class Examples:
    """The distinct steps of the evidence under one view, and what they show as a whole."""

    def __init__(self, case: Case, view: View) -> None:
        self.actions = [frozen(action) for action in case.actions]
        footage = read_frames(case, view)
        self.lens_traits = find_lens(footage)
        lens = Lens.of(self.lens_traits.get)
        self.readings: list[tuple[dict[str, Any], str]] = []
        """The values after every step, and its outcome. Steps that differ only in these are one."""
        distinct: dict[Any, Example] = {}
        for episode in footage:
            first, *pictures = [_picture(lens, frame) for frame in episode.frames]
            sight = Sight(first) if first else None
            for step, picture in zip(episode.transitions, pictures, strict=True):
                if not (sight and picture and len(sight.grid.tiles) == len(picture.grid.tiles)):
                    sight = Sight(picture) if picture else None
                    continue
                action, settled = frozen(step.action), case.standing(step) != "wrong"
                after = Sight(picture, sight, action)
                ends = sight.grid.tiles, sight.heading, after.grid.tiles
                key = ends, action, step.outcome, settled
                distinct.setdefault(key, Example(sight, action, after, step.outcome, settled))
                self.readings.append((after.values, step.outcome))
                sight = after
        self.all = list(distinct.values())
        _note_vanished(self.all)

    def sample(self, size: int) -> list[Example]:
        """About this many, evenly spread, and the latest of those that the rules get wrong."""
        wrong = [n for n, example in enumerate(self.all) if not example.settled]
        spread = range(0, len(self.all), 1 + len(self.all) // size)
        return [self.all[n] for n in sorted({*spread, *wrong[-size // 4 :]})]

    @cached_property
    def arriving(self) -> set[Tile]:
        """The tiles that have turned up in a cell. One that only ever goes is no piece."""
        return {e.after.grid.tiles[cell] for e in self.all for cell in e.changed}

    @cached_property
    def restless(self) -> set[Tile]:
        """The tiles that leave their cells often enough to be moving by themselves."""
        seen = Counter(tile for e in self.all for tile in e.before.grid.kinds)
        left = Counter(tile for example in self.all for tile in example.left)
        return {tile for tile in left if left[tile] >= RESTLESS_SHARE * seen[tile]}

    @cached_property
    def most(self) -> dict[Tile, int]:
        """The most of each tile that a frame has shown."""
        most: dict[Tile, int] = {}
        for sight in (sight for e in self.all for sight in (e.before, e.after)):
            for tile, count in sight.grid.counts.items():
                most[tile] = max(count, most.get(tile, 0))
        return most

    @cached_property
    def changing(self) -> list[Tile]:
        grids = ((e.before.grid, e.after.grid, e.changed) for e in self.all)
        return list({g.tiles[c]: None for *pair, cells in grids for g in pair for c in cells})

    @cached_property
    def ground(self) -> Tile:
        """What moving things leave behind: a plentiful tile that keeps appearing."""
        votes: Counter[Tile] = Counter()
        for example in self.all:
            grid = example.after.grid
            for tile in dict.fromkeys(grid.tiles[cell] for cell in example.changed):
                votes[tile] += min(grid.counts[tile], PLENTY)
        return votes.most_common(1)[0][0] if votes else None

    @cached_property
    def field(self) -> tuple[int, int, int, int]:
        """Top, left, height and width of the box around all that has changed."""
        places = {divmod(c, e.before.grid.width) for e in self.all for c in e.changed}
        rows, columns = zip(*places, strict=True)
        top, left = min(rows), min(columns)
        return top, left, max(rows) - top + 1, max(columns) - left + 1
