"""Forecasts for a move that overwrites an area, whatever was there, as painting and filling do.

A move's footprint is all the cells that it has ever changed. Wherever the cells outside that are as
they once were, it is expected to write what it wrote then.
"""

from ..pixels import Screen, bitmask
from ..scenes import Scene
from .accuracy import Accuracy

MIN_USES = 8
"""The forecasts after which a move that they do not suit is given up."""
MAX_DOUBT = 0.7


class Stamps:
    """Of one move."""

    def __init__(self) -> None:
        self.record = Accuracy()
        self._footprint = 0
        self._steps: list[tuple[int, int, int]] = []
        """The cells before and after, and the mask of those that changed."""
        self._stamps: dict[int, tuple[int, int]] = {}
        """By the cells outside the footprint: the mask of those written, and what with."""

    def forecast(self, scene: Scene) -> Screen | None:
        if not (stamp := self._stamps.get(scene.number & ~self._footprint)):
            return None
        (mask, written), (cells, width) = stamp, scene.screen
        return Screen((scene.number & ~mask | written).to_bytes(len(cells)), width)

    def learn(self, before: Scene, after: Scene, *, fresh: bool) -> None:
        if self.record.uses >= MIN_USES and self.record.doubt > MAX_DOUBT:
            self._stamps.clear()
            return
        if forecast := self.forecast(before):
            self.record.add(right=forecast == after.screen, fresh=fresh)
        if after is before:
            return
        changed = bitmask(before.number ^ after.number, len(before.screen.cells))
        self._steps.append((before.number, after.number, changed))
        grown = changed & ~self._footprint
        self._footprint |= changed
        if grown:
            self._stamps.clear()
        for old, new, mask in self._steps if grown else self._steps[-1:]:
            known, written = self._stamps.get(old & ~self._footprint, (0, 0))
            self._stamps[old & ~self._footprint] = known | mask, written & ~mask | new & mask
