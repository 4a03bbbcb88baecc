"""The moves worth considering in a place: each key, and a pointer on each thing."""

import random
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from .graph import Place
from .scenes import LARGE, Move
from .tendencies import Sorts, sorts

SCATTERED = 6
"""Further places to point at on large things, which differ from scene to scene."""


@dataclass(frozen=True)
class Controls:
    keys: tuple[Move, ...]
    pointers: tuple[Any, ...]

    def at(self, place: Place) -> list[tuple[Move, Sorts]]:
        if self not in place.notes:
            place.notes[self] = list(self._at(place))
        options: list[tuple[Move, Sorts]] = place.notes[self]
        return options

    def _at(self, place: Place) -> Iterator[tuple[Move, Sorts]]:
        yield from ((key, sorts(key, None)) for key in self.keys)
        cells, width = place.screen
        for name in self.pointers:
            for thing in sorted(place.things, key=lambda thing: thing.size):
                move = Move(name, thing.spot % width, thing.spot // width)
                yield move, sorts(move, thing)
            for spot in random.Random(place.screen.digest).choices(range(len(cells)), k=SCATTERED):
                move = Move(name, spot % width, spot // width)
                if (under := place.pointed_at(move)) and under.size > LARGE:
                    yield move, sorts(move, under)
