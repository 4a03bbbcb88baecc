"""A scene: one step as the rules see it, with the cells named from the avatar's point of view."""

from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple

from minutebook.daemon.plugins.grid.runtime.perception import (
    Direction,
    Grid,
    Percept,
    Tile,
    part,
    shifted,
    with_part,
)

CELLS = {
    "here": (0, 0),
    "ahead": (1, 0),
    "beyond": (2, 0),
    "further": (3, 0),
    "behind": (-1, 0),
    "left": (0, -1),
    "right": (0, 1),
}
"""How far forward, and how far to the right."""
ONWARD = "onward"
TALLY = "hidden count"
"""The name of the value that a `Tally` keeps."""
CELL_NUMBERS = {name: number for number, name in enumerate(CELLS)}


def turned(direction: Direction, quarters: int) -> Direction:
    down, right = direction
    for _ in range(quarters % 4):
        down, right = right, -down
    return down, right


@lru_cache(maxsize=1 << 16)
def cells_around(at: int, direction: Direction | None, width: int, height: int) -> tuple[int, ...]:
    if direction is None:
        return (at, *[-2] * (len(CELLS) - 1))
    y, x = direction
    offsets = [(f * y + r * x, f * x - r * y) for f, r in CELLS.values()]
    return tuple(shifted(at, offset, width, height) for offset in offsets)


class Tally(NamedTuple):
    """Hidden state: how often in this episode a verb has been used with a tile in some cell."""

    verb: Any
    """None for any."""
    cell: str | None
    """One of "ahead", "here" or "beside"; None for anywhere."""
    tile: Tile
    top: int
    wraps: bool

    def scaled(self, count: int) -> int:
        return count % (self.top + 1) if self.wraps else min(count, self.top)

    def after(self, scene: "Scene") -> int:
        count: int = scene.values[TALLY]
        if scene.carried or self.verb not in (None, scene.verb):
            return count
        if self.cell == "beside":
            return self.scaled(count + scene.beside(self.tile))
        return self.scaled(count + (not self.cell or getattr(scene, self.cell) == self.tile))


@dataclass(frozen=True)
class Controls:
    """The direction in which each action works, and what else is known before any rule."""

    moves: dict[Any, tuple[str, Any]] = field(default_factory=dict)
    """For each action that moves: a verb, and a direction or quarter turns from the heading."""
    value: str | None = None
    """The name of the value that shows the heading, perhaps in one `channel`."""
    channel: int | None = None
    headings: dict[Any, Direction] = field(default_factory=dict)
    drifts: dict[Tile, Any] = field(default_factory=dict)
    """For each tile that carries the avatar on: a direction, or `ONWARD` for the way it came."""
    tally: Tally | None = None

    def drift(self, tile: Tile, came: Direction | None) -> Direction | None:
        way = self.drifts.get(tile)
        return came if way == ONWARD else way

    def heading(self, values: dict[str, Any]) -> Direction | None:
        if self.value is None:
            return None
        return self.headings.get(part(values.get(self.value), self.channel))

    def facing(self, values: dict[str, Any], direction: Direction | None) -> Any:
        """The value that would show this heading, or else the present one."""
        now = values.get(self.value or "")
        for code, heading in self.headings.items():
            if heading == direction:
                return with_part(now, self.channel, code)
        return now


class State(NamedTuple):
    grid: Grid
    """With the tile under the avatar in its place."""
    at: int
    values: dict[str, Any]
    start: Percept
    observation: Any
    """The last real one, which gives predictions their shape."""
    outcome: str = "playing"
    aimed_at: Tile = None
    """The tile that the last action tried to move onto."""
    unknown: tuple[str, ...] = ()
    """The parts that cannot be predicted: "grid", or the names of values."""
    real: bool = False
    """It was observed, and not predicted."""

    def number_of(self, tile: Tile) -> int:
        """How many there are, other than under the avatar."""
        return self.grid.counts.get(tile, 0) - int(self.grid.tiles[self.at] == tile)

    def gone(self, tile: Tile) -> int:
        """How many fewer there are than at the start."""
        return self.start.grid.counts.get(tile, 0) - self.number_of(tile)


class Scene:
    """Rules read a scene's attributes, and call `set` to say what the step changes."""

    after: State
    """Only the rules about endings can read this."""

    def __init__(
        self, controls: Controls, state: State, action: Any, drift: Direction | None = None
    ) -> None:
        self.controls, self.state, self.action = controls, state, action
        self.values = state.values
        self.heading = self.direction = controls.heading(state.values)
        self.verb, self.carried = action, drift is not None
        if drift:
            self.verb, self.direction = "move", drift
        elif action in controls.moves:
            self.verb, way = controls.moves[action]
            self.direction = (
                (self.heading and turned(self.heading, way)) if type(way) is int else way
            )
        grid = state.grid
        self.cells = cells_around(state.at, self.direction, grid.width, grid.height)
        tiles = grid.padded
        here, ahead, beyond, further, behind, left, right = self.cells
        self.here, self.ahead, self.beyond = tiles[here], tiles[ahead], tiles[beyond]
        self.further, self.behind = tiles[further], tiles[behind]
        self.left, self.right = tiles[left], tiles[right]
        self.to, self.held = state.at, False
        self.effects: dict[tuple[Any, ...], Any] = {}
        self.rules: list[str] = []

    def set(self, rule: str, target: tuple[Any, ...], value: Any) -> None:
        self.rules.append(rule)
        if target == ("held",):
            self.to, self.held = self.state.at, True
        elif target != ("place",):
            self.effects.setdefault(target, value)
        elif value >= 0 and not self.held:
            self.to = value

    @property
    def moves(self) -> bool:
        return self.to != self.state.at

    @property
    def entered(self) -> Tile:
        """The tile that the avatar ends the step on, as it was before the step."""
        return self.state.grid.tiles[self.to]

    @property
    def neighbours(self) -> tuple[int, ...]:
        """The four cells next to the avatar, clockwise from the one above."""
        grid = self.state.grid
        around = cells_around(self.state.at, (-1, 0), grid.width, grid.height)
        return around[1], around[6], around[4], around[5]

    def beside(self, tile: Tile) -> bool:
        return any(self.state.grid.padded[cell] == tile for cell in self.neighbours)

    def cell(self, name: str) -> int:
        return self.cells[CELL_NUMBERS[name]]

    def shift(self, cell: int, offset: Direction | None) -> int:
        if cell < 0 or offset is None:
            return -1
        grid = self.state.grid
        return shifted(cell, offset, grid.width, grid.height)

    def other(self, tile: Tile, cell: int) -> int:
        """The only cell with this tile, apart from `cell`."""
        grid = self.state.grid
        if grid.counts.get(tile, 0) - (grid.padded[cell] == tile) != 1:
            return -1
        first = grid.tiles.index(tile)
        return grid.tiles.index(tile, first + 1) if first == cell else first

    def match(self, tile: Tile, channel: int, mark: int, kind: Any) -> Tile:
        """The tile, with one channel from the first in the grid that has `kind` in another."""
        others = (other for other in self.state.grid.counts if part(other, mark) == kind)
        return with_part(tile, channel, part(next(others, tile), channel))

    def turn(self, quarters: int) -> Any:
        return self.controls.facing(self.values, self.heading and turned(self.heading, quarters))

    def plus(self, name: str, amount: int) -> Any:
        value = self.values[name]
        return value + amount if isinstance(value, int) else value

    def at_least(self, value: Any, bound: int) -> bool:
        return isinstance(value, int) and value >= bound

    def at_most(self, value: Any, bound: int) -> bool:
        return isinstance(value, int) and value <= bound
