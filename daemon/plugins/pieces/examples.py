"""Turns the evidence into examples, and predicts them under the traits being tried."""

import itertools
import operator
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from minutebook.daemon.plugins.grid.reading.sweeps import changed_cells
from minutebook.daemon.plugins.grid.reading.views import read_frames
from minutebook.daemon.plugins.grid.runtime.perception import Tile, View, frozen
from minutebook.daemon.plugins.pieces.runtime.board import Lookup, Snapshot
from minutebook.daemon.plugins.pieces.runtime.turn import Turn, play
from minutebook.memory.rulebook.inducer.family import InductionTask

PLENTY = 12
"""Of a tile, for it to be the ground."""
DISPLACEMENT_WEIGHT = 0.4


class Prediction(NamedTuple):
    distance: float
    """From what happened. Zero if it is exact."""
    tiles: tuple[Tile, ...]
    turn: Turn


@dataclass
class Example:
    before: Snapshot
    action: Any
    after: Snapshot
    outcome: str
    settled: bool
    """The rules in force do not get it wrong."""

    @cached_property
    def changed(self) -> list[int]:
        return changed_cells(self.before.grid, self.after.grid)

    @cached_property
    def left(self) -> set[Tile]:
        """The tiles that left a cell."""
        return {self.before.grid.tiles[cell] for cell in self.changed}

    def predict(self, trait: Lookup) -> Prediction:
        turn = play(self.before.board(trait), self.action, trait)
        tiles = turn.board.drawn(trait)
        return Prediction(self._distance(tiles), tiles, turn)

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


class Examples:
    """The distinct steps of the evidence under one view, and what they show as a whole."""

    def __init__(self, task: InductionTask, view: View) -> None:
        self.actions = [frozen(action) for action in task.actions]
        distinct: dict[Any, Example] = {}
        for (first, *frames), transitions in read_frames(task, view):
            before = Snapshot(first.grid) if first else None
            for step, frame in zip(transitions, frames, strict=True):
                if not (before and frame and len(before.grid.tiles) == len(frame.grid.tiles)):
                    before = Snapshot(frame.grid) if frame else None
                    continue
                action, settled = frozen(step.action), task.baseline(step) != "wrong"
                after = Snapshot(frame.grid, before)
                key = before.grid.tiles, after.grid.tiles, action, step.outcome, settled
                distinct.setdefault(key, Example(before, action, after, step.outcome, settled))
                before = after
        self.all = list(distinct.values())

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
    def most(self) -> dict[Tile, int]:
        """The most of each tile that a frame has shown."""
        most: dict[Tile, int] = {}
        for snapshot in (snapshot for e in self.all for snapshot in (e.before, e.after)):
            for tile, count in snapshot.grid.counts.items():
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
    def changed_area(self) -> tuple[int, int, int, int]:
        """Top, left, height and width of the box around all that has changed."""
        places = {divmod(c, e.before.grid.width) for e in self.all for c in e.changed}
        rows, columns = zip(*places, strict=True)
        top, left = min(rows), min(columns)
        return top, left, max(rows) - top + 1, max(columns) - left + 1
