"""Worlds that join bodies or several movers to turning, coordinates, keys or selection."""

import numpy as np
from gymnasium import spaces

from tests.worlds.built.kit import WAYS, add
from tests.worlds.strewn.clicks import Clicked, cells
from tests.worlds.strewn.kit import STEPS, StrewnWorld
from tests.worlds.strewn.motions import UP, Layered, Removals, Twins


class Tugboat(Removals):
    """The sofa is pushed by an avatar that turns and goes forward, and shows its heading."""

    extra, size, actions = "stnew", 7, ("left", "right", "forward")

    def act(self, action):
        if action == "forward":
            self.move(self.way)
        else:
            self.way = WAYS[(WAYS.index(self.way) + (1 if action == "right" else 3)) % 4]
        return self.ending()

    def look(self):
        return "ne@w"[WAYS.index(self.way)]


class Radar(Twins):
    """The twins are not drawn. The observation gives each one's column and row."""

    def __init__(self):
        super().__init__()
        places = spaces.Box(0, self.size, (2, 2), np.int64)
        self.observation_space = spaces.Dict(map=self.observation_space, twins=places)

    def observe(self):
        twins, grid = [self.at, *self.cells()], super().observe()
        for cell in twins:
            grid[cell] = self.codes[self.tiles[cell]]
        return {"map": grid, "twins": np.array(twins)[:, ::-1]}


class Gaol(Layered):
    """A ghost moves the opposite way, and kills. The door takes a key, and the keys are counted."""

    things, movers, barrier, size = "Gkkg#", "g", "D", 8

    def __init__(self):
        super().__init__()
        self.observation_space = spaces.Dict(map=self.observation_space, keys=spaces.Discrete(3))

    def keys(self):
        left = list(self.tiles.values())
        return 1 - left.count("k") + left.count("D")

    def move(self, way):
        if self.tile(way) != "D" or self.keys():
            super().move(way)
        if self.tile() in "kD":
            self.put(".")
        if self.tiles.get(cell := add(self.cells()[0], way, -1)) == ".":
            self.place(0, cell)

    def ending(self):
        return -1 if self.at in self.cells() else super().ending()

    def observe(self):
        return {"map": super().observe(), "keys": self.keys()}


class Serpent(Layered):
    """A tail of two cells follows the head, and blocks it."""

    things, extra = "G####", "s"

    def lay_out(self, chance):
        super().lay_out(chance)
        self.held = [(add(self.at, (0, -n)), "s", UP) for n in (1, 2)]
        if any(self.tiles.get(cell) != "." for cell in self.cells()):
            self.lay_out(chance)

    def move(self, way):
        if self.is_open(add(self.at, way)):
            self.held = [(self.at, "s", UP), self.held[0]]
            self.at = add(self.at, way)


class CarPark(Layered):
    """Each of three long cars has two actions, along its length. The first must reach the exit."""

    things, extra = "", "Gabc"
    actions = tuple((car, sign) for car in "abc" for sign in (-1, 1))

    def lay_out(self, chance):
        super().lay_out(chance)
        self.at, row = (0, 0), chance.randrange(2, 5)
        self.tiles[row, 5] = "G"
        self.held = [((row, column), "a", (0, 1)) for column in (1, 2)]
        for car, column in zip("bc", chance.sample((3, 4), 2), strict=True):
            top = chance.randrange(1, 5)
            self.held += [((top + n, column), car, (1, 0)) for n in (0, 1)]

    def act(self, action):
        car, sign = action
        moved = [(add(cell, way, sign * (kind == car)), kind, way) for cell, kind, way in self.held]
        if len({cell for cell, _, _ in moved} & self.tiles.keys()) == len(moved):
            self.held = moved
        return any(self.tiles[cell] == "G" for cell in self.cells("a"))

    def look(self):
        return "#"


class Highway(Layered):
    """Cars that look alike go right in one lane and left in the other, round and round."""

    things, extra, size, actions = "", "Gc", 8, (*STEPS, "wait")

    def lay_out(self, chance):
        super().lay_out(chance)
        self.at = 6, chance.randrange(1, 7)
        self.tiles[1, chance.randrange(1, 7)] = "G"
        lanes = {2: (0, 1), 3: (0, -1), 5: (0, 1)}
        self.held = [
            ((row, x), "c", way)
            for row, way in lanes.items()
            for x in chance.sample(range(1, 7), 2)
        ]

    def act(self, action):
        super().act(action)
        self.held = [((y, 1 + (x + way[1] - 1) % 6), car, way) for (y, x), car, way in self.held]
        return -1 if self.at in self.cells() else self.ending()


class Doubling(Layered):
    """Every tile slides, and two alike merge into the next kind. Four must become one."""

    things, movers, extra, size, least_path, horizon = "1111", "1", "23", 6, 3, 8

    def lay_out(self, chance):
        super().lay_out(chance)
        self.at = 0, 0

    def move(self, way):
        settled, merged = {}, set()
        for cell, kind, _ in sorted(self.held, key=lambda t: -t[0][0] * way[0] - t[0][1] * way[1]):
            to = cell
            while (ahead := add(to, way)) in self.tiles and ahead not in settled:
                to = ahead
            if settled.get(ahead) == kind and ahead not in merged:
                settled[ahead] = str(int(kind) + 1)
                merged.add(ahead)
            else:
                settled[to] = kind
        self.held = sorted((cell, kind, UP) for cell, kind in settled.items())

    def ending(self):
        return len(self.held) == 1

    def look(self):
        return "#"


class Draughts(Clicked):
    """A click lights a token, and the next puts it down on any free cell. Each pad needs one."""

    things, size, actions, horizon = "pot", 6, cells(6), 12

    def lay_out(self, chance):
        self.at, self.way, self.held = (0, 0), None, []
        self.tiles = dict.fromkeys(cells(self.size), ".")
        self.tiles |= zip(chance.sample(cells(self.size), 4), "ppoo", strict=True)
        self.pads = {cell for cell, tile in self.tiles.items() if tile == "p"}

    def click(self, cell):
        lit = next((other for other, tile in self.tiles.items() if tile == "t"), None)
        if self.tiles[cell] in "ot":
            self.tiles |= {lit or cell: "o"} | {cell: "t"}
        elif lit:
            self.tiles |= {lit: "p" if lit in self.pads else ".", cell: "o"}

    def ending(self):
        return "p" not in self.tiles.values()


class LuckyDip(Clicked):
    """A click opens a box. One holds a gem, which must then be clicked. Clicks are scarce."""

    things, size, actions, horizon = "b*", 7, cells(7), 10

    def lay_out(self, chance):
        boxes = chance.sample(cells(self.size), 5)
        self.at, self.way, self.held = (0, 0), boxes[0], []
        self.tiles = dict.fromkeys(cells(self.size), ".") | dict.fromkeys(boxes, "b")

    def act(self, action):
        if self.tiles[action] == "b":
            self.tiles[action] = "*" if action == self.way else "."
            return None
        return self.tiles[action] == "*"


class Mounds(StrewnWorld):
    """Digging flattens the mound that the avatar hides. One of them held the key to the exit."""

    things, pockets, actions, horizon = "Gmmm##", 1, (*STEPS, "dig"), 40

    def lay_out(self, chance):
        super().lay_out(chance)
        self.way = chance.choice([cell for cell, tile in self.tiles.items() if tile == "m"])

    def act(self, action):
        if action == "dig" and self.tile() == "m":
            self.put(".")
            self.held[0] += self.at == self.way
        return super().act(action)

    def ending(self):
        return self.tile() == "G" and self.held[0] > 0


class Paddle(Layered):
    """A ball drops a cell each step. The avatar keeps to the bottom row, and must be under it."""

    things, extra, size, actions = "", "o", 8, ("west", "east", "wait")

    def lay_out(self, chance):
        super().lay_out(chance)
        self.at, self.held = (6, chance.randrange(1, 7)), [((1, chance.randrange(1, 7)), "o", UP)]

    def act(self, action):
        super().act(action)
        self.place(0, ball := add(self.cells()[0], (1, 0)))
        return None if ball[0] < 6 else 1 if ball == self.at else -1
