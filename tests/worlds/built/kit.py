"""A kit for grid worlds. A world states its rules; the kit shuffles and presents them.

Tile codes and action numbers are drawn from the world's name, so they mean nothing.
"""

import random

import gymnasium
import numpy as np
from gymnasium import spaces

WAYS = [(-1, 0), (0, 1), (1, 0), (0, -1)]
WORLDS = {}


def add(cell, way, times=1):
    return cell[0] + way[0] * times, cell[1] + way[1] * times


class GridWorld(gymnasium.Env):
    kinds = ()
    """Of tile, besides floor, wall and goal."""
    walkable = ()
    deadly = ()
    deeds = ()
    """Actions besides moving. Each is a method, or does nothing."""
    stock = ()
    """Names of numbers that the observation shows."""
    control = "absolute"
    """Or "turn" for turn-and-go, or "facing" for absolute moves that set the heading."""
    heading = None
    """Where the heading shows: "tile", "channel" or "scalar"."""
    style = "plain"
    """Or "channels-last", "channels-first", "one-hot", "layers" or "text"."""
    avatar = "drawn"
    """Or "layer", "yx", "xy", or "both" for drawn and with coordinates."""
    sizes = ((7, 7),)
    border = True
    obstacles = 3
    horizon = 150
    stock_vector = False

    def __init_subclass__(cls):
        WORLDS[cls.__name__] = cls
        gymnasium.register(f"{cls.__name__}-v0", cls, max_episode_steps=cls.horizon)

    def __init__(self):
        shuffler = random.Random(type(self).__name__)
        names = ["floor", "wall", "goal", *self.kinds, *(f"avatar{n}" for n in range(4))]
        dense = self.style == "one-hot"
        numbers = shuffler.sample(range(len(names) if dense else 60), len(names))
        self.codes = dict(zip(names, numbers, strict=True))
        moves = ["left", "right", "forward"] if self.control == "turn" else WAYS
        self.actions = [*moves, *self.deeds]
        shuffler.shuffle(self.actions)
        self.action_space = spaces.Discrete(len(self.actions))
        self.observation_space = _space_of(self.reset(seed=0)[0])

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.chance = random.Random(seed)
        while True:
            self.height, self.width = self.chance.choice(self.sizes)
            self.tiles = {
                (y, x): "floor"
                if (0 < y < self.height - 1 and 0 < x < self.width - 1) or not self.border
                else "wall"
                for y in range(self.height)
                for x in range(self.width)
            }
            self.has = dict.fromkeys(self.stock, 0)
            self.at, self.way, self.outcome = None, self.chance.choice(WAYS), None
            if self.build() is not False and self.is_connected():
                return self.observe(), {}

    def step(self, action):
        action = self.actions[action]
        if action in ("left", "right"):
            self.way = WAYS[(WAYS.index(self.way) + (1 if action == "right" else -1)) % 4]
        elif action == "forward" or action in WAYS:
            self.way = self.way if action == "forward" else action
            self.move(self.way)
        elif hasattr(self, action):
            getattr(self, action)()
        self.tick()
        return self.observe(), float(self.outcome == "won"), self.outcome is not None, False, {}

    # Layouts

    def build(self):
        """Lay the world out. Returning False asks for another try."""
        self.scatter("goal")
        self.populate()

    def populate(self, region=None):
        self.at = self.free(region)
        self.scatter("wall", self.obstacles)

    def free(self, region=None):
        cells = [c for c in region or self.tiles if self.tiles[c] == "floor" and c != self.at]
        return self.chance.choice(cells)

    def scatter(self, kind, count=1, region=None):
        for _ in range(count):
            self.tiles[self.free(region)] = kind

    def divide(self, gap, barrier="wall"):
        """Split the world with a barrier that has one gap. Return the two sides."""
        axis = self.chance.randrange(2)
        line = self.chance.randrange(2 + self.border, (self.height, self.width)[axis] - 2)
        cells = [c for c, kind in self.tiles.items() if c[axis] == line and kind == "floor"]
        self.tiles |= dict.fromkeys(cells, barrier)
        self.tiles[self.chance.choice(cells)] = gap
        sides = [
            [c for c in self.tiles if c[axis] < line],
            [c for c in self.tiles if c[axis] > line],
        ]
        self.chance.shuffle(sides)
        return sides

    def is_connected(self):
        """Is each room in one piece, whatever stands in it, and is each thing next to a room?"""
        open_cells = {c for c, kind in self.tiles.items() if kind == "floor"}
        things = {
            c for c, kind in self.tiles.items() if kind not in ("floor", "wall", *self.deadly)
        }
        rooms = []
        while open_cells:
            room = [open_cells.pop()]
            for cell in room:
                near = {add(cell, way) for way in WAYS} & open_cells
                open_cells -= near
                room += near
            rooms.append(room)
        touched = {add(cell, way) for room in rooms for cell in room for way in WAYS}
        return len(rooms) == self.rooms and things <= touched and self.gaps_are_clear()

    rooms = 1

    def gaps_are_clear(self):
        return all(
            any(self.tile(add(c, way)) == self.tile(add(c, way, -1)) == "floor" for way in WAYS)
            for c, kind in self.tiles.items()
            if kind.startswith(("door", "gate"))
        )

    # Rules

    def tile(self, cell):
        return self.tiles.get(cell, "wall")

    def count(self, kind):
        return list(self.tiles.values()).count(kind)

    def convert(self, **changes):
        self.tiles = {cell: changes.get(kind, kind) for cell, kind in self.tiles.items()}

    @property
    def ahead(self):
        return add(self.at, self.way)

    def move(self, way):
        cell = add(self.at, way)
        if self.admits(self.tile(cell), cell, way):
            self.leave()
            self.at = cell
            self.arrive(self.tiles[cell])

    def admits(self, kind, cell, way):
        return kind in ("floor", "goal", *self.walkable, *self.deadly)

    def leave(self):
        pass

    def arrive(self, kind):
        self.outcome = "won" if kind == "goal" else "lost" if kind in self.deadly else None

    def tick(self):
        pass

    # Observations

    def look(self):
        return f"avatar{WAYS.index(self.way) if self.heading == 'tile' else 0}"

    def channels(self, kind):
        return [self.codes[kind], self.codes[kind] % 3, 0]

    def observe(self):
        kinds = dict(self.tiles)
        if self.avatar in ("drawn", "both"):
            kinds[self.at] = self.look()
        rows = [[kinds[y, x] for x in range(self.width)] for y in range(self.height)]
        parts = {"board": self.draw(rows)}
        if self.avatar in ("yx", "xy", "both"):
            parts["position"] = np.array(self.at[:: -1 if self.avatar == "xy" else 1])
        if self.heading == "scalar":
            parts["direction"] = (2, 0, 3, 1)[WAYS.index(self.way)]
        parts |= {"stock": np.array(list(self.has.values()))} if self.stock_vector else self.has
        return parts if len(parts) > 1 else parts["board"]

    def draw(self, rows):
        codes = np.array([[self.codes[kind] for kind in row] for row in rows])
        if self.style == "text":
            return "\n".join("".join(chr(48 + code) for code in row) for row in codes)
        if self.style == "plain":
            return codes
        if self.style == "one-hot":
            board = np.eye(len(self.codes), dtype=int)[codes]
            if self.avatar == "layer":
                board[self.at][self.codes[self.look()]] = 1
            return board.transpose(2, 0, 1)
        board = np.array([[self.channels(kind) for kind in row] for row in rows])
        if self.heading == "channel" or self.avatar == "layer":
            board[self.at][2] = (self.heading == "channel") * WAYS.index(self.way) + (
                self.avatar == "layer"
            )
        if self.style == "layers":
            return dict(zip("abc", board.transpose(2, 0, 1), strict=True))
        return board if self.style == "channels-last" else board.transpose(2, 0, 1)


def _space_of(observation):
    if isinstance(observation, dict):
        return spaces.Dict({name: _space_of(part) for name, part in observation.items()})
    if isinstance(observation, str):
        return spaces.Text(400, charset=frozenset(map(chr, range(10, 127))))
    return spaces.Box(0, 999, np.shape(observation), dtype=np.int64)
