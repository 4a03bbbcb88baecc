"""Counts the clicks left in a puzzle whose actions step fixed cells through a cycle of tiles.

Such actions commute, so how often to take each is the solution of linear equations, modulo the
length of the cycle. Counting wrong cells is no guide there, and a blind search is soon too large.
"""

from collections.abc import Iterable, Sequence
from typing import Any

from minutebook.daemon.plugins.grid.runtime.perception import Tile
from minutebook.daemon.plugins.pieces.runtime.board import Board, Lookup
from minutebook.daemon.plugins.pieces.runtime.goals import Fact, holds
from minutebook.daemon.plugins.pieces.runtime.turn import Turn, play

PRIMES = (2, 3, 5, 7)

Vector = list[int]


def find_cycle(traits: dict[Any, Any]) -> tuple[Tile, ...]:
    """The tiles that clicks step through in turn, if that is all that happens in this world."""
    flips = {key[2]: new for key, new in traits.items() if key[:2] == ("flips", None)}
    is_plain = not any(
        key[0] in ("steered", "loose") or (key[0] == "flips" and key[1] is not None)
        for key in traits
    )
    cycle = list(flips)[:1]
    while cycle and cycle[-1] in flips and flips[cycle[-1]] not in cycle:
        cycle.append(flips[cycle[-1]])
    is_closed = len(cycle) in PRIMES and flips.get(cycle[-1]) == cycle[0]
    return tuple(cycle) if is_plain and is_closed else ()


class Toggles:
    """For the boards that differ from this one only in how far each cell is round the cycle."""

    def __init__(self, board: Board, cycle: tuple[Tile, ...], actions: int, trait: Lookup) -> None:
        self._board, self._cycle, self._actions = board, cycle, actions
        self._cells = [cell for cell, tile in enumerate(board.terrain.tiles) if tile in cycle]
        self._basis: list[tuple[int, Vector]] = []
        """Pivots and rows. A row is a change to the cells, and then the actions that make it."""
        blank = self._filled(cycle[0])
        for action in range(actions):
            change = self._levels(play(blank, action, trait).board)
            row = self._reduced(change + [int(other == action) for other in range(actions)])
            for pivot in [n for n in range(len(change)) if row[n]][:1]:
                inverse = pow(row[pivot], -1, len(cycle))
                self._basis.append((pivot, [n * inverse % len(cycle) for n in row]))

    def targets(self, goals: Iterable[Sequence[Fact]]) -> list[int]:
        """The places in the cycle at which all cells together meet one of the goals."""
        return [
            level
            for facts in goals
            for level, tile in enumerate(self._cycle)
            if all(holds(fact, Turn(self._filled(tile))) for fact in facts)
        ]

    def clicks(self, board: Board, target: int) -> int | None:
        """The length of one way to bring every cell to the target; None if there is no way."""
        excess = [(level - target) % len(self._cycle) for level in self._levels(board)]
        row = self._reduced(excess + [0] * self._actions)
        return None if any(row[: len(excess)]) else sum(row[len(excess) :])

    def _filled(self, tile: Tile) -> Board:
        terrain = self._board.terrain.changed(dict.fromkeys(self._cells, tile))
        return self._board._replace(terrain=terrain)

    def _levels(self, board: Board) -> Vector:
        return [self._cycle.index(board.terrain.tiles[cell]) for cell in self._cells]

    def _reduced(self, row: Vector) -> Vector:
        for pivot, other in self._basis:
            if times := row[pivot]:
                row = [(a - times * b) % len(self._cycle) for a, b in zip(row, other, strict=True)]
        return row
