"""The moves worth considering in a place: each key, and a click on each thing."""

import random
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from ..classes import StepClass
from ..graph import Place
from ..pixels import Thing
from ..scenes import LARGE, Move

SCATTERED = 6
"""Further spots to click on large things, which differ from scene to scene."""
SPECK = 2
"""Cells. More than MAX_SPECKS such things of one shape are a texture, and only sampled."""
MAX_SPECKS, SAMPLED_SPECKS = 4, 3


@dataclass(frozen=True)
class Options:
    keys: tuple[Move, ...]
    pointers: tuple[Any, ...]
    """The names of the actions that click."""

    def offers(self, move: Move) -> bool:
        return move.name in self.pointers if move.is_click else move in self.keys

    def clicks(self, place: Place) -> list[tuple[Move, StepClass]]:
        key = self, place.visited
        if key not in place.notes:
            place.notes[key] = list(self._clicks(place))
        clicks: list[tuple[Move, StepClass]] = place.notes[key]
        return clicks

    def _clicks(self, place: Place) -> Iterator[tuple[Move, StepClass]]:
        cells, width = place.screen
        for name in self.pointers:
            for thing in sorted(_targets(place), key=lambda thing: thing.size):
                move = Move(name, thing.spot % width, thing.spot // width)
                yield move, StepClass.of_click(place, move, thing)
            rng = random.Random(place.screen.digest)
            for spot in rng.choices(range(len(cells)), k=SCATTERED if place.visited else 0):
                move = Move(name, spot % width, spot // width)
                if (under := place.pointed_at(move)) and under.size > LARGE:
                    yield move, StepClass.of_click(place, move, under)


def _targets(place: Place) -> Iterator[Thing]:
    rng = random.Random(place.screen.digest)
    for alike in place.by_shape.values():
        texture = alike[0].size <= SPECK and len(alike) > MAX_SPECKS
        yield from rng.sample(alike, SAMPLED_SPECKS) if texture else alike
