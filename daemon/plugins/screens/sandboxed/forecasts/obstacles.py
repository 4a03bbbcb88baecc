"""Learns when a move does nothing, from the cells that were the same each time that it failed.

Failures are generalised together as far as no success fits them. So a button whose supply has run
out is not tried again after each change elsewhere, but is as soon as those cells change.
"""

from typing import NamedTuple

from ..pixels import bitmask
from ..scenes import Scene

MAX_OBSTACLES = 12
_EVERY_CELL = -1


class _Obstacle(NamedTuple):
    mask: int
    cells: int

    def fits(self, cells: int) -> bool:
        return cells & self.mask == self.cells


class Obstacles:
    """Of one move."""

    def __init__(self) -> None:
        self._obstacles: list[_Obstacle] = []
        self._successes: list[int] = []
        self._footprint = 0
        """The cells that it has ever changed. What stops it is first looked for there."""
        self.refuted = False
        """It has worked despite an obstacle."""

    def stop(self, scene: Scene) -> bool:
        return any(obstacle.fits(scene.number) for obstacle in self._obstacles)

    def learn(self, before: Scene, after: Scene) -> None:
        if after is not before:
            self._footprint |= bitmask(before.number ^ after.number, len(before.screen.cells))
            self._successes.append(before.number)
            self.refuted |= self.stop(before)
            self._obstacles = [o for o in self._obstacles if not o.fits(before.number)]
        elif not self.stop(before):
            self._generalise(before)

    def _generalise(self, failure: Scene) -> None:
        cells, length = failure.number, len(failure.screen.cells)
        local = self._footprint and not self.refuted and self._sound(self._footprint, cells)
        new = local or _Obstacle(_EVERY_CELL, cells)
        for index, old in reversed(list(enumerate(self._obstacles))):
            same = new.mask & old.mask & ~bitmask(old.cells ^ cells, length)
            if wider := self._sound(same, cells):
                self._obstacles[index] = wider
                return
        self._obstacles = [*self._obstacles, new][-MAX_OBSTACLES:]

    def _sound(self, mask: int, cells: int) -> _Obstacle | None:
        """These cells as an obstacle, unless the move has worked despite them."""
        obstacle = _Obstacle(mask, cells & mask)
        return None if any(map(obstacle.fits, self._successes)) else obstacle
