"""Worlds with moving parts, meters and errands."""

from tests.worlds.built.items import Coins
from tests.worlds.built.kit import WAYS, GridWorld


class Fuel(GridWorld):
    kinds, walkable, stock, sizes = ("can",), ("can",), ("fuel",), ((9, 9),)

    def build(self):
        self.has["fuel"] = 20
        self.scatter("can", 3)
        super().build()

    def arrive(self, kind):
        super().arrive(kind)
        if kind == "can":
            self.tiles[self.at] = "floor"
            self.has["fuel"] += 6

    def tick(self):
        self.has["fuel"] -= 1
        self.outcome = self.outcome or (None if self.has["fuel"] else "lost")


class Courier(GridWorld):
    """Carry each parcel to the depot, one at a time."""

    kinds, walkable, deeds = ("parcel", "depot"), ("parcel", "depot"), ("take", "drop")
    stock, avatar = ("load",), "yx"

    def build(self):
        self.scatter("parcel", 2)
        self.scatter("depot")
        self.populate()

    def take(self):
        if self.tiles[self.at] == "parcel" and not self.has["load"]:
            self.tiles[self.at], self.has["load"] = "floor", 1

    def drop(self):
        if self.has["load"] and self.tiles[self.at] in ("floor", "depot"):
            self.has["load"] = 0
            self.tiles[self.at] = "parcel" if self.tiles[self.at] == "floor" else "depot"
            self.outcome = None if self.count("parcel") else "won"


class HiddenCourier(Courier):
    avatar = "drawn"


class Checkpoints(GridWorld):
    kinds = walkable = ("first", "second", "third")
    stock, style, control, heading = ("stage",), "one-hot", "turn", "tile"

    def build(self):
        for kind in self.kinds:
            self.scatter(kind)
        self.populate()

    def arrive(self, kind):
        self.has["stage"] += kind == self.kinds[self.has["stage"]]
        self.outcome = "won" if self.has["stage"] == 3 else None


class Lamps(GridWorld):
    """Stepping on a lamp flips it. All must be lit."""

    kinds = walkable = ("dark", "lit")

    def build(self):
        self.scatter("dark", 4)
        self.scatter("lit")
        self.populate()

    def arrive(self, kind):
        self.tiles[self.at] = {"dark": "lit", "lit": "dark"}.get(kind, kind)
        self.outcome = None if self.count("dark") else "won"


class Vault(Coins):
    """The last coin opens the exit."""

    kinds = ("coin", "shut")

    def build(self):
        self.scatter("shut")
        super().build()

    def arrive(self, kind):
        GridWorld.arrive(self, kind)
        if kind == "coin":
            self.tiles[self.at] = "floor"
            if not self.count("coin"):
                self.convert(shut="goal")


class Workshop(GridWorld):
    """Two logs make a raft at the bench, and the raft bridges the water."""

    kinds, deeds, stock = ("tree", "bench", "water"), ("use", "idle"), ("logs", "raft")
    control, heading, rooms, sizes, obstacles = "turn", "tile", 2, ((9, 9),), 0
    horizon = 250

    def build(self):
        near, far = self.divide("water", "water")
        self.scatter("tree", 3, near)
        self.scatter("bench", region=near)
        self.scatter("goal", region=far)
        self.populate(near)

    def use(self):
        kind = self.tile(self.ahead)
        if kind == "tree":
            self.tiles[self.ahead] = "floor"
            self.has["logs"] += 1
        elif kind == "bench" and self.has["logs"] >= 2:
            self.has = {"logs": self.has["logs"] - 2, "raft": 1}
        elif kind == "water" and self.has["raft"]:
            self.tiles[self.ahead], self.has["raft"] = "floor", 0


class Slippery(GridWorld):
    def move(self, way):
        super().move(self.chance.choice(WAYS) if self.chance.random() < 0.15 else way)
