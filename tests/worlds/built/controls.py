"""Worlds with unusual controls or observations."""

import numpy as np

from tests.worlds.built.items import Coins, Keys
from tests.worlds.built.kit import WAYS, GridWorld, add
from tests.worlds.built.terrain import Hazards


class Tank(Keys):
    """Also reverses and sidesteps, and opens the door by hand."""

    control, heading, deeds, stock = "turn", "scalar", ("reverse", "sidestep", "use"), ("key",)

    def admits(self, kind, cell, way):
        return kind in ("floor", "goal")

    def reverse(self):
        self.move(WAYS[WAYS.index(self.way) - 2])

    def sidestep(self):
        self.move(WAYS[WAYS.index(self.way) - 1])

    def use(self):
        if self.tile(self.ahead) == "key" or (self.tile(self.ahead) == "door" and self.has["key"]):
            self.has["key"] = int(self.tile(self.ahead) == "key")
            self.tiles[self.ahead] = "floor"


class UnseenFacing(Tank):
    """The hand works in the direction of the last move, which nothing shows."""

    control, heading, deeds = "absolute", None, ("use",)


class Jumper(GridWorld):
    kinds = deadly = ("chasm",)
    control, heading, deeds, rooms, sizes = "turn", "tile", ("jump",), 2, ((8, 8),)
    obstacles = 1

    def build(self):
        near, far = self.divide("chasm", "chasm")
        self.scatter("goal", region=far)
        self.populate(near)

    def jump(self):
        cell = add(self.at, self.way, 2)
        if self.tile(self.ahead) != "wall" and self.tile(cell) != "wall":
            self.at = cell
            self.arrive(self.tiles[cell])


class Flattened(Hazards):
    control, heading, style, sizes = "absolute", None, "flat", ((5, 8),)


class Roguelike(Keys):
    """Text, in which the avatar looks different once it has the key."""

    style = "text"

    def look(self):
        return "avatar0" if self.count("key") else "avatar1"


class Surveyed(Coins):
    avatar, stock = "both", ("score", "moves")

    def arrive(self, kind):
        self.has["score"] += 10 * (kind == "coin")
        self.has["moves"] += 1
        super().arrive(kind)


class Beacon(GridWorld):
    """The goal, like the avatar, is given only by coordinates."""

    def observe(self):
        walls = [
            [self.tiles[y, x] == "wall" for x in range(self.width)] for y in range(self.height)
        ]
        goal = next(cell for cell, kind in self.tiles.items() if kind == "goal")
        return {
            "walls": np.array(walls, int),
            "me": np.array(self.at[::-1]),
            "goal": np.array(goal[::-1]),
        }


class Plain(Beacon):
    border, obstacles, sizes = False, 0, ((5, 7),)

    def observe(self):
        return {name: part for name, part in super().observe().items() if name != "walls"}
