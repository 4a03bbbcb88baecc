"""Habits: what each action tends to do, and a pointer on each sort of thing."""

from collections import Counter, defaultdict
from collections.abc import Hashable
from typing import Any

from .graph import Passage, Place
from .pixels import Thing
from .scenes import LARGE, Move

PRIORS = 0.5, 0.5, 3
"""For each sort, how many tries it takes to outweigh what the wider one suggests."""
CARRIED = 3
"""What was learned in earlier levels weighs as much as so many tries."""
LEAST_FOR_A_KEY = 0.25
"""A world offers no key for nothing, so one that has done nothing yet is still worth trying."""
PATIENCE = 40
"""The tries in one level after which that is half as true."""
DISTRICT = 8
"""Cells. On a large thing, places this far apart count as different things."""

Sorts = tuple[Hashable, ...]


def sorts(move: Move, thing: Thing | None) -> Sorts:
    """The sorts of action that this is one of, the widest first."""
    if thing is None:
        return (move.name,)
    colour = move.name, thing.colour, thing.size > LARGE
    if thing.size > LARGE:
        return colour, (colour, move.x // DISTRICT, move.y // DISTRICT)
    return colour, (colour, thing.shape), (move.name, thing.box)


class Habits:
    def __init__(self) -> None:
        self._tries: defaultdict[Hashable, float] = defaultdict(float)
        self._gains: defaultdict[Hashable, float] = defaultdict(float)
        self.lately: Counter[Hashable] = Counter()
        """Tries in this level."""
        self.last: dict[Hashable, list[tuple[Place, Place]]] = {}
        """The latest changes that each sort made in this level."""
        self._company: defaultdict[Hashable, tuple[Counter[Hashable], set[Hashable]]] = defaultdict(
            lambda: (Counter(), set())
        )
        """For each sort: how often each fact held when it was tried, and those that let it work."""
        self.winners: set[Hashable] = set()
        self._homings: dict[Any, dict[Place, bool]] = {}
        self._undoings: dict[Any, list[Move | None]] = {}
        self._previous: tuple[Move, Place] | None = None
        self.home: Move | None = None
        """The action that leads back to the start from anywhere."""
        self.undos: set[Any] = set()
        """The names of those that take back whatever came before."""

    def begin(self, *, new_level: bool) -> None:
        self._previous = None
        if new_level:
            self._undoings.clear()
            self.undos.clear()
            self.lately.clear()
            self.last.clear()
            self._company.clear()
            for sort, tries in self._tries.items():
                if tries > CARRIED:
                    self._tries[sort] = CARRIED
                    self._gains[sort] *= CARRIED / tries

    def is_lasting(self, move: Move) -> bool:
        return move != self.home and move.name not in self.undos

    def may_be_home(self, move: Move) -> bool:
        return move.x < 0 and not self.home and all(self._homings.get(move.name, {}).values())

    def promise(self, kinds: Sorts) -> float:
        """The chance that such an action does something worth seeing."""
        chance = 0.5
        for sort, prior in zip(kinds, PRIORS, strict=False):
            gains, tries = self._gains.get(sort, 0), self._tries.get(sort, 0)
            chance = (gains + prior * chance) / (tries + prior)
        if len(kinds) == 1:
            patience = 2 if kinds[0] in self.winners else 1 / (1 + self.lately[kinds[0]] / PATIENCE)
            return max(chance, LEAST_FOR_A_KEY * patience)
        return chance

    def circumstances(self, kinds: Sorts, place: Place) -> tuple[int, float]:
        """Its tries with the place's least tried fact, and the chance that no fact bars it.

        A fact seems to bar an action that often works, but never has while that fact held.
        """
        if kinds[-1] not in self._company:
            return 0, 1.0
        tried, worked = self._company[kinds[-1]]
        counts = [tried.get(fact, 0) for fact in place.novelties]
        failures = max(
            (n for n, f in zip(counts, place.novelties, strict=True) if f not in worked), default=0
        )
        missed = failures * self._gains[kinds[-1]] / self._tries[kinds[-1]]
        return min(counts, default=0), 1 / (1 + 2 * missed) ** 2

    def record(self, move: Move, passage: Passage, outcome: str, start: Place) -> None:
        origin, target = passage.origin, passage.target
        if move.x < 0 and outcome == "playing":
            self._trace(move, passage, start)
        if target is not origin:
            self._previous = move, origin
        if origin.tries[move] > 1:
            return
        twin = any(e.target is target and other != move for other, e in origin.edges.items())
        idle = target is origin or twin or outcome == "lost"
        gain = 1.0 if passage.fresh or outcome == "won" else 0.0 if idle else 0.7
        kinds = sorts(move, origin.pointed_at(move))
        for sort in kinds:
            self._tries[sort] += 1
            self._gains[sort] += gain
        self.lately.update(kinds)
        tried, worked = self._company[kinds[-1]]
        tried.update(origin.novelties)
        if not idle:
            worked.update(origin.novelties)
            self.last[kinds[-1]] = [*self.last.get(kinds[-1], ())[-3:], (origin, target)]
        if outcome == "won":
            self.winners.update(kinds)

    def _trace(self, move: Move, passage: Passage, start: Place) -> None:
        """Look for the actions that lead back."""
        if passage.origin is not start:
            homings = self._homings.setdefault(move.name, {})
            homings[passage.origin] = passage.target is start
            if sum(homings.values()) >= max(2, 0.8 * len(homings)):
                self.home = self.home or move
            elif self.home == move:
                self.home = None
        if self._previous is None or self._previous[0] == move:
            return
        cause, earlier = self._previous
        undone = self._undoings.setdefault(move.name, [])
        undone.append(cause if passage.target is earlier else None)
        del undone[:-10]
        if len(set(undone) - {None}) > 2 and undone.count(None) <= 0.25 * len(undone):
            self.undos.add(move.name)
        else:
            self.undos.discard(move.name)
