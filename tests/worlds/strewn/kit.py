"""A second kit for grid worlds, which shares no habits with the first.

Things are strewn at random, and a layout is kept if a search of the true rules can win it. So
there are dead ends, decoys, things side by side, and layouts in which a mechanism is not needed.
"""

import random

import gymnasium
import numpy as np
from gymnasium import spaces

from tests.worlds.built.kit import WORLDS, add

STEPS = {"north": (-1, 0), "south": (1, 0), "west": (0, -1), "east": (0, 1)}
MAX_STATES = 1500


class StrewnWorld(gymnasium.Env):
    """Tiles are characters: "." is floor, "#" wall, "G" the goal and "@" the avatar."""

    things = "G"
    extra = ""
    """Tiles that only appear in play."""
    actions = tuple(STEPS)
    size = 7
    pockets = 0
    barrier = ""
    """If set, a wall with this tile in it divides the avatar from the goal."""
    least_path = 4
    horizon = 100
    kin = None
    """A world whose tile codes and action numbers this one shares."""

    def __init_subclass__(cls, *, abstract=False):
        if abstract:
            return
        WORLDS[cls.__name__] = cls
        gymnasium.register(f"{cls.__name__}-v0", cls, max_episode_steps=cls.horizon)

    def __init__(self):
        shuffler = random.Random(type(self).__name__)
        tiles = sorted(set(f".#@{self.things}{self.extra}{self.barrier}"))
        self.codes = dict(
            zip(tiles, shuffler.sample(range(len(tiles) + 3), len(tiles)), strict=True)
        )
        self.order = shuffler.sample(self.actions, len(self.actions))
        if self.kin:
            kin = self.kin()
            self.codes = {tile: len(kin.codes) + 3 + n for n, tile in enumerate(tiles)} | kin.codes
            self.order = kin.order
        self.action_space = spaces.Discrete(len(self.order))
        self.observation_space = spaces.Box(0, 99, (self.size, self.size), np.int64)
        if self.pockets:
            pockets = spaces.Box(0, 99, (self.pockets,), np.int64)
            self.observation_space = spaces.Dict(map=self.observation_space, inventory=pockets)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        chance = random.Random(seed)
        while True:
            self.lay_out(chance)
            start = self.save()
            if self.shortest_path() >= self.least_path:
                self.restore(start)
                return self.observe(), {}

    def step(self, action):
        reward = self.act(self.order[action])
        return self.observe(), reward or -0.01, bool(reward), False, {}

    def lay_out(self, chance):
        inside = range(1, self.size - 1)
        self.tiles = {(y, x): "." for y in inside for x in inside}
        cells = chance.sample(sorted(self.tiles), len(self.tiles))
        if self.barrier:
            column = chance.randrange(3, self.size - 2)
            self.tiles |= {(y, column): "#" for y in inside}
            self.tiles[chance.choice(inside), column] = self.barrier
            self.tiles[next(cell for cell in cells if cell[1] > column)] = "G"
            cells = [cell for cell in cells if self.tiles[cell] == "."]
            cells.sort(key=next(cell for cell in cells if cell[1] < column).__ne__)
        self.at, self.way, self.held = cells[0], (0, 1), [0] * max(self.pockets, 2)
        things = self.things.replace("G", "") if self.barrier else self.things
        self.tiles |= zip(cells[1:], things, strict=False)

    def shortest_path(self):
        """Return 0 if there is none, or none that is quickly found."""
        lengths = {self.save(): 0}
        queue = list(lengths)
        for state in queue:
            for action in self.actions if len(queue) < MAX_STATES else ():
                self.restore(state)
                reward = self.act(action)
                if reward == 1:
                    return lengths[state] + 1
                if not reward and (reached := self.save()) not in lengths:
                    lengths[reached] = lengths[state] + 1
                    queue.append(reached)
        return 0

    def save(self):
        return "".join(self.tiles.values()), self.at, self.way, tuple(self.held)

    def restore(self, state):
        tiles, self.at, self.way, held = state
        self.tiles, self.held = dict(zip(self.tiles, tiles, strict=True)), list(held)

    def act(self, action):
        """Return 1 for a win, -1 for a loss, and otherwise nothing."""
        if action in STEPS:
            self.move(STEPS[action])
        return self.ending()

    def move(self, way):
        if self.tile(way) != "#":
            self.at = add(self.at, way)

    def ending(self):
        return {"G": 1, "!": -1}.get(self.tile())

    def tile(self, way=(0, 0), times=1):
        return self.tiles.get(add(self.at, way, times), "#")

    def put(self, tile, way=(0, 0), times=1):
        self.tiles[add(self.at, way, times)] = tile

    def swap(self, old, new):
        changes = dict(zip(old, new, strict=True))
        self.tiles = {cell: changes.get(tile, tile) for cell, tile in self.tiles.items()}

    def look(self):
        return "@"

    def observe(self):
        shown, span = self.tiles | {self.at: self.look()}, range(self.size)
        grid = np.array([[self.codes[shown.get((y, x), "#")] for x in span] for y in span])
        held = np.array(self.held[: self.pockets])
        return {"map": grid, "inventory": held} if self.pockets else grid
