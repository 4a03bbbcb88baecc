"""Worlds with hidden contents or hidden state."""

from tests.worlds.built.kit import add
from tests.worlds.strewn.kit import STEPS, StrewnWorld


class Chests(StrewnWorld):
    """Chests look alike, and open when bumped. One holds the key; nothing shows that it is held."""

    things, barrier, extra, size, horizon = "G#", "D", "ck", 8, 60

    def lay_out(self, chance):
        super().lay_out(chance)
        door = next(cell for cell, tile in self.tiles.items() if tile == "D")
        near = [c for c, t in self.tiles.items() if t == "." and c[1] < door[1] and c != self.at]
        chests = chance.sample(near, 3)
        self.tiles |= dict.fromkeys(chests, "c")
        self.way = chests[0]

    def move(self, way):
        if self.tile(way) == "c":
            self.put("k" if add(self.at, way) == self.way else ".", way)
        elif self.tile(way) != "D" or self.held[0]:
            super().move(way)
            self.held[0] += self.tile() == "k"
            if self.tile() in "kD":
                self.put(".")


class SecretLatch(StrewnWorld):
    """Each step onto the plate locks or unlocks the door, which looks the same either way."""

    things, barrier, size = "Gp#!", "D", 8

    def move(self, way):
        if self.tile(way) != "D" or self.held[0]:
            self.held[0] ^= self.tile(way) == "p"
            super().move(way)


class Pulse(StrewnWorld):
    """The beam looks the same all the time, and kills on every other step."""

    things, barrier, actions = "G##", "b", (*STEPS, "wait")

    def act(self, action):
        self.held[0] ^= 1
        return super().act(action) or (-1 if self.tile() == "b" and self.held[0] else None)
