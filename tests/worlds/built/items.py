"""Worlds about picking things up."""

from tests.worlds.built.kit import WAYS, GridWorld, add


class Coins(GridWorld):
    """The last coin wins."""

    kinds = walkable = ("coin",)
    sizes = ((8, 8), (7, 9))

    def build(self):
        self.scatter("coin", self.chance.randint(3, 6))
        self.populate()

    def arrive(self, kind):
        if kind == "coin":
            self.tiles[self.at] = "floor"
            self.outcome = None if self.count("coin") else "won"


class CoinsThenExit(GridWorld):
    kinds, walkable, deadly = ("coin", "spike"), ("coin",), ("spike",)
    style, avatar, sizes = "one-hot", "layer", ((8, 8),)

    def build(self):
        self.scatter("coin", self.chance.randint(2, 4))
        self.scatter("spike", 2)
        super().build()

    def arrive(self, kind):
        if kind == "coin":
            self.tiles[self.at] = "floor"
        elif kind != "goal" or not self.count("coin"):
            super().arrive(kind)


class Toll(GridWorld):
    """The door opens to three gems, of the five that there are."""

    kinds, walkable, stock = ("gem", "door"), ("gem",), ("gems",)
    sizes, rooms, obstacles, avatar = ((9, 9),), 2, 1, "yx"

    def build(self):
        near, far = self.divide("door")
        self.scatter("gem", 5, near)
        self.scatter("goal", region=far)
        self.populate(near)

    def admits(self, kind, cell, way):
        return self.has["gems"] >= 3 if kind == "door" else super().admits(kind, cell, way)

    def arrive(self, kind):
        super().arrive(kind)
        if kind == "gem":
            self.tiles[self.at] = "floor"
            self.has["gems"] += 1


class Keys(GridWorld):
    """Walking takes the key and opens the door. Nothing shows that the key is held."""

    kinds, walkable = ("key", "door"), ("key",)
    sizes, rooms, obstacles = ((8, 8), (7, 10)), 2, 2

    def build(self):
        near, far = self.divide("door")
        self.scatter("key", region=near)
        self.scatter("goal", region=far)
        self.populate(near)

    def admits(self, kind, cell, way):
        return not self.count("key") if kind == "door" else super().admits(kind, cell, way)

    def arrive(self, kind):
        super().arrive(kind)
        if kind in self.kinds:
            self.tiles[self.at] = "floor"


class ColouredKeys(GridWorld):
    """Each key opens the door of its colour, and is used up."""

    colours = ("red", "green", "blue")
    kinds = tuple(f"{thing}-{c}" for c in colours for thing in ("key", "door"))
    stock, stock_vector, deeds = colours, True, ("use", "idle")
    control, heading, sizes, rooms, obstacles = "facing", "tile", ((9, 9),), 2, 0

    def build(self):
        colour, decoy = self.chance.sample(self.colours, 2)
        near, far = self.divide(f"door-{colour}")
        self.scatter(f"key-{colour}", region=near)
        self.scatter(f"key-{decoy}", region=near)
        self.scatter("goal", region=far)
        self.populate(near)

    def use(self):
        thing, _, colour = self.tile(self.ahead).partition("-")
        if thing == "key" or (thing == "door" and self.has[colour]):
            self.has[colour] += 1 if thing == "key" else -1
            self.tiles[self.ahead] = "floor"


class Underfoot(Keys):
    """The key is taken by standing on it, and the door opened from any side."""

    stock, deeds = ("key",), ("grab", "unlock")

    def admits(self, kind, cell, way):
        return kind in ("floor", "goal", "key")

    def arrive(self, kind):
        GridWorld.arrive(self, kind)

    def grab(self):
        if self.tiles[self.at] == "key":
            self.tiles[self.at], self.has["key"] = "floor", 1

    def unlock(self):
        for cell in (add(self.at, way) for way in WAYS):
            if self.tile(cell) == "door" and self.has["key"]:
                self.tiles[cell] = "floor"


class Boots(GridWorld):
    """The river drowns an avatar with no boots."""

    kinds, walkable, deadly, stock = ("boots", "river"), ("boots",), ("river",), ("boots",)
    control, heading, style = "turn", "channel", "layers"
    sizes, rooms, obstacles = ((8, 8),), 2, 0

    def build(self):
        near, far = self.divide("river", "river")
        self.scatter("boots", region=near)
        self.scatter("goal", region=far)
        self.populate(near)

    def arrive(self, kind):
        if kind == "boots":
            self.tiles[self.at], self.has["boots"] = "floor", 1
        elif kind != "river" or not self.has["boots"]:
            super().arrive(kind)
