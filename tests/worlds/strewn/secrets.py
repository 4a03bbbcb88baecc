"""Worlds with hidden state."""

from tests.worlds.strewn.kit import STEPS, StrewnWorld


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
