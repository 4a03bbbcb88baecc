"""Hints for the policy: which states are alike, and which steps are worth trying."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

from minutebook.daemon.plugins.grid.runtime.perception import EDGE, Tile, frozen, with_part
from minutebook.daemon.plugins.grid.runtime.scene import Controls, Scene, State

Experiment = tuple[Hashable, int, str]
"""A context, how many actions to put it off by, and a description."""


def in_sight(state: State, tiles: list[Tile], fluid: list[int]) -> bool:
    """Is each tile in the grid or held, apart from the `fluid` channels, which rules can set?"""

    def essence(tile: Tile) -> Tile:
        if not isinstance(tile, tuple):
            return tile
        return tuple(value for channel, value in enumerate(tile) if channel not in fluid)

    return set(map(essence, tiles)) <= set(
        map(essence, [*state.grid.kinds, *state.values.values()])
    )


def work_left(state: State, tile: Tile, sinks: tuple[Tile, ...]) -> int:
    """Estimate the actions that it takes to clear a kind of tile, by pushing it into any sinks."""
    grid = state.grid
    cells = grid.cells.get(tile, [])
    ends = [cell for sink in sinks for cell in grid.cells.get(sink, ())]
    (walk,) = grid.distances([state.at], cells)
    return 3 * len(cells) + sum(grid.distances(cells, ends)) + walk // 2


@dataclass(frozen=True)
class Hints:
    controls: Controls
    ground: Tile
    clocks: tuple[str, ...]
    """Values that tick by themselves, and would make every state look new."""
    turns: tuple[Any, ...]
    """Verbs that are known to turn the avatar."""
    useful: tuple[Any, ...]
    """Verbs that are known to do something else."""

    def outline(self, state: State | None) -> tuple[Hashable, frozenset[Any]]:
        if state is None:
            return None, frozenset()
        values = state.values
        if self.clocks:
            values = values | dict.fromkeys(self.clocks)
        return (state.at, state.grid.census, *values.values()), state.grid.places

    def experiments(self, state: State | None, action: Any) -> list[Experiment]:
        if state is None:
            return []
        scene = Scene(self.controls, state, frozen(action))
        verb, held = scene.verb, self._held(scene)
        found: list[Experiment] = [
            (("on", verb, scene.here), 3, "while on this kind of tile"),
            (("at", scene.action, state.at, scene.heading, held, state.grid.kinds), 60, "here"),
        ]
        if verb in self.turns and verb not in self.useful and scene.heading:
            return [*found[1:], (("turn", verb, scene.heading), 0, "with this heading")]
        if scene.here != self.ground:
            found.append((("on", verb, scene.here, held), 6, "on this tile with these values"))
            found.append((("off", verb, scene.here, scene.direction), 14, "this way off this tile"))
        return found + (self._ahead(scene, held) if scene.direction else self._around(scene, held))

    def risk(self, state: State | None, after: State | None) -> int:
        """Put off steps that destroy a tile for nothing, or push one: both can ruin an episode."""
        if state is None or after is None or after.grid is state.grid:
            return 0
        if after.at != state.at:
            return 4 if after.grid.census == state.grid.census else 0
        destroys = after.grid.counts[self.ground] > state.grid.counts[self.ground]
        return (
            30
            if destroys and self.outline(after._replace(grid=state.grid)) == self.outline(state)
            else 0
        )

    def _held(self, scene: Scene) -> tuple[Any, ...]:
        """The values that may matter to an experiment."""
        values = scene.values | dict.fromkeys(self.clocks)
        if scene.heading and (name := self.controls.value):
            values[name] = with_part(values[name], self.controls.channel, None)
        return tuple(values.values())

    def _delay(self, scene: Scene, tile: Tile) -> int:
        """How far to put off an experiment: on a common tile, or by an action of no known use."""
        grid = scene.state.grid
        common = tile in (self.ground, EDGE) or grid.counts[tile] > grid.width + grid.height
        return 10 * common + 3 * (scene.verb not in self.useful)

    def _ahead(self, scene: Scene, held: tuple[Any, ...]) -> list[Experiment]:
        verb, tile, grid = scene.verb, scene.ahead, scene.state.grid
        delay = self._delay(scene, tile)
        found: list[Experiment] = [
            (("ahead", verb, tile), delay // 3, "on a new kind of tile"),
            (("held", verb, tile, held), 1 + delay, "on this tile with these values"),
        ]
        if delay < 10:
            found.append(
                (("kinds", verb, tile, grid.kinds), 8 + 3 * delay, "with these tiles left")
            )
            found.append((("census", verb, tile, grid.census), 25 + delay, "with this many left"))
        if scene.action not in self.controls.moves:
            if delay < 10:
                clear = scene.beyond == self.ground
                found.append((("room", verb, tile, clear), 12 + delay, "with this tile beyond"))
        elif tile != self.ground:
            found.append((("line", verb, tile, scene.beyond), 2 + delay, "with this tile beyond"))
            found.append((("side", verb, tile, scene.direction), 8 + delay, "from this side"))
        else:
            found.append((("way", scene.action, scene.direction), 2, "in this direction"))
        return found

    def _around(self, scene: Scene, held: tuple[Any, ...]) -> list[Experiment]:
        """For an action with no known direction: it may yet be a move, or work on a neighbour."""
        verb, grid = scene.verb, scene.state.grid
        ways = len(self.controls.headings) or len(self.controls.moves)
        found: list[Experiment] = []
        if (blocker := scene.state.aimed_at) not in (None, scene.here, self.ground):
            delay = self._delay(scene, blocker)
            found.append(
                (("bumped", verb, blocker, held), delay // 2, "after bumping into this tile")
            )
        for side, cell in enumerate(scene.neighbours):
            tile = grid.padded[cell]
            delay = self._delay(scene, tile)
            found.append((("beside", verb, tile, held), 1 + delay, "beside this tile"))
            if tile == self.ground:
                context = ("open", verb, side, held) if ways < 4 else ("open", verb, side)
                found.append((context, 0 if ways < 4 else 8, "with room to move"))
            elif delay < 10:
                found.append(
                    (("near", verb, tile, grid.kinds), 10 + delay, "with these tiles left")
                )
                found.append((("side", verb, tile, side, held), 25, "on this side of this tile"))
        return found
