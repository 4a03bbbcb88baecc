"""Hints for the policy: which states are alike, how near a goal is, and what is worth trying."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from minutebook.daemon.plugins.grid.runtime.perception import frozen
from minutebook.daemon.plugins.pieces.runtime.board import STILL, WAYS, Board, apart, steps
from minutebook.daemon.plugins.pieces.runtime.clicks import command
from minutebook.daemon.plugins.pieces.runtime.goals import Fact, gap, holds
from minutebook.daemon.plugins.pieces.runtime.toggles import Toggles, find_cycle
from minutebook.daemon.plugins.pieces.runtime.turn import play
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
        return [name for name, facts in guesses if all(holds(f, state.moment) for f in facts)]

    def aims(self, state: State | None) -> list[str]:
        wins = any(outcome == "won" for outcome, _ in self.world.endings.values())
        return ["won"] * wins + list(self.guessed)

    def distance(self, state: State, aim: str) -> int:
        board = state.moment.board
        wins = [facts for outcome, facts in self.world.endings.values() if outcome == "won"]
        steered = self._steered(board)
        goals = wins if aim == "won" else [self.guessed[aim]]
        if clicks := self._clicks(board, goals):
            return min(clicks)
        if keys := [key for door, key in self._locks if board.showing(door) and board.showing(key)]:
            across = board.terrain.width + board.terrain.height
            return across + sum(gap(("shows", key, 0), board, steered) for key in keys)
        return min(sum(gap(fact, board, steered) for fact in facts) for facts in goals)

    def outline(self, state: State | None) -> tuple[Hashable, frozenset[Any]]:
        if state is None:
            return None, frozenset()
        board = state.moment.board
        terrain, pieces = board.terrain, board.pieces
        # With nothing to steer, where the tiles are is all that there is to a state.
        places = self._steered(board) or (terrain.tiles, pieces)
        sketch = (*places, terrain.census, len(pieces), board.phase, board.heading)
        return sketch, frozenset((*pieces, terrain.tiles))

    def peril(self, state: State) -> bool:
        board = state.moment.board
        pairs = ((a, b) for a in self.world.unseen(state) for b in self._steered(board))
        return any(apart(a, b, board.terrain.width) <= 1 for a, b in pairs)

    def risk(self, state: State | None, after: State | None) -> int:
        """Put off steps that lose a piece, which can ruin an episode."""
        if state is None or after is None:
            return 0
        return 6 * (len(after.moment.board.pieces) < len(state.moment.board.pieces))

    def experiments(self, state: State | None, action: Any) -> list[Experiment]:
        if state is None:
            return []
        action, board = frozen(action), state.moment.board
        kinds = board.terrain.kinds
        found: list[Experiment] = [
            (("action", action), -(self.actions > FEW_KEYS), "for the first time"),
            (("sketch", action, self.outline(state)[0]), 25, "here"),
            (("board", action, board.terrain.tiles, board.pieces), 50, "on this board"),
        ]
        if command(action, self.world.ask) is None:
            turns = self.world.ask(("turns", action))
            return found if turns else found + self._aimless(board, action)
        for pair, forceful in play(board, action, self.world.ask)[1].contacts.items():
            found.append((("meet", pair, forceful), 0, "so that these two meet"))
            found.append((("meet", pair, kinds, board.phase), 6, "with these tiles left"))
            if self.actions <= FEW_ACTIONS:
                found.append((("meet", pair, action), 10, "so that these two meet this way"))
        return found

    def _aimless(self, board: Board, action: Any) -> list[Experiment]:
        """An action that has done nothing so far may have been blocked, or aimed at nothing."""
        terrain = board.terrain
        if self.actions > FEW_ACTIONS:
            return [(("idle", action, terrain.tiles), 8, "with the tiles laid out like this")]
        pieces = {cell: kind for cell, kind, _ in board.pieces}
        found: list[Experiment] = []
        for cell in self._steered(board):
            for way in WAYS if board.heading == STILL else (board.heading,):
                near = steps(way, terrain.width, terrain.height)[cell]
                tile = pieces.get(near, terrain.padded[near])
                late = 0 if tile == self.world.ask(("ground",)) else 8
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
            toggles = Toggles(board, self._cycle, self.actions, self.world.ask)
            self._puzzles[key] = toggles, toggles.targets(goals)
        toggles, targets = self._puzzles[key]
        return [n for target in targets if (n := toggles.clicks(board, target)) is not None]

    @cached_property
    def _cycle(self) -> tuple[Any, ...]:
        return find_cycle(self.world.traits)

    @cached_property
    def _locks(self) -> list[tuple[Any, Any]]:
        """Each tile that is shut for as long as another shows, with that other."""
        traits = self.world.traits.items()
        doors = [(key[2], how[1]) for key, how in traits if key[0] == "meets" and how[0] == "opens"]
        awaited, reverts, *pairs = self.world.ask(("ripens",)) or (None, False)
        doors += [(shut, awaited) for shut, _ in pairs if not reverts]
        return doors + [(key[1], tile) for key, tile in traits if key[0] == "locked"]

    def _steered(self, board: Board) -> list[int]:
        ask = self.world.ask
        return [cell for cell, kind, _ in board.pieces if ask(("steered", kind))]
