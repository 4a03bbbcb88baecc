"""Conjectures: steps never tried, on which a rival rulebook expects something to happen."""

from collections.abc import Callable, Collection
from typing import Any, NamedTuple

from minutebook.daemon.plugins.grid.runtime.perception import EDGE, Tile
from minutebook.daemon.plugins.grid.runtime.scene import Scene

Situation = tuple[Any, Tile, tuple[Any, ...]]
"""A verb, the tile that it is used on, and some values."""


class Conjecture(NamedTuple):
    """What these verbs do is unknown, except in the situations that have been tried."""

    verbs: tuple[Any, ...]
    ground: Tile
    """If given, it is only about using them on rare tiles, which open ground never is."""
    values: tuple[str, ...]
    """The names of those that tell one situation from another."""
    tried: Collection[Situation] = ()

    def situations(self, scene: Scene) -> list[Situation]:
        if scene.verb not in self.verbs:
            return []
        values = tuple(map(scene.values.get, self.values))
        if self.ground is None:
            return [(scene.verb, None, values)]
        grid = scene.state.grid
        near = [scene.ahead] if scene.direction else [grid.padded[c] for c in scene.neighbours]
        return [
            (scene.verb, tile, values)
            for tile in near
            if tile not in (EDGE, self.ground) and grid.counts[tile] <= grid.width + grid.height
        ]


def conjecturing(
    ending: Callable[[Scene], None], conjectures: dict[str, Conjecture]
) -> Callable[[Scene], None]:
    """The rules about endings, followed by the conjectures."""

    def both(scene: Scene) -> None:
        ending(scene)
        for name, conjecture in conjectures.items():
            if any(one not in conjecture.tried for one in conjecture.situations(scene)):
                scene.set(name, ("unknown", "grid"), True)

    return both
