"""Turns a picture into objects: patches of one colour that stand out from the rest of their row."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


class Patch(NamedTuple):
    colour: int
    left: int
    top: int
    right: int
    """Just outside it, like `bottom`."""
    bottom: int

    def touches(self, other: "Patch") -> bool:
        return (
            self.colour == other.colour
            and self.left <= other.right
            and other.left <= self.right
            and self.top <= other.bottom
            and other.top <= self.bottom
        )

    def joined(self, other: "Patch") -> "Patch":
        return Patch(self.colour, *map(min, self[1:3], other[1:3]), *map(max, self[3:], other[3:]))


def patches(picture: NDArray[np.uint8]) -> list[Patch]:
    """The objects in rows of palette indices, in order of colour and then of place.

    A row's commonest colour is its background, so a band across the picture is no object.
    """
    changes = np.flatnonzero((picture[1:] != picture[:-1]).any(axis=1)) + 1
    found: list[Patch] = []
    for top, bottom in pairwise([0, *changes.tolist(), len(picture)]):
        for colour, left, right in _runs(picture[top]):
            patch = Patch(colour, left, top, right, bottom)
            while other := next(filter(patch.touches, found), None):
                found.remove(other)
                patch = patch.joined(other)
            found.append(patch)
    return sorted(found)


def _runs(row: NDArray[np.uint8]) -> list[tuple[int, int, int]]:
    """The colour and the ends of each stretch that is not background."""
    background = np.bincount(row).argmax()
    ends = [0, *((row[1:] != row[:-1]).nonzero()[0] + 1).tolist(), len(row)]
    return [(int(row[a]), a, b) for a, b in pairwise(ends) if row[a] != background]
