"""Worlds about pushing things."""

from tests.worlds.built.kit import WAYS, GridWorld, add


class Sokoban(GridWorld):
    kinds, walkable = ("box", "target", "placed"), ("target",)
    boxes, obstacles, horizon = 2, 2, 120

    def build(self):
        """Pull the boxes off their targets, so that pushing can put them back."""
        self.scatter("placed", self.boxes)
        self.populate()
        for _ in range(150):
            way = self.chance.choice(WAYS)
            behind, to = add(self.at, way, -1), add(self.at, way)
            if self.tile(to) in ("floor", "target"):
                if self.tile(behind) in ("box", "placed"):
                    self.shove(behind, self.at)
                self.at = to
        return self.count("box") == self.boxes

    def is_connected(self):
        return True

    def shove(self, cell, to):
        self.tiles[cell] = "target" if self.tiles[cell] == "placed" else "floor"
        self.tiles[to] = "placed" if self.tiles[to] == "target" else "box"

    def admits(self, kind, cell, way):
        if kind in ("box", "placed") and self.tile(add(cell, way)) in ("floor", "target"):
            self.shove(cell, add(cell, way))
        return self.tile(cell) in ("floor", "target")

    def arrive(self, kind):
        self.outcome = None if self.count("box") else "won"

    def look(self):
        return "avatar1" if self.tiles[self.at] == "target" else "avatar0"


class Warehouse(Sokoban):
    """Three boxes, with a layer each for walls and targets, boxes, and the avatar."""

    boxes, sizes, style, avatar = 3, ((7, 8),), "channels-first", "layer"

    def channels(self, kind):
        ground = {"wall": 1, "target": 2, "placed": 2}.get(kind, 0)
        return [ground, int(kind in ("box", "placed")), 0]


class Pits(GridWorld):
    """A box fills a pit, and the pits cut the way to the goal."""

    kinds, deadly = ("box", "pit"), ("pit",)
    sizes, rooms, obstacles, horizon = ((9, 9),), 2, 0, 100

    def build(self):
        near, far = self.divide("pit", "pit")
        inner = [c for c in near if all(self.tile(add(c, w)) in ("floor", "pit") for w in WAYS)]
        if not any(self.tiles[c] == "floor" for c in inner):
            return False
        self.scatter("box", region=inner)
        self.scatter("goal", region=far)
        return self.populate(near)

    def admits(self, kind, cell, way):
        beyond = add(cell, way)
        if kind == "box" and self.tile(beyond) in ("floor", "pit"):
            self.tiles[beyond] = "box" if self.tiles[beyond] == "floor" else "floor"
            self.tiles[cell] = "floor"
        return super().admits(self.tile(cell), cell, way)
