"""Worlds that each break one more assumption."""

from tests.worlds.built.kit import WAYS, add
from tests.worlds.strewn.kit import STEPS, StrewnWorld


class Blinking(StrewnWorld):
    """Spikes rise and fall with every action."""

    things, barrier, actions = "G_!#", "_", (*STEPS, "wait")

    def act(self, action):
        self.swap("_!", "!_")
        return super().act(action)


class Chameleon(StrewnWorld):
    """A pot dyes the avatar, and a curtain admits only its own colour."""

    things, barrier, extra, size = "GrbB#", "R", "12", 8

    def move(self, way):
        if self.tile(way) not in "RB" or self.tile(way) == " RB"[self.held[0]]:
            super().move(way)
        if self.tile() in "rb":
            self.held[0] = " rb".index(self.tile())

    def look(self):
        return "@12"[self.held[0]]


class Pivot(StrewnWorld):
    """A move in a new direction only turns the avatar."""

    things, extra = "G###!!", "nes"

    def move(self, way):
        if way == self.way:
            super().move(way)
        self.way = way

    def look(self):
        return "nes@"[WAYS.index(self.way)]


class King(StrewnWorld):
    things, size, actions = "G" + "#!" * 7, 9, (*STEPS, (1, 1), (1, -1), (-1, 1), (-1, -1))

    def act(self, action):
        self.move(STEPS.get(action, action))
        return self.ending()


class Hoard(StrewnWorld):
    """Too many coins to search every order of them."""

    things, size, horizon = "G" + "*" * 8 + "#" * 10 + "!!!", 12, 250

    def move(self, way):
        super().move(way)
        if self.tile() == "*":
            self.put(".")

    def ending(self):
        return None if self.tile() == "G" and "*" in self.tiles.values() else super().ending()

    def shortest_path(self):
        room = [self.at]
        for cell in room:
            near = (add(cell, way) for way in WAYS)
            room += [c for c in near if self.tiles.get(c, "#") not in "#!" and c not in room]
        return len(room) * (sum(self.tiles[cell] in "G*" for cell in room) == 9)


class Mains(StrewnWorld):
    """Pressing a plate flips the power. The fence looks the same, but kills while it is on."""

    things, barrier, pockets, actions = "Gp#", "f", 1, (*STEPS, "press")

    def act(self, action):
        self.held[0] ^= action == "press" and self.tile() == "p"
        return super().act(action) or (-1 if self.tile() == "f" and not self.held[0] else None)


class Cliffs(StrewnWorld):
    """The avatar walks west or east, and drops off every ledge."""

    things, size, actions, least_path = "G" + "#" * 16, 9, ("west", "east"), 3

    def shortest_path(self):
        return super().shortest_path() if self.tile(STEPS["south"]) == "#" else 0

    def act(self, action):
        self.move(STEPS[action])
        for _ in range(self.size):
            self.move(STEPS["south"])
        return self.ending()
