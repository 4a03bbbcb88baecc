"""Worlds of falls, slides and clicks, in which one detail decides how an episode ends."""

import itertools

import numpy as np
from gymnasium import spaces

from tests.worlds.built.kit import add
from tests.worlds.strewn.kit import STEPS, StrewnWorld
from tests.worlds.strewn.motions import DOWN, UP


class Catcher(StrewnWorld):
    """Two drops fall a cell a step. The bucket on the bottom row must catch both."""

    things, extra, size, actions, least_path = "", "o", 8, ("west", "east", "wait"), 1

    def lay_out(self, chance):
        super().lay_out(chance)
        self.at = 6, chance.randrange(1, 7)
        self.tiles |= {(row, chance.randrange(1, 7)): "o" for row in (1, chance.choice((3, 4)))}

    def act(self, action):
        super().act(action)
        drops = [add(cell, DOWN) for cell, tile in self.tiles.items() if tile == "o"]
        drops = [cell for cell in drops if cell != self.at]
        self.tiles = dict.fromkeys(self.tiles, ".") | dict.fromkeys(drops, "o")
        return -1 if any(row == 6 for row, _ in drops) else not drops


class Cliffs(StrewnWorld):
    """A drop of three cells or more is fatal."""

    things, size, actions, least_path = "G" + "#" * 16, 9, ("west", "east"), 3

    def shortest_path(self):
        return super().shortest_path() if self.tile(DOWN) == "#" else 0

    def act(self, action):
        self.move(STEPS[action])
        top = self.at[0]
        for _ in range(self.size):
            self.move(DOWN)
        return -1 if self.at[0] - top >= 3 else self.ending()


class Ceilings(StrewnWorld):
    """One action turns gravity over, and a value shows which way it pulls."""

    things, size, pockets, actions = "G" + "#" * 8, 8, 1, ("west", "east", "flip")

    def shortest_path(self):
        return super().shortest_path() if self.tile(DOWN) == "#" else 0

    def act(self, action):
        self.held[0] ^= action == "flip"
        self.move(STEPS.get(action, (0, 0)))
        for _ in range(self.size):
            self.move(UP if self.held[0] else DOWN)
        return self.ending()


class Errand(StrewnWorld):
    """The avatar slides. It passes over the goal until it has the coin, and then stops there."""

    things, size = "G*######", 8

    def act(self, action):
        while self.tile(STEPS[action]) != "#":
            self.move(STEPS[action])
            if self.tile() == "*":
                self.put(".")
            if self.tile() == "G" and "*" not in self.tiles.values():
                return 1
        return None


class Rationed(StrewnWorld):
    """The avatar slides, and has five moves to come to rest on the goal."""

    things, size, pockets, least_path = "G#######", 8, 1, 3

    def lay_out(self, chance):
        super().lay_out(chance)
        self.held[0] = 5

    def act(self, action):
        self.held[0] -= self.tile(STEPS[action]) != "#"
        for _ in range(self.size):
            self.move(STEPS[action])
        return self.ending() or -(not self.held[0])


class Pigeonholes(StrewnWorld):
    """A click picks a letter, and a click on its own hole posts it. The actions are in no order."""

    things, extra, size = "abAB", "12", 6
    actions = tuple(itertools.product(range(1, 5), repeat=2))

    def __init__(self):
        super().__init__()
        self.observation_space = spaces.Box(0, 99, (4, 4), np.int64)

    def act(self, action):
        tile = self.tiles[action]
        if tile in "ab12":
            self.swap("12", "ab")
            self.tiles[action] = {"a": "1", "b": "2"}.get(tile, self.tiles[action])
        elif tile in "AB":
            self.swap("12"["AB".index(tile)], ".")
        return set("ab12").isdisjoint(self.tiles.values())

    def look(self):
        return self.tiles[self.at]

    def observe(self):
        return super().observe()[1:-1, 1:-1]
