"""Worlds with moving parts, meters and errands."""

from tests.worlds.built.boxes import Pits
from tests.worlds.built.items import Coins
from tests.worlds.built.kit import WAYS, GridWorld, add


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


class Thorns(GridWorld):
    """Thorns cost a life, and a trap sends the avatar back to its start."""

    kinds = walkable = ("thorn", "trap")
    stock, rooms, sizes, obstacles = ("lives",), 2, ((8, 8),), 0

    def build(self):
        near, far = self.divide("thorn", "thorn")
        self.scatter("trap", 2)
        self.scatter("thorn", 3)
        self.scatter("goal", region=far)
        self.populate(near)
        self.home, self.has["lives"] = self.at, 3

    def arrive(self, kind):
        super().arrive(kind)
        self.at = self.home if kind == "trap" else self.at
        self.has["lives"] -= kind == "thorn"
        self.outcome = self.outcome if self.has["lives"] else "lost"


class Plate(Pits):
    """The gate is gone for as long as the box is on the plate."""

    kinds, walkable, deadly = ("box", "plate", "pressed", "gate"), ("plate",), ()

    def build(self):
        near, far = self.divide("gate")
        self.gate = next(cell for cell, kind in self.tiles.items() if kind == "gate")
        inner = [c for c in near if all(self.tile(add(c, w)) == "floor" for w in WAYS)]
        if len(inner) < 2:
            return False
        self.scatter("box", region=inner)
        self.scatter("plate", region=inner)
        self.scatter("goal", region=far)
        return self.populate(near)

    def admits(self, kind, cell, way):
        beyond = add(cell, way)
        if kind in ("box", "pressed") and self.tile(beyond) in ("floor", "plate"):
            self.tiles[beyond] = "box" if self.tiles[beyond] == "floor" else "pressed"
            self.tiles[cell] = "floor" if kind == "box" else "plate"
            if self.tiles[self.gate] != "box":
                self.tiles[self.gate] = "floor" if self.count("pressed") else "gate"
        return GridWorld.admits(self, self.tile(cell), cell, way)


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


class Belts(GridWorld):
    kinds = walkable = ("belt0", "belt1", "belt2", "belt3")
    sizes = ((8, 8),)

    def build(self):
        for kind in self.kinds:
            self.scatter(kind)
        super().build()

    def arrive(self, kind):
        if kind in self.kinds and self.tile(to := add(self.at, WAYS[int(kind[-1])])) != "wall":
            self.at = to
        super().arrive(self.tiles[self.at])


class Patrolled(GridWorld):
    """A guard wanders at random, which no rule can predict."""

    kinds = deadly = ("guard",)

    def build(self):
        self.scatter("guard")
        super().build()

    def tick(self):
        guard = next(cell for cell, kind in self.tiles.items() if kind == "guard")
        to = add(guard, self.chance.choice(WAYS))
        if self.tile(to) == "floor" and self.at not in (to, guard):
            self.tiles[guard], self.tiles[to] = "floor", "guard"


class Slippery(GridWorld):
    def move(self, way):
        super().move(self.chance.choice(WAYS) if self.chance.random() < 0.15 else way)
