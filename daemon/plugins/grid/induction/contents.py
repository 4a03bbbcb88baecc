"""Hypotheses about hidden contents: what one kind of tile turns into, when that varies."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from minutebook.daemon.plugins.grid.induction.terms import Term
from minutebook.daemon.plugins.grid.runtime.perception import Tile
from minutebook.daemon.plugins.grid.runtime.scene import Scene

CLUE_COST = 0.3


def clues(scenes: Iterable[Scene], cell: str, ground: Tile) -> Iterator[tuple[Term, float]]:
    """Yield terms that take one channel of a content from another tile in sight.

    The scenes are those in which the tile in `cell` changed.
    """
    containers: dict[Tile, dict[Tile, Scene]] = defaultdict(dict)
    for scene in scenes:
        if (container := getattr(scene, cell)) != ground:
            containers[scene.verb, container][scene.after.grid.padded[scene.cell(cell)]] = scene
    for found in containers.values():
        tile, scene = next(iter(found.items()))
        channels = range(len(tile) if isinstance(tile, tuple) else 0)
        varying = [c for c in channels if len({t[c] for t in found}) > 1]
        for other in scene.state.grid.counts if len(varying) == 1 else ():
            channel = varying[0]
            if other[channel] == tile[channel]:
                mark = next(c for c in channels if c != channel)
                base = (*tile[:channel], 0, *tile[channel + 1 :])
                yield ("match", base, channel, mark, other[mark]), CLUE_COST
