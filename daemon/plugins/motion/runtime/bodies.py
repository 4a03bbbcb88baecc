"""Finds a body among the objects of an observation, and draws it again."""

from collections.abc import Sequence
from typing import Any, NamedTuple

Pair = Sequence[float]


class Body(NamedTuple):
    """An object that moves. The edge of the stage may hide a part of it."""

    colour: str
    size: Sequence[int]
    stage: Sequence[Sequence[int]]
    """On each axis, the stretch in which bodies are seen."""

    def find(self, objects: Sequence[Any]) -> int | None:
        """Its index among `[colour, x, y, width, height]`, if just one can be it."""
        (left, right), (top, bottom) = self.stage
        found = [
            index
            for index, (colour, x, y, width, height) in enumerate(objects)
            if colour == self.colour
            and width <= self.size[0] + 1
            and height <= self.size[1] + 1
            and left - width <= x <= right
            and top - height <= y <= bottom
        ]
        return found[0] if len(found) == 1 else None

    def place(self, objects: Sequence[Any]) -> Pair | None:
        """Where its top left corner is, even if that is hidden."""
        if (index := self.find(objects)) is None:
            return None
        box = objects[index][1:]
        return [
            start - max(0, full - shown) * (start <= edges[0])
            for start, shown, full, edges in zip(box, box[2:], self.size, self.stage, strict=False)
        ]

    def drawn(self, place: Pair) -> list[Any] | None:
        starts, lengths = [], []
        for at, full, (low, high) in zip(place, self.size, self.stage, strict=True):
            starts.append(max(round(at), low))
            lengths.append(min(round(at) + full, high) - starts[-1])
        return [self.colour, *starts, *lengths] if min(lengths) > 0 else None
