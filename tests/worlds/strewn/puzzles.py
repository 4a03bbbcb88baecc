"""Worlds that mix several mechanisms."""

from tests.worlds.built.kit import WAYS, add
from tests.worlds.strewn.kit import STEPS, StrewnWorld

ARROWS = dict(zip("^>v<", WAYS, strict=True))


class IceCave(StrewnWorld):
    """The avatar slides over ice until it leaves it or is stopped."""

    things, size = "G####!!" + "~" * 16, 8

    def move(self, way):
        super().move(way)
        while self.tile() == "~" and self.tile(way) != "#":
            super().move(way)


class Rink(StrewnWorld):
    """Every move runs on to a wall, or to the goal."""

    things, size, least_path = "G#######", 8, 3

    def move(self, way):
        while self.tile() != "G" and self.tile(way) != "#":
            super().move(way)


class Overshoot(Rink):
    """The avatar must come to rest on the goal."""

    def move(self, way):
        while self.tile(way) != "#":
            self.at = add(self.at, way)


class Dungeon(StrewnWorld):
    """A key is spent on the door, and the exit wants every gem."""

    things, barrier, size, pockets, actions = "Gk**!!#", "D", 8, 2, (*STEPS, "wait")

    def move(self, way):
        if self.tile(way) == "D" and self.held[0]:
            self.held[0] -= 1
            self.put(".", way)
        elif self.tile(way) != "D":
            super().move(way)
        if self.tile() in "k*":
            self.held["k*".index(self.tile())] += 1
            self.put(".")

    def ending(self):
        return None if self.tile() == "G" and "*" in self.tiles.values() else super().ending()


class Catacombs(Dungeon):
    """The same dungeon, overgrown with moss, and its hazard is now harmless."""

    things, kin = "Gk**!!#" + "," * 8, Dungeon

    def ending(self):
        return None if self.tile() == "!" else super().ending()


class Crates(StrewnWorld):
    """The avatar has another look on a target."""

    things, extra = "bbtt#", "B+"

    def move(self, way):
        if self.tile(way) in "bB" and self.tile(way, 2) in ".t":
            self.put("b" if self.tile(way, 2) == "." else "B", way, 2)
            self.put("." if self.tile(way) == "b" else "t", way)
        if self.tile(way) in ".t":
            super().move(way)

    def ending(self):
        return "b" not in self.tiles.values()

    def look(self):
        return "+" if self.tile() == "t" else "@"


class Factory(StrewnWorld):
    """A bumped switch swaps two kinds of gate. Pads teleport, and arrows are one-way."""

    things, barrier, extra, size = "GsTT<>-#!", "=", "", 9

    def move(self, way):
        ahead = self.tile(way)
        if ahead == "s":
            self.swap("=-", "-=")
        elif ahead not in "#=" and ARROWS.get(ahead, way) == way:
            self.at = add(self.at, way)
            if ahead == "T":
                self.at = next(c for c, t in self.tiles.items() if t == "T" and c != self.at)


class Conveyors(StrewnWorld):
    """Belts carry the avatar on, from one to the next."""

    things, size = "G###!!>>>vvv", 8

    def move(self, way):
        super().move(way)
        while self.tile() in ARROWS and self.tile(ARROWS[self.tile()]) != "#":
            super().move(ARROWS[self.tile()])


class Ledges(StrewnWorld):
    """An arrow can be entered from any side, and left only its own way."""

    things, size = "G####!^^>>vv<<", 8

    def move(self, way):
        if ARROWS.get(self.tile(), way) == way:
            super().move(way)


class Lumberjack(StrewnWorld):
    """Turn, walk and use. An axe fells trees, and each log bridges one cell of water."""

    things, barrier, extra, size, pockets = "GaYY#", "w", "_nse", 8, 2
    actions, horizon = ("left", "right", "forward", "use"), 200

    def act(self, action):
        ahead = self.tile(self.way)
        if action in ("left", "right"):
            self.way = WAYS[(WAYS.index(self.way) + (1 if action == "right" else 3)) % 4]
        elif action == "forward" and ahead in "._G":
            self.move(self.way)
        elif action == "use" and (ahead == "a" or (ahead == "Y" and self.held[0])):
            self.held["aY".index(ahead)] += 1
            self.put(".", self.way)
        elif action == "use" and ahead == "w" and self.held[1]:
            self.held[1] -= 1
            self.put("_", self.way)
        return self.ending()

    def look(self):
        return "nes@"[WAYS.index(self.way)]


class Caverns(StrewnWorld):
    """After each move the avatar falls, unless it is on a ladder."""

    things, size = "G#######" + "H" * 10, 8

    def move(self, way):
        super().move(way)
        while self.tile() == "." and self.tile((1, 0)) in ".G":
            super().move((1, 0))


class Pilgrim(StrewnWorld):
    """Three tokens can be taken only in order, and then the exit opens. Nothing is counted."""

    things = "G123##!"

    def move(self, way):
        due = min((t for t in self.tiles.values() if t in "123"), default="G")
        if self.tile(way) in f".!{due}":
            super().move(way)
            if self.tile() in "123":
                self.put(".")


class TwoLocks(StrewnWorld):
    """One pocket holds the last key walked over. Only one of the keys fits the door."""

    things, barrier, size, pockets = "Gkj#b", "D", 8, 1

    def move(self, way):
        if self.tile(way) == "b" and self.tile(way, 2) == ".":
            self.put("b", way, 2)
            self.put(".", way)
        if self.tile(way) in ".Gkj" or (
            self.tile(way) == "D" and self.held[0] == self.codes["k"] + 1
        ):
            super().move(way)
            if self.tile() in "kj":
                self.held[0] = self.codes[self.tile()] + 1
            if self.tile() != "G":
                self.put(".")
