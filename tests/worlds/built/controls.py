"""Worlds with unusual controls or observations."""

from tests.worlds.built.items import Coins, Keys


class Roguelike(Keys):
    """Text, in which the avatar looks different once it has the key."""

    style = "text"

    def look(self):
        return "avatar0" if self.count("key") else "avatar1"


class Surveyed(Coins):
    avatar, stock = "both", ("score", "moves")

    def arrive(self, kind):
        self.has["score"] += 10 * (kind == "coin")
        self.has["moves"] += 1
        super().arrive(kind)
