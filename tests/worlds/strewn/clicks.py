"""Worlds with an action for each cell."""

import itertools

from tests.worlds.built.kit import WAYS, add
from tests.worlds.strewn.kit import STEPS, StrewnWorld


def cells(size):
    return tuple(itertools.product(range(1, size - 1), repeat=2))


class Clicked(StrewnWorld, abstract=True):
    """No avatar. A layout is a few clicks away from a solved one."""

    scrambles, horizon, in_order = 3, 40, True

    def __init__(self):
        super().__init__()
        self.order = self.actions if self.in_order else self.order

    def reset(self, *, seed=None, options=None):
        self.least_path = 0
        return super().reset(seed=seed)

    def shortest_path(self):
        return -bool(self.ending())

    def lay_out(self, chance):
        self.at, self.way, self.held = (0, 0), None, []
        self.tiles = dict.fromkeys(cells(self.size), ".")
        for cell in chance.sample(cells(self.size), self.scrambles):
            self.click(cell)

    def act(self, action):
        self.click(action)
        return self.ending()

    def ending(self):
        return set(self.tiles.values()) == {"."}

    def look(self):
        return "#"


class LightsOut(Clicked):
    """A click flips a lamp and the four beside it."""

    things, size, actions, scrambles = "*", 7, cells(7), 4

    def click(self, cell):
        for near in (cell, *(add(cell, way) for way in WAYS)):
            if near in self.tiles:
                self.tiles[near] = "*" if self.tiles[near] == "." else "."


class Switchboard(LightsOut):
    """The actions are numbered in no order."""

    size, actions, in_order, scrambles = 6, cells(6), False, 3


class Dials(Clicked):
    """A click turns every dial in its row and column one notch of three."""

    things, size, actions, in_order = "12", 5, cells(5), False

    def click(self, cell):
        for other, tile in self.tiles.items():
            if other[0] == cell[0] or other[1] == cell[1]:
                self.tiles[other] = "12."[".12".index(tile)]


class Remote(StrewnWorld):
    """Four actions walk, and the rest click, column by column. A click opens the door."""

    things, barrier = "G#!", "D"
    actions = (*STEPS, *(cell[::-1] for cell in itertools.product(range(7), repeat=2)))

    def __init__(self):
        super().__init__()
        self.order = [*(a for a in self.order if a in STEPS), *self.actions[4:]]

    def act(self, action):
        if self.tiles.get(action) == "D":
            self.tiles[action] = "."
        return super().act(action) if action in STEPS else None

    def move(self, way):
        if self.tile(way) != "D":
            super().move(way)
