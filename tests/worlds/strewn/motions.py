"""Worlds in which things slide, fall, span several cells, or move several at a time."""

from tests.worlds.built.kit import WAYS, add
from tests.worlds.strewn.kit import STEPS, StrewnWorld

UP, DOWN = (-1, 0), (1, 0)


class Layered(StrewnWorld, abstract=True):
    """Things other than the avatar stand on the tiles too. `held` lists them: (cell, kind, way)."""

    movers = ""

    def lay_out(self, chance):
        super().lay_out(chance)
        cells = [cell for cell, tile in self.tiles.items() if tile in self.movers]
        self.held = [(cell, self.tiles[cell], chance.choice(WAYS)) for cell in cells]
        self.tiles |= dict.fromkeys(cells, ".")

    def cells(self, kinds=None):
        return [cell for cell, kind, _ in self.held if kind in (kinds or kind)]

    def is_open(self, cell):
        return self.tiles.get(cell, "#") != "#" and cell not in self.cells()

    def place(self, number, cell, way=None):
        _, kind, old = self.held[number]
        self.held[number] = cell, kind, way or old

    def observe(self):
        tiles = self.tiles
        self.tiles = tiles | {cell: kind for cell, kind, _ in self.held}
        try:
            return super().observe()
        finally:
            self.tiles = tiles


class Tilt(Layered):
    """Every marble rolls as far as it can, or down the hole. All must go down it."""

    things, movers, least_path = "ooH####", "o", 3

    def move(self, way):
        for marble in sorted(self.held, key=lambda m: -m[0][0] * way[0] - m[0][1] * way[1]):
            self.held.remove(marble)
            cell = marble[0]
            while self.tiles[cell] != "H" and self.is_open(add(cell, way)):
                cell = add(cell, way)
            self.held += [(cell, "o", UP)] * (self.tiles[cell] != "H")
        self.held.sort()

    def ending(self):
        return not self.held

    def look(self):
        return next((kind for cell, kind, _ in self.held if cell == self.at), self.tiles[self.at])


class Giant(Layered):
    """The avatar is two cells by two, and wins by covering the goal with any of them."""

    things, size = "G!######", 10

    def lay_out(self, chance):
        super().lay_out(chance)
        self.held = [(add(self.at, (y, x)), "@", UP) for y in (0, 1) for x in (0, 1)]
        if any(self.tiles.get(cell) != "." for cell in self.cells()):
            self.lay_out(chance)

    def move(self, way):
        if all(self.tiles.get(add(cell, way), "#") != "#" for cell in self.cells()):
            self.at = add(self.at, way)
            self.held = [(add(cell, way), *rest) for cell, *rest in self.held]

    def ending(self):
        covered = {self.tiles[cell] for cell in self.cells()}
        return -1 if "!" in covered else "G" in covered


class Removals(Layered):
    """A sofa of two or three cells is pushed as one, until it covers all its marks."""

    things, extra, size = "##", "st", 8
    shapes = (((0, 0), (0, 1)), ((0, 0), (1, 0)), ((0, 0), (1, 0), (1, 1)))

    def lay_out(self, chance):
        super().lay_out(chance)
        shape, corners = chance.choice(self.shapes), chance.sample(sorted(self.tiles), 2)
        sofa, marks = ([add(corner, part) for part in shape] for corner in corners)
        if self.at in sofa + marks or {*sofa} & {*marks}:
            return self.lay_out(chance)
        if any(self.tiles.get(cell) != "." for cell in sofa + marks):
            return self.lay_out(chance)
        self.held = [(cell, "s", UP) for cell in sofa]
        return self.tiles.update(dict.fromkeys(marks, "t"))

    def move(self, way):
        if add(self.at, way) in self.cells():
            if any(self.tiles.get(add(cell, way), "#") == "#" for cell in self.cells()):
                return
            self.held = [(add(cell, way), *rest) for cell, *rest in self.held]
        super().move(way)

    def ending(self):
        return all(self.tiles[cell] == "t" for cell in self.cells())


class Twins(Layered):
    """The twin moves with left and right swapped. Each must stand on its own mark at once."""

    things, movers = "TGH####", "T"

    def move(self, way):
        if self.is_open(add(self.at, way)):
            self.at = add(self.at, way)
        cell = add(self.cells()[0], (way[0], -way[1]))
        if self.is_open(cell) and cell != self.at:
            self.place(0, cell)

    def ending(self):
        return self.tile() == "G" and self.tiles[self.cells()[0]] == "H"


class TwinsInPeril(Twins):
    """The same twins, in a larger room with fire and with grass to walk on."""

    things, size, kin = "TGH#####!!" + "," * 8, 8, Twins

    def ending(self):
        return -1 if "!" in (self.tile(), self.tiles[self.cells()[0]]) else super().ending()


class Flock(Tilt):
    """Birds that look alike all take each step. Every perch needs one, and fire is fatal."""

    things, least_path = "ooHH!####", 4

    def move(self, way):
        self.held.sort(key=lambda bird: -bird[0][0] * way[0] - bird[0][1] * way[1])
        for number, cell in enumerate(self.cells()):
            if self.is_open(add(cell, way)):
                self.place(number, add(cell, way), UP)
        self.held.sort()

    def ending(self):
        under = {self.tiles[cell] for cell in self.cells()}
        return -1 if "!" in under else under == {"H"}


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


class Cliffs(StrewnWorld):
    """The avatar walks west or east, and drops off every ledge."""

    things, size, actions, least_path = "G" + "#" * 16, 9, ("west", "east"), 3

    def shortest_path(self):
        return super().shortest_path() if self.tile(DOWN) == "#" else 0

    def act(self, action):
        self.move(STEPS[action])
        for _ in range(self.size):
            self.move(DOWN)
        return self.ending()
