"""What each sort of step has tended to do, for steps that no forecast covers."""

from collections import Counter, defaultdict
from collections.abc import Hashable

from .classes import StepClass, SuccessRates
from .graph import Place, Traversal

DESPITE_OBSTACLE = 0.1
"""The chance that a step gets past an obstacle, until its group has met some."""
SECOND_CHANCE = 0.7
"""That a click which has never worked does so in new circumstances. It falls with each failure."""
CHANGES_KEPT = 4


class StepStatistics:
    def __init__(self) -> None:
        self.effect = SuccessRates()
        """That a step changes the scene."""
        self.discovery = SuccessRates()
        """That it leads to a scene never visited."""
        self.effective: set[Hashable] = set()
        """The families and groups that have changed a scene."""
        self.winners: set[Hashable] = set()
        """The classes of the steps that have won a level."""
        self._shapes_seen: dict[Hashable, frozenset[int]] = {}
        """By group: those in sight at any of its tries."""
        self._retries: Counter[Hashable] = Counter()
        """By family: the tries with a new shape in sight."""
        self.next_level()

    def next_level(self) -> None:
        """Keep the odds, as a prior, and forget what is about one level's places."""
        self.effect.fade()
        self.discovery.fade()
        self.tries: Counter[Hashable] = Counter()
        self.changes: dict[Hashable, list[tuple[Place, Place]]] = {}
        """By kind: the latest that it made."""
        self._facts: defaultdict[Hashable, Counter[Hashable]] = defaultdict(Counter)
        """By kind: how often each fact held when it was tried."""
        self._fruitful: set[tuple[Hashable, int]] = set()
        """Each group, with each mode in which it has worked."""
        self._fair_tries: Counter[Hashable] = Counter()
        """By kind: the tries in such a mode."""
        self._obstructed: Counter[Hashable] = Counter()
        self._overcome: Counter[Hashable] = Counter()

    def despite_obstacle(self, step_class: StepClass) -> float:
        return (self._overcome[step_class.group] + DESPITE_OBSTACLE) / (
            self._obstructed[step_class.group] + 1
        )

    def second_chance(self, step_class: StepClass, place: Place) -> float:
        """For a click that has never worked. It may need something else to be selected first."""
        if step_class.kind in self.changes:
            return 0.0
        if (step_class.group, place.mode) in self._fruitful:
            return SECOND_CHANCE / (1 + self._fair_tries[step_class.kind]) ** 2
        seen = self._shapes_seen.get(step_class.group)
        if seen and step_class.group not in self.effective and not place.small_shapes <= seen:
            return SECOND_CHANCE / (1 + self._retries[step_class.family]) ** 2
        return 0.0

    def familiarity(self, step_class: StepClass, place: Place) -> int:
        """How often its kind was tried with the place's least tried fact."""
        tried = self._facts.get(step_class.kind)
        return min((tried.get(fact, 0) for fact in place.novelties), default=0) if tried else 0

    def record(
        self, step_class: StepClass, traversal: Traversal, outcome: str, *, obstructed: bool
    ) -> None:
        origin, target = traversal.origin, traversal.target
        worked = outcome == "won" or (outcome == "playing" and target is not origin)
        if obstructed:
            self._obstructed[step_class.group] += 1
            self._overcome[step_class.group] += worked
        if worked or not obstructed:
            self.effect.add(step_class, success=worked)
            self.discovery.add(step_class, success=traversal.fresh or outcome == "won")
        self._count(step_class, origin)
        if worked:
            self.effective.update((step_class.family, step_class.group))
            self._fruitful.add((step_class.group, origin.mode))
            latest = [*self.changes.get(step_class.kind, ()), (origin, target)]
            self.changes[step_class.kind] = latest[-CHANGES_KEPT:]
        if outcome == "won":
            self.winners.update(step_class)

    def _count(self, step_class: StepClass, place: Place) -> None:
        self.tries.update(step_class)
        self._facts[step_class.kind].update(place.novelties)
        self._fair_tries[step_class.kind] += (step_class.group, place.mode) in self._fruitful
        seen = self._shapes_seen.get(step_class.group, place.small_shapes)
        self._retries[step_class.family] += not place.small_shapes <= seen
        self._shapes_seen[step_class.group] = seen | place.small_shapes
