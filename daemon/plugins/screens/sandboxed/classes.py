"""Classes of step, and estimates of what one will do from how others like it have fared."""

from collections import Counter
from collections.abc import Hashable
from itertools import pairwise
from typing import NamedTuple

from .pixels import Thing
from .scenes import LARGE, Likeness, Move, Scene

PRIOR = 0.7
"""The tries that it takes for a class to outweigh what the wider one suggests."""
INERT = 6
"""Most things never respond. So many tries with no success halve a class's chance once more."""
CARRIED = 3
"""What was learned in earlier levels weighs as much as so many tries."""
DISTRICT = 8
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
            district = family, move.x // DISTRICT, move.y // DISTRICT
            return cls(family, (family, None), district, (district, scene.mode))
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


class Odds:
    """A chance for each sort. Each class takes the next wider one as its prior."""

    def __init__(self) -> None:
        self._tallies: dict[Hashable, tuple[float, float]] = {}
        """Successes and tries."""
        self._repeats: Counter[Hashable] = Counter()

    def add(self, sort: StepClass, *, success: bool) -> None:
        """Repeats of one case say less and less about other cases."""
        self._repeats[sort.case] += 1
        weight = 1 / self._repeats[sort.case]
        for name in sort:
            successes, tries = self._tallies.get(name, (0, 0))
            self._tallies[name] = successes + weight * success, tries + weight

    def chance(self, sort: StepClass) -> float:
        tallies = [self._tallies.get(name, (0, 0)) for name in sort]
        chance = 0.5
        for (successes, tries), (own_successes, own_tries) in pairwise(tallies):
            others = max(tries - own_tries, 0)  # The narrower class's tries are counted next.
            worked = min(max(successes - own_successes, 0), others)
            chance = (worked + PRIOR * chance) / (others + PRIOR)
            if not successes:
                chance /= 1 + others / INERT
        successes, tries = tallies[-1]
        repeats = self._repeats.get(sort.case, 0)
        return (repeats * successes / (tries or 1) + PRIOR * chance) / (repeats + PRIOR)

    def fade(self) -> None:
        self._repeats.clear()
        for name, (successes, tries) in self._tallies.items():
            if tries > CARRIED:
                self._tallies[name] = successes * CARRIED / tries, CARRIED
