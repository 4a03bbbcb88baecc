"""Worlds about getting somewhere."""

from tests.worlds.built.kit import WAYS, GridWorld, add


class Maze(GridWorld):
    sizes, obstacles, deeds = ((9, 9), (7, 11), (10, 6)), 8, ("idle", "hum")


class Hazards(GridWorld):
    kinds = deadly = ("fire", "water")
    control, heading, border, sizes = "turn", "tile", False, ((6, 8),)

    def build(self):
        self.scatter("fire", 4)
        self.scatter("water", 3)
        super().build()


class Timed(Hazards):
    control, heading, avatar, stock = "turn", "scalar", "xy", ("steps",)

    def tick(self):
        self.has["steps"] += 1


class Portals(GridWorld):
    kinds = walkable = ("blue", "red")
    sizes, rooms, obstacles = ((8, 9),), 2, 2

    def build(self):
        near, far = self.divide("wall")
        first, second = self.chance.sample(self.kinds, 2)
        self.scatter(first, region=near)
        self.scatter(first, region=far)
        self.scatter(second, 2, self.chance.choice([near, far]))
        self.scatter("goal", region=far)
        self.populate(near)

    def arrive(self, kind):
        super().arrive(kind)
        if kind in self.kinds:
            self.at = next(c for c, other in self.tiles.items() if other == kind and c != self.at)


class OneWay(GridWorld):
    kinds = ("gate0", "gate1", "gate2", "gate3")
    sizes, rooms, obstacles, style = ((8, 8),), 2, 1, "channels-first"

    def build(self):
        near, far = self.divide("gate0")
        gap = next(c for c, kind in self.tiles.items() if kind == "gate0")
        way = next(way for way in WAYS if add(gap, way) in far)
        self.tiles[gap] = f"gate{WAYS.index(way)}"
        self.scatter(self.chance.choice(self.kinds), region=near)
        self.scatter("goal", region=far)
        self.populate(near)

    def admits(self, kind, cell, way):
        return kind == f"gate{WAYS.index(way)}" or super().admits(kind, cell, way)


class Crumbling(GridWorld):
    """Floor gives way once it is left."""

    kinds = deadly = ("hole",)
    avatar, style, horizon = "layer", "channels-last", 60

    def leave(self):
        self.tiles[self.at] = "hole"


class Painting(GridWorld):
    kinds = walkable = ("paint",)
    sizes, obstacles = ((6, 6), (5, 7)), 2

    def build(self):
        self.populate()

    def tick(self):
        self.tiles[self.at] = "paint"
        self.outcome = None if self.count("floor") else "won"

    def leave(self):
        self.tiles[self.at] = "paint"


class Switches(GridWorld):
    """Stepping on the switch swaps open and shut gates."""

    kinds, walkable = ("switch", "gate", "open"), ("switch", "open")
    sizes, rooms, obstacles = ((8, 8),), 2, 1

    def build(self):
        near, far = self.divide("gate")
        self.scatter("switch", region=near)
        self.scatter("open")
        self.scatter("goal", region=far)
        self.populate(near)

    def arrive(self, kind):
        super().arrive(kind)
        if kind == "switch":
            self.convert(gate="open", open="gate")


class Levers(Switches):
    """The lever is pulled from in front, and flips as it opens the gates."""

    kinds, walkable, deeds = ("switch", "pulled", "gate", "open"), ("open",), ("pull", "idle")
    control, heading, style = "turn", "channel", "channels-last"

    def pull(self):
        if self.tile(self.ahead) in ("switch", "pulled"):
            self.convert(gate="open", open="gate", switch="pulled", pulled="switch")
