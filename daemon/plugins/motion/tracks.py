"""Finds the bodies in the evidence, and where each was at each moment."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np
from numpy.typing import NDArray

from minutebook.daemon.plugins.motion.runtime.bodies import Body
from minutebook.events.encoding import Json
from minutebook.memory.rulebook.evidence import Episode

Series = NDArray[np.float64]

_MIN_MOVES = 8
_MAX_BODIES = 8


@dataclass(frozen=True)
class Tracks:
    """All episodes end to end, with an empty moment after each."""

    bodies: list[Body]
    places: list[Series]
    """For each body, its x and y at each moment. NaN where it was not seen."""
    actions: list[Json]
    """The action that led to each moment, or None."""
    rewards: Series

    @classmethod
    def of(cls, episodes: Sequence[Episode]) -> Self:
        scenes: list[Json] = []
        actions: list[Json] = []
        rewards: list[float] = []
        for episode in episodes:
            steps = episode.transitions
            scenes += [episode.start["objects"], *(t.after["objects"] for t in steps), []]
            actions += [None, *(t.action for t in steps), None]
            rewards += [0, *(t.after["reward"] for t in steps), 0]
        bodies = _bodies(scenes)
        places = [
            np.array([body.place(scene) or (np.nan, np.nan) for scene in scenes], dtype=float)
            for body in bodies
        ]
        return cls(bodies, places, actions, np.array(rewards, dtype=float))


def _bodies(scenes: list[Json]) -> list[Body]:
    """The looks that were seen to move. One that fits inside a commoner one is a part of it."""
    moves: dict[tuple[str, int, int], list[tuple[int, int]]] = {}
    for before, after in pairwise(map(_lone, scenes)):
        for look, place in after.items():
            if before.get(look, place) != place:
                moves.setdefault(look, []).append(place)
    whole: list[tuple[str, int, int]] = []
    for colour, width, height in sorted(moves, key=lambda look: -len(moves[look])):
        part = any(colour == c and width <= w + 1 and height <= h + 1 for c, w, h in whole)
        if not part and len(moves[colour, width, height]) >= _MIN_MOVES:
            whole.append((colour, width, height))
    whole = sorted(whole[:_MAX_BODIES])
    if not whole:
        return []
    boxes = [(*place, *look[1:]) for look in whole for place in moves[look]]
    roamed = [Body(look[0], look[1:], _stage(boxes)) for look in whole]
    boxes += [s[at][1:] for s in scenes for body in roamed if (at := body.find(s)) is not None]
    return [Body(colour, size, _stage(boxes)) for colour, *size in whole]


def _lone(objects: Json) -> dict[tuple[str, int, int], tuple[int, int]]:
    """The place of each object that looks like no other."""
    counts = Counter((colour, width, height) for colour, _, _, width, height in objects)
    return {(c, w, h): (x, y) for c, x, y, w, h in objects if counts[c, w, h] == 1}


def _stage(boxes: Sequence[Sequence[int]]) -> list[list[int]]:
    return [
        [min(box[axis] for box in boxes), max(box[axis] + box[axis + 2] for box in boxes)]
        for axis in (0, 1)
    ]
