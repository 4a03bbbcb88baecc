"""Classes of step, and estimates of what one will do from how others like it have fared."""

from collections import Counter
from collections.abc import Hashable
from itertools import pairwise
from typing import NamedTuple

from .pixels import Thing
from .scenes import LARGE, Likeness, Move, Scene

PRIOR = 0.7
"""The weight, in tries, of the wider class's estimate."""
INERT = 6
"""A class's chance is halved after this many tries with no success."""
CARRIED = 3
"""The most weight, in tries, that is carried over from earlier levels."""
REGION = 8
"""Cells. On a large thing, places this far apart count as different things."""


class StepClass(NamedTuple):
    """The classes that a step belongs to, from the widest to the narrowest."""

    family: Hashable
    """One key; or a click on one colour."""
    group: Hashable
    """Any key with certain colours in the way, or one key with none; or a click on one shape."""
    kind: Hashable
    """One key with just that in the way; or a click on one thing."""
    case: Hashable
    """That kind, with certain shapes in sight."""

    @classmethod
    def of_click(cls, scene: Scene, move: Move, thing: Thing) -> "StepClass":
        family = move.name, thing.colour, thing.size > LARGE
        if thing.size > LARGE:
            region = family, move.x // REGION, move.y // REGION
            return cls(family, (family, None), region, (region, scene.mode))
        kind = move.name, thing.box
        return cls(family, (family, thing.shape), kind, (kind, scene.mode))

    @classmethod
    def of_key(cls, scene: Scene, move: Move, contact: Likeness | None) -> "StepClass":
        group = frozenset(colour for _, colour in contact) if contact else (move.name,)
        kind = move.name, contact
        return cls(move.name, group, kind, (kind, scene.mode))

    @property
    def is_contact(self) -> bool:
        """Whether it is a key that moves a thing against something."""
        return isinstance(self.group, frozenset)


class SuccessRates:
    """Estimates a step's chance of success. Each class uses the next wider one as its prior."""

    def __init__(self) -> None:
        self._tallies: dict[Hashable, tuple[float, float]] = {}
        """Successes and tries."""
        self._repeats: Counter[Hashable] = Counter()

    def add(self, step_class: StepClass, *, success: bool) -> None:
        """Count one try. Repeats of the same case get less and less weight."""
        self._repeats[step_class.case] += 1
        weight = 1 / self._repeats[step_class.case]
        for name in step_class:
            successes, tries = self._tallies.get(name, (0, 0))
            self._tallies[name] = successes + weight * success, tries + weight

    def chance(self, step_class: StepClass) -> float:
        tallies = [self._tallies.get(name, (0, 0)) for name in step_class]
        chance = 0.5
        for (successes, tries), (own_successes, own_tries) in pairwise(tallies):
            others = max(tries - own_tries, 0)  # The narrower class's tries are counted next.
            worked = min(max(successes - own_successes, 0), others)
            chance = (worked + PRIOR * chance) / (others + PRIOR)
            if not successes:
                chance /= 1 + others / INERT
        successes, tries = tallies[-1]
        repeats = self._repeats.get(step_class.case, 0)
        return (repeats * successes / (tries or 1) + PRIOR * chance) / (repeats + PRIOR)

    def fade(self) -> None:
        self._repeats.clear()
        for name, (successes, tries) in self._tallies.items():
            if tries > CARRIED:
                self._tallies[name] = successes * CARRIED / tries, CARRIED
