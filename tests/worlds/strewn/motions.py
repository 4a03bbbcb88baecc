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


class Quarry(StrewnWorld):
    """Digging leaves space, and rocks fall into it a cell at a time. The exit wants the gem."""

    things, size, actions = "G*OOOO" + ":" * 15, 7, (*STEPS, "wait")

    def act(self, action):
        way = STEPS.get(action, (0, 0))
        if self.tile(way) == "O" and not way[0] and self.tile(way, 2) == ".":
            self.put("O", way, 2)
            self.put(".", way)
        if self.tile(way) in ".:*" or (self.tile(way) == "G" and "*" not in self.tiles.values()):
            self.at = add(self.at, way)
            if self.tile() == "G":
                return 1
            self.put(".")
        for cell in sorted(self.tiles, reverse=True):
            below = add(cell, DOWN)
            if self.tiles[cell] == "O" and self.tiles.get(below) == "." and below != self.at:
                self.tiles[cell], self.tiles[below] = ".", "O"
        return None


class Platforms(StrewnWorld):
    """A jump from solid footing rises two cells. Otherwise the avatar sinks a cell each step."""

    things, size, actions = "G!" + "#" * 10, 9, ("west", "east", "jump", "wait")

    def act(self, action):
        if action == "jump" and self.tile(DOWN) == "#" and self.tile(UP) != "#":
            self.move(UP)
            return self.ending() or self.move(UP) or self.ending()
        return super().act(action) or self.move(DOWN) or self.ending()


class Loft(Layered):
    """The avatar climbs single steps, and it and the crates drop off ledges."""

    things, movers, size, actions = "Gcc" + "#" * 9, "c", 8, ("west", "east", "wait")

    def lay_out(self, chance):
        super().lay_out(chance)
        self.act("wait")

    def act(self, action):
        way = STEPS.get(action, (0, 0))
        ahead = add(self.at, way)
        if ahead in self.cells() and self.is_open(add(ahead, way)):
            self.place(self.cells().index(ahead), add(ahead, way))
        if self.is_open(ahead):
            self.at = ahead
        elif self.is_open(add(self.at, UP)) and self.is_open(add(ahead, UP)):
            self.at = add(ahead, UP)
        for _ in range(self.size):
            if self.is_open(add(self.at, DOWN)):
                self.at = add(self.at, DOWN)
            for number, cell in enumerate(self.cells()):
                if self.is_open(add(cell, DOWN)) and add(cell, DOWN) != self.at:
                    self.place(number, add(cell, DOWN))
        return self.ending()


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


class Reflections(Flock):
    """Two birds that look alike, either side of a wall, mirror each other. Perches hold them."""

    things, extra, size = "####", "oH", 9

    def lay_out(self, chance):
        super().lay_out(chance)
        self.tiles |= {(y, 4): "#" for y in range(1, 8)}
        for side in (range(1, 4), range(5, 8)):
            free = [cell for cell, tile in self.tiles.items() if tile == "." and cell[1] in side]
            bird, perch = chance.sample(free, 2)
            self.held.append((bird, "o", UP))
            self.tiles[perch] = "H"

    def move(self, way):
        for number, cell in enumerate(self.cells()):
            to = add(cell, (way[0], -way[1] if number else way[1]))
            if self.is_open(to) and self.tiles[cell] != "H":
                self.place(number, to)


class Tandem(Twins):
    """One action hands control to the other of two avatars, and nothing shows who has it."""

    actions = (*STEPS, "swap")

    def act(self, action):
        if action == "swap":
            self.way = self.way[::-1]
        elif self.way == (0, 1):
            cell = add(self.at, STEPS[action])
            self.at = cell if self.is_open(cell) else self.at
        elif self.is_open(cell := add(self.cells()[0], STEPS[action])) and cell != self.at:
            self.place(0, cell)
        return self.ending()


class Watchmen(Layered):
    """Guards walk to and fro, and look the same whichever way they go."""

    things, movers, size, actions, least_path = "Gggg#####", "g", 9, (*STEPS, "wait"), 7

    def act(self, action):
        if reward := super().act(action):
            return reward
        for number, (cell, _, way) in enumerate(self.held):
            for heading in self.headings(cell, way):
                if self.is_open(to := add(cell, heading)) and self.tiles[to] == ".":
                    self.place(number, to, heading)
                    break
        return self.ending()

    def headings(self, cell, way):
        return way, (-way[0], -way[1])

    def ending(self):
        return -1 if self.at in self.cells() else super().ending()

    def look(self):
        return "g" if self.at in self.cells() else "@"


class Hound(Watchmen):
    """The hound closes in along the row if it can, and otherwise along the column."""

    things = "Gg" + "#" * 9

    def headings(self, cell, way):
        down, right = ((a > b) - (a < b) for a, b in zip(self.at, cell, strict=True))
        return (0, right), (down, 0)
