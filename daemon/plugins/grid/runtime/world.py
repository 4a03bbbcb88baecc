"""Runs the rules: the functions that make up an executable."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from minutebook.daemon.plugins.grid.runtime.perception import (
    LOOK,
    UNKNOWN,
    UNREADABLE,
    Avatar,
    Direction,
    Grid,
    Percept,
    Tile,
    View,
    fingerprint,
    frozen,
    replaced,
    thawed,
)
from minutebook.daemon.plugins.grid.runtime.scene import (
    TALLY,
    Controls,
    Scene,
    State,
)


@dataclass(frozen=True)
class World:
    """A state of None stands for an observation that cannot be read."""

    view: View
    avatar: Avatar
    controls: Controls
    starts_on: Callable[[Tile], Tile]
    """What an opaque avatar with this look is taken to hide at the start."""
    motion: Callable[[Scene], None]
    changes: Callable[[Scene], None]
    ending: Callable[[Scene], None]
    credits: Callable[[Scene], list[str]]
    """Names the rules that a step relies on, other than those that fire."""
    exceptions: dict[str, tuple[str, Any, str]]
    """Steps that no rule explains, by `fingerprint`: a rule's name, what was seen, the outcome."""

    def init(self, observation: Any) -> State | None:
        seen = self._read(observation)
        if seen is None:
            return None
        if self.avatar.opaque:
            below = self.starts_on(seen.values[LOOK])
            seen = seen._replace(grid=seen.grid.changed({seen.at: below}))
        if self.controls.tally:
            seen.values[TALLY] = 0
        return State(*seen, start=seen, observation=observation, real=True)

    def sync(self, state: State | None, observation: Any) -> State | None:
        seen = self._read(observation)
        if state is None or seen is None or len(seen.grid.tiles) != len(state.grid.tiles):
            return self.init(observation)
        grid = seen.grid
        if self.avatar.opaque:
            grid = grid.changed({seen.at: state.grid.tiles[seen.at]})
        if grid.tiles == state.grid.tiles:
            grid = state.grid
        return State(
            grid,
            seen.at,
            state.values | seen.values,
            state.start,
            observation,
            aimed_at=state.aimed_at,
            real=True,
        )

    def step(self, state: State | None, action: Any) -> State | None:
        if state is None:
            return None
        after = self._play(state, action).after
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
        scene = self._play(state, action)
        return sorted({*scene.rules, *self.credits(scene)})

    def outcome(self, state: State | None) -> str:
        return state.outcome if state else "playing"

    def render(self, state: State | None) -> Any:
        if state is None:
            return UNKNOWN
        if state.real:
            return state.observation
        grid = self.avatar.draw(state.grid, state.at, state.values.get(LOOK))
        observation, lost = self.view.drawn(grid, state.observation), "grid" in state.unknown
        place = zip(self.avatar.coordinates, divmod(state.at, grid.width), strict=False)
        values = state.values | {name: UNKNOWN if lost else number for name, number in place}
        for name, path in self.view.names.items():
            value = UNKNOWN if name in state.unknown else thawed(values[name])
            observation = replaced(observation, path, value)
        for path in self.view.arrays if lost else ():
            observation = replaced(observation, path, UNKNOWN)
        return observation

    def _exception(self, state: State, action: Any) -> tuple[str, Any, str] | None:
        if not (self.exceptions and state.real):
            return None
        return self.exceptions.get(fingerprint(state.observation, action))

    def _read(self, observation: Any) -> Percept | None:
        try:
            return self.avatar.find(self.view.grid(observation), self.view.values(observation))
        except UNREADABLE:
            return None

    def _play(self, state: State, action: Any) -> Scene:
        """Make the action's own move and those that it is carried on to. Return the last."""
        scene = self._substep(state, frozen(action) if type(action) is list else action)
        for _ in state.grid.tiles if self.controls.drifts and scene.verb == "move" else ():
            drift = self.controls.drift(scene.entered, scene.direction)
            if not drift or scene.to != scene.cell("ahead") or scene.after.outcome != "playing":
                break
            earlier, scene = scene, self._substep(scene.after, scene.action, drift)
            scene.rules += earlier.rules + self.credits(earlier)
            if unknown := earlier.after.unknown:
                scene.after = scene.after._replace(unknown=scene.after.unknown + unknown)
        return scene

    def _substep(self, state: State, action: Any, drift: Direction | None = None) -> Scene:
        scene = Scene(self.controls, state, action, drift)
        self.motion(scene)
        self.changes(scene)
        grid, values = _apply(scene) if scene.effects else (state.grid, state.values)
        if self.controls.tally:
            values = values | {TALLY: self.controls.tally.after(scene)}
        aimed_at = scene.ahead if scene.action in self.controls.moves else None
        scene.after = State(
            grid, scene.to, values, state.start, state.observation, "playing", aimed_at
        )
        fired = len(scene.rules)
        self.ending(scene)
        if len(scene.rules) > fired:
            scene.after = scene.after._replace(
                outcome=scene.effects.get(("outcome",), "playing"),
                unknown=tuple(target[1] for target in scene.effects if target[0] == "unknown"),
            )
        return scene


def _apply(scene: Scene) -> tuple[Grid, dict[str, Any]]:
    """Make the changes. One that names a cell overrides one that names a kind of tile."""
    grid, values = scene.state.grid, scene.values
    wide: dict[int, Tile] = {}
    near: dict[int, Tile] = {}
    for (kind, subject), new in scene.effects.items():
        if kind == "value":
            values = values | {subject: new}
        elif kind == "cell":
            near[scene.cell(subject)] = new
        else:
            cells = scene.neighbours if kind == "beside" else range(len(grid.tiles))
            wide |= {cell: new for cell in cells if grid.padded[cell] == subject}
    changes = {
        cell: tile
        for cell, tile in (wide | near).items()
        if cell >= 0 and tile != grid.tiles[cell] and _same_shape(tile, grid.tiles[cell])
    }
    return grid.changed(changes) if changes else grid, values


def _same_shape(tile: Tile, other: Tile) -> bool:
    """A rule may copy from off the edge, or date from another reading of the observations."""
    if isinstance(other, tuple | str):
        return type(tile) is type(other) and len(tile) == len(other)
    return isinstance(tile, int)
