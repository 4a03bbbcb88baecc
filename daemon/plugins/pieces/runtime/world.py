"""Runs the rules: the functions that make up an executable."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

from minutebook.daemon.plugins.grid.runtime.perception import (
    UNKNOWN,
    UNREADABLE,
    Grid,
    View,
    fingerprint,
    frozen,
    replaced,
    thawed,
)
from minutebook.daemon.plugins.pieces.runtime.board import (
    STILL,
    Board,
    Sight,
    read_board,
)
from minutebook.daemon.plugins.pieces.runtime.goals import Fact, holds
from minutebook.daemon.plugins.pieces.runtime.lens import Lens
from minutebook.daemon.plugins.pieces.runtime.turn import Moment, play

Key = tuple[Any, ...]

ALWAYS_USED = ("ground", "gauge", "markers", "sprites", "dial")
PATIENCE = 3
"""A patrol that has not moved in this many steps is taken to be stuck."""


class Ending(NamedTuple):
    outcome: str
    facts: tuple[Fact, ...]


class State(NamedTuple):
    moment: Moment
    sight: Sight
    observation: Any
    """Like the sight, the last real one."""
    actions: int = 0
    """How many have been predicted since."""
    action: Any = None
    outcome: str = "playing"
    blind: bool = False
    """It rests on something not yet seen: the way that a piece is going, or a tile's content."""
    recalled: Any = None
    """The observation, if this step is remembered whole."""
    changes: int = 0
    """How many of those actions have changed the grid, if a gauge counts that."""


class Span(NamedTuple):
    """What has happened since the last real observation, as far as a gauge can tell."""

    before: Grid
    after: Grid
    actions: int
    changes: int
    phase: int


def look_up(traits: dict[Key, Any]) -> dict[Key, Any]:
    """Add the traits that follow from others."""
    looks = {("stands-for", tile): key[1:] for key, tile in traits.items() if key[0] == "look"}
    return traits | looks


def gauge(how: Any, old: Any, span: Span) -> Any:
    """The next reading of a value beside the grid."""
    before, after, actions, changes, phase = span
    match how:
        case ("spends", amount) if type(old) is int:
            return old + amount * changes
        case ("switched", *readings):
            return readings[phase]
        case ("ticks", amount) if type(old) is int:
            return old + amount * actions
        case ("counts", *terms) if type(old) is int:
            pairs = zip(terms[::2], terms[1::2], strict=True)
            return old + sum(n * (after.counts[tile] - before.counts[tile]) for tile, n in pairs)
        case ("locates", tile, axis) if tile in after.counts:
            return divmod(after.tiles.index(tile), after.width)[axis]
        case ("holds", tile, full, empty) if after.counts[tile] != before.counts[tile]:
            return full if after.counts[tile] < before.counts[tile] else empty
    return old


@dataclass(frozen=True)
class World:
    """A state of None stands for an observation that cannot be read."""

    view: View
    traits: dict[Key, Any]
    endings: dict[str, tuple[str, tuple[Fact, ...]]]
    names: dict[Key, str]
    """Of the rule that states each trait."""
    oddities: dict[str, tuple[str, Any, str]]
    """Steps that no rule explains, by `fingerprint`: a rule's name, what was seen, the outcome."""

    @cached_property
    def ask(self) -> Any:
        return look_up(self.traits).get

    @cached_property
    def lens(self) -> Lens:
        return Lens.of(self.ask)

    def init(self, observation: Any) -> State | None:
        return self.sync(None, observation)

    def sync(self, state: State | None, observation: Any) -> State | None:
        try:
            picture = self.lens.read(self.view.grid(observation), self.view.values(observation))
            grid = picture.grid
            hash((grid.kinds, *picture.values.values()))
            sorted([*grid.kinds, self.ask(("ground",))])
        except UNREADABLE:
            return None
        if state is None or len(grid.tiles) != len(state.sight.grid.tiles):
            sight = Sight(picture)
            return State(Moment(read_board(sight, self.ask), {}, {}), sight, observation)
        sight, board = Sight(picture, state.sight, state.action), state.moment.board
        # A prediction that held knows more than the frame: one piece may be hiding another.
        if state.blind or board.drawn(self.ask) != grid.tiles or board.heading != sight.heading:
            board = read_board(sight, self.ask)
        return State(Moment(board, state.moment.contacts, {}), sight, observation)

    def step(self, state: State | None, action: Any) -> State | None:
        if state is None:
            return None
        action = frozen(action) if type(action) is list else action
        halfway, moment = play(state.moment.board, action, self.ask)
        ending = self._halt(halfway)
        moment, ending = (halfway, ending) if ending else (moment, self._ending(moment))
        outcome = self.endings[ending][0] if ending else "playing"
        if any(map(moment.board.showing, moment.opened.values())):
            outcome = "playing"  # The content was only hoped for, unless no container is left.
        blind = bool(self.unseen(state) or moment.opened)
        seen = state.sight, state.observation
        changes = state.changes + self._is_spent(state.moment.board, moment.board)
        after = State(moment, *seen, state.actions + 1, action, outcome, blind, changes=changes)
        if outcome == "playing" and self._has_run_out(after):
            after = after._replace(outcome="lost")
        if oddity := self._oddity(state, action):
            shown = self.sync(after, oddity[1]) or after
            return after._replace(moment=shown.moment, outcome=oddity[2], recalled=oddity[1])
        return after

    def unseen(self, state: State) -> list[int]:
        """The cells of the patrols that have yet to show which way they go."""
        if not self._patrols or state.sight.age >= PATIENCE:
            return []
        pieces = state.moment.board.pieces
        return [cell for cell, kind, way in pieces if kind in self._patrols and way == STILL]

    def explain(self, state: State | None, action: Any) -> list[str]:
        if state is None:
            return []
        if oddity := self._oddity(state, action):
            return [oddity[0]]
        asked: set[Key] = {("view",), *(key for key in self.traits if key[0] in ALWAYS_USED)}

        def ask(key: Key) -> Any:
            asked.add(key)
            return self.ask(key)

        spy = replace(self)
        vars(spy)["ask"] = ask
        after = spy.step(state, action)
        spy.render(after)
        ending = self._ending(after.moment) if after else None
        names = {self.names[key] for key in asked if key in self.names}
        return sorted(names | {ending} if ending else names)

    def outcome(self, state: State | None) -> str:
        return state.outcome if state else "playing"

    def render(self, state: State | None) -> Any:
        if state is None:
            return UNKNOWN
        if not state.actions or state.recalled is not None:
            return state.recalled if state.actions else state.observation
        if state.blind or self.ask(("blurs", state.outcome)):
            return UNKNOWN
        board, sight, observation = state.moment.board, state.sight, state.observation
        span = self._span(state)
        drawn = span.after
        values = {
            name: thawed(gauge(self.ask(("gauge", name)), old, span))
            for name, old in sight.values.items()
        }
        for name, new in self.lens.values(board, values).items():
            observation = replaced(observation, self.view.names[name], thawed(new))
        if self.lens.markers or self.lens.sprites:
            drawn = self.lens.grid(board, self.view.grid(state.observation), self.ask)
        arrays = self.view.arrays_of(drawn, observation)
        for path, array in zip(self.view.arrays, arrays, strict=True):
            observation = replaced(observation, path, array)
        return observation

    @cached_property
    def _patrols(self) -> set[Any]:
        traits = self.traits.items()
        return {key[1] for key, how in traits if key[0] == "roams" and how[0] == "patrols"}

    @cached_property
    def _losses_first(self) -> list[tuple[str, tuple[str, tuple[Fact, ...]]]]:
        return sorted(self.endings.items(), key=lambda item: item[1][0] != "lost")

    @cached_property
    def _spends(self) -> bool:
        return any(key[0] == "gauge" and how[0] == "spends" for key, how in self.traits.items())

    def _is_spent(self, before: Board, after: Board) -> bool:
        return self._spends and before.drawn(self.ask) != after.drawn(self.ask)

    def _span(self, state: State) -> Span:
        board, seen = state.moment.board, state.sight.grid
        drawn = Grid(board.drawn(self.ask), seen.width)
        return Span(seen, drawn, state.actions, state.changes, board.phase)

    def _has_run_out(self, state: State) -> bool:
        if not (limit := self.ask(("runs-out",))):
            return False
        name, last = limit
        old = state.sight.values.get(name)
        return bool(gauge(self.ask(("gauge", name)), old, self._span(state)) == last)

    def _halt(self, halfway: Moment) -> str | None:
        """The ending that stops a step halfway. The trait may hold for one outcome alone."""
        halts = self.ask(("halts",))
        ending = self._ending(halfway) if halts else None
        return ending if ending and halts in (True, self.endings[ending][0]) else None

    def _ending(self, moment: Moment) -> str | None:
        for name, (_, facts) in self._losses_first:
            for fact in facts:
                if not holds(fact, moment):
                    break
            else:
                return name
        return None

    def _oddity(self, state: State, action: Any) -> tuple[str, Any, str] | None:
        if state.actions or not self.oddities:
            return None
        return self.oddities.get(fingerprint(state.observation, action))
