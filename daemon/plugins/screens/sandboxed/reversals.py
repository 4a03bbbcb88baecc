"""Finds the actions that lead back: one that restarts the level, and any that undo a step."""

from typing import Any

from .graph import Place, Traversal
from .scenes import Move

RESTART_SHARE = 0.8
"""Of the places where it was tried, those from which a restart must have led to the start."""
UNDO_SHARE = 0.75
"""Of its latest uses, those in which an undo must have taken back the step before."""
UNDOS_JUDGED = 10
UNDONE_MOVES = 3
"""An action that takes back fewer different moves is only their opposite."""


class Reversals:
    def __init__(self) -> None:
        self.restart: Move | None = None
        self.undos: set[Any] = set()
        """By name, in this level."""
        self._led_to_start: dict[Any, dict[Place, bool]] = {}
        self._undone: dict[Any, list[Move | None]] = {}
        self._previous: tuple[Move, Place] | None = None

    def begin(self, *, new_level: bool) -> None:
        self._previous = None
        if new_level:
            self._undone.clear()
            self.undos.clear()

    def is_edge(self, move: Move) -> bool:
        """Whether its result belongs in the graph. An undo's depends on the way taken."""
        return move != self.restart and move.name not in self.undos

    def may_restart(self, move: Move) -> bool:
        """Whether it is a key that is still a candidate."""
        tries = self._led_to_start.get(move.name, {})
        return not (move.is_click or self.restart) and all(tries.values())

    def record(self, move: Move, traversal: Traversal, outcome: str, start: Place) -> None:
        if not move.is_click and outcome == "playing":
            self._judge_restart(move, traversal, start)
            self._judge_undo(move, traversal)
        if traversal.target is not traversal.origin:
            self._previous = move, traversal.origin

    def _judge_restart(self, move: Move, traversal: Traversal, start: Place) -> None:
        if traversal.origin is start:
            return
        tries = self._led_to_start.setdefault(move.name, {})
        tries[traversal.origin] = traversal.target is start
        if sum(tries.values()) >= max(2, RESTART_SHARE * len(tries)):
            self.restart = self.restart or move
        elif self.restart == move:
            self.restart = None

    def _judge_undo(self, move: Move, traversal: Traversal) -> None:
        if self._previous is None or self._previous[0] == move:
            return
        cause, earlier = self._previous
        latest = self._undone.setdefault(move.name, [])
        latest.append(cause if traversal.target is earlier else None)
        del latest[:-UNDOS_JUDGED]
        undone = [cause for cause in latest if cause]
        if len(set(undone)) >= UNDONE_MOVES and len(undone) >= UNDO_SHARE * len(latest):
            self.undos.add(move.name)
        else:
            self.undos.discard(move.name)
