"""The hypothesis that some tiles move by themselves.

Where they go is left unknown. Setting their changes aside lets every other change be explained.
"""

from collections import Counter
from collections.abc import Collection

from minutebook.daemon.plugins.grid.reading.sweeps import changed_cells
from minutebook.daemon.plugins.grid.runtime.perception import Tile
from minutebook.daemon.plugins.grid.runtime.scene import Scene

LEAST_MOVES = 3
LEAST_SHARE = 0.25
"""Of the times that a tile is seen, how often it must have left its cell."""


def find_restless(scenes: list[Scene], messy: list[Scene], ground: Tile) -> list[Tile]:
    """Return the tiles that often leave cells out of the avatar's reach, in unexplained steps."""
    left = Counter(
        scene.state.grid.tiles[cell]
        for scene in messy
        for cell in changed_cells(scene.state.grid, scene.after.grid)
        if cell not in scene.cells and cell != scene.to
    )
    return [
        tile
        for tile in sorted(left, key=repr)
        if tile != ground
        and left[tile] >= LEAST_MOVES
        and left[tile] >= LEAST_SHARE * sum(scene.state.grid.counts[tile] for scene in scenes)
    ]


def hold_still(scene: Scene, restless: Collection[Tile]) -> bool:
    """Undo, in the scene's result, what the restless tiles did. Return whether they moved."""
    before, after = scene.state.grid, scene.after.grid
    undone = {
        cell: before.tiles[cell]
        for cell in changed_cells(before, after)
        if before.tiles[cell] in restless or after.tiles[cell] in restless
    }
    scene.after = scene.after._replace(grid=after.changed(undone))
    return bool(undone)
