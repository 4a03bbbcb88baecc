"""Runs the rules: the functions that make up an executable."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from minutebook.daemon.plugins.grid.runtime.perception import (
    UNKNOWN,
    UNREADABLE,
    Grid,
    View,
    fingerprint,
    frozen,
)
from minutebook.daemon.plugins.pieces.runtime.board import Key, Lookup, Snapshot, with_derived
from minutebook.daemon.plugins.pieces.runtime.goals import Fact, holds
from minutebook.daemon.plugins.pieces.runtime.turn import Turn, play


class Ending(NamedTuple):
    outcome: str
    facts: tuple[Fact, ...]


class State(NamedTuple):
    turn: Turn
    snapshot: Snapshot
    observation: Any
    """Like the snapshot, the last real one."""
    real: bool = True
    """The turn was observed too, and not predicted."""
    outcome: str = "playing"


class TracedTraits(dict[Key, Any]):
    """Holds the traits that have been looked up, in order. Its `__getitem__` is a `Lookup`."""

    def __init__(self, traits: dict[Key, Any]) -> None:
        self._traits = traits

    def __missing__(self, key: Key) -> Any:
        value = self[key] = self._traits.get(key)
        return value


@dataclass(frozen=True)
class World:
    """A state of None stands for an observation that cannot be read."""

    view: View
    traits: dict[Key, Any]
    endings: dict[str, tuple[str, tuple[Fact, ...]]]
    names: dict[Key, str]
    """Of the rule that states each trait."""
    exceptions: dict[str, tuple[str, Any, str]]
    """Steps that no rule explains, by `fingerprint`: a rule's name, what was seen, the outcome."""

    @cached_property
    def trait(self) -> Lookup:
        return with_derived(self.traits).get

    def init(self, observation: Any) -> State | None:
        return self.sync(None, observation)

    def sync(self, state: State | None, observation: Any) -> State | None:
        try:
            grid = self.view.grid(observation)
            sorted([*grid.kinds, self.trait(("ground",))])
        except UNREADABLE:
            return None
        if state is None or len(grid.tiles) != len(state.snapshot.grid.tiles):
            snapshot = Snapshot(grid)
            return State(Turn(snapshot.board(self.trait)), snapshot, observation)
        snapshot, turn = Snapshot(grid, state.snapshot), state.turn
        # A prediction that held knows more than the frame: one piece may be hiding another.
        if turn.board.drawn(self.trait) != grid.tiles:
            turn = turn._replace(board=snapshot.board(self.trait))
        return State(turn, snapshot, observation)

    def step(self, state: State | None, action: Any) -> State | None:
        if state is None:
            return None
        turn = play(state.turn.board, frozen(action), self.trait)
        outcome = self.endings[ending][0] if (ending := self._ending(turn)) else "playing"
        after = State(turn, state.snapshot, state.observation, False, outcome)
        if exception := self._exception(state, action):
            _, seen, outcome = exception
            after = self.sync(after, seen) or after
            return after._replace(observation=seen, outcome=outcome, real=True)
        return after

    def explain(self, state: State | None, action: Any) -> list[str]:
        if state is None:
            return []
        if exception := self._exception(state, action):
            return [exception[0]]
        traced = TracedTraits(with_derived(self.traits))
        turn = play(state.turn.board, frozen(action), traced.__getitem__)
        turn.board.drawn(traced.__getitem__)
        ending = self._ending(turn)
        used = [("view",), *traced, ("blurs", self.endings[ending][0] if ending else None)]
        return sorted(filter(None, {ending, *map(self.names.get, used)}))

    def outcome(self, state: State | None) -> str:
        return state.outcome if state else "playing"

    def render(self, state: State | None) -> Any:
        if state and state.real:
            return state.observation
        if state is None or self.trait(("blurs", state.outcome)):
            return UNKNOWN
        grid = Grid(state.turn.board.drawn(self.trait), state.snapshot.grid.width)
        return self.view.drawn(grid, state.observation)

    @cached_property
    def _losses_first(self) -> list[tuple[str, tuple[str, tuple[Fact, ...]]]]:
        return sorted(self.endings.items(), key=lambda item: item[1][0] != "lost")

    def _ending(self, turn: Turn) -> str | None:
        for name, (_, facts) in self._losses_first:
            if all(holds(fact, turn) for fact in facts):
                return name
        return None

    def _exception(self, state: State, action: Any) -> tuple[str, Any, str] | None:
        if not (self.exceptions and state.real):
            return None
        return self.exceptions.get(fingerprint(state.observation, action))
