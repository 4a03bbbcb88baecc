"""Hints for the policy: which states are alike, how near a goal is, and what is worth trying."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from minutebook.daemon.plugins.grid.runtime.perception import CLOCKWISE, frozen
from minutebook.daemon.plugins.pieces.runtime.board import Board, neighbours
from minutebook.daemon.plugins.pieces.runtime.goals import Fact, gap, holds
from minutebook.daemon.plugins.pieces.runtime.toggles import Toggles, find_cycle
from minutebook.daemon.plugins.pieces.runtime.turn import command, play
from minutebook.daemon.plugins.pieces.runtime.world import State, World

Experiment = tuple[Hashable, int, str]
"""A context, how many actions to put it off by, and a description."""

FEW_KEYS = 8
"""With more actions than this, all are tried before any long search for a goal."""
FEW_ACTIONS = 12
"""A world with more than this is taken to have one for each cell."""


@dataclass(frozen=True)
class Hints:
    world: World
    guessed: dict[str, tuple[Fact, ...]]
    actions: int
    _puzzles: dict[Any, tuple[Toggles, list[int]]] = field(default_factory=dict)
    """The one last solved, by its goals and fixed tiles."""

    def guesses(self, state: State | None) -> list[str]:
        if state is None:
            return []
        guesses = self.guessed.items()
        return [name for name, facts in guesses if all(holds(f, state.turn) for f in facts)]

    def aims(self, state: State | None) -> list[str]:
        wins = any(outcome == "won" for outcome, _ in self.world.endings.values())
        return ["won"] * wins + list(self.guessed)

    def distance(self, state: State, aim: str) -> int:
        board = state.turn.board
        wins = [facts for outcome, facts in self.world.endings.values() if outcome == "won"]
        steered = self._steered(board)
        goals = wins if aim == "won" else [self.guessed[aim]]
        if clicks := self._clicks(board, goals):
            return min(clicks)
        return min(sum(gap(fact, board, steered) for fact in facts) for facts in goals)

    def outline(self, state: State | None) -> tuple[Hashable, frozenset[Any]]:
        if state is None:
            return None, frozenset()
        board = state.turn.board
        terrain, pieces = board.terrain, board.pieces
        # With nothing to steer, where the tiles are is all that there is to a state.
        places = self._steered(board) or (terrain.tiles, pieces)
        sketch = (*places, terrain.census, len(pieces))
        return sketch, frozenset((*pieces, terrain.tiles))

    def risk(self, state: State | None, after: State | None) -> int:
        """Put off steps that lose a piece, which can ruin an episode."""
        if state is None or after is None:
            return 0
        return 6 * (len(after.turn.board.pieces) < len(state.turn.board.pieces))

    def experiments(self, state: State | None, action: Any) -> list[Experiment]:
        if state is None:
            return []
        action, board = frozen(action), state.turn.board
        kinds = board.terrain.kinds
        found: list[Experiment] = [
            (("action", action), -(self.actions > FEW_KEYS), "for the first time"),
            (("sketch", action, self.outline(state)[0]), 25, "here"),
            (("board", action, board.terrain.tiles, board.pieces), 50, "on this board"),
        ]
        if command(action, self.world.trait) is None:
            return found + self._idle_experiments(board, action)
        for pair in play(board, action, self.world.trait).contacts:
            found.append((("meet", pair), 0, "so that these two meet"))
            found.append((("meet", pair, kinds), 6, "with these tiles left"))
            if self.actions <= FEW_ACTIONS:
                found.append((("meet", pair, action), 10, "so that these two meet this way"))
        return found

    def _idle_experiments(self, board: Board, action: Any) -> list[Experiment]:
        """An action that has done nothing so far may have been blocked, or aimed at nothing."""
        terrain = board.terrain
        if self.actions > FEW_ACTIONS:
            return [(("idle", action, terrain.tiles), 8, "with the tiles laid out like this")]
        pieces = dict(board.pieces)
        found: list[Experiment] = []
        for cell in self._steered(board):
            for way in CLOCKWISE:
                near = neighbours(way, terrain.width, terrain.height)[cell]
                tile = pieces.get(near, terrain.padded[near])
                late = 0 if tile == self.world.trait(("ground",)) else 8
                context = "idle", action, terrain.tiles[cell], way, tile
                found.append((context, late, "with this tile on this side"))
        return found

    def _clicks(self, board: Board, goals: list[tuple[Fact, ...]]) -> list[int]:
        """In a puzzle of toggles, the length of a way to each goal that has one."""
        if not self._cycle:
            return []
        key = (*goals, *(None if tile in self._cycle else tile for tile in board.terrain.tiles))
        if key not in self._puzzles:
            self._puzzles.clear()
            toggles = Toggles(board, self._cycle, self.actions, self.world.trait)
            self._puzzles[key] = toggles, toggles.targets(goals)
        toggles, targets = self._puzzles[key]
        return [n for target in targets if (n := toggles.clicks(board, target)) is not None]

    @cached_property
    def _cycle(self) -> tuple[Any, ...]:
        return find_cycle(self.world.traits)

    def _steered(self, board: Board) -> list[int]:
        return [cell for cell, kind in board.pieces if self.world.trait(("steered", kind))]
