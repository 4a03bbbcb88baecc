"""Heuristics: guesses at how near a place is to the goal."""

import bisect
from collections.abc import Sequence

from ..graph import Graph, Place
from ..measures import Measure, default_measures, grounded, measured

GOAL_WEIGHT = 3.0
"""The goal heuristic's share of the turns, where the search for novelty has 1."""
DEFAULT_WEIGHTS = {"panels": 2.0, "pairs": 1.5, "offset": 0.6, "apart": 0.3, "variety": 0.2}
"""The less likely a default measure is to apply by accident, the more it weighs."""
BESIDE_A_GOAL = 0.2
"""The factor on the default weights once a win has suggested a goal."""
VALUES, PLACES = 2, 12
"""So many nearer distances, or so many places as near, halve a place's appeal."""
_DIGITS = 6


class Heuristic:
    """Ranks a place among those visited, so that a false guess fades as it is followed."""

    def __init__(self, measures: Sequence[Measure], weight: float, graph: Graph) -> None:
        self.weight, self._graph = weight, graph
        first = graph.visited[0]
        scales = [(m, measured(first, m)) for m in (grounded(m, first) for m in measures)]
        self._scaled = [(measure, scale) for measure, scale in scales if scale]
        self._key = repr(self._scaled)
        self._ranking: list[float] = []
        self._distinct: list[float] = []
        self._improved_at = 0

    def update(self) -> None:
        for place in self._graph.visited[len(self._ranking) :]:
            distance = self.distance(place)
            if self._ranking and distance < self._ranking[0]:
                self._improved_at = place.found_at
            if distance not in self._distinct:
                bisect.insort(self._distinct, distance)
            bisect.insort(self._ranking, distance)

    @property
    def is_informative(self) -> bool:
        return len(self._distinct) > 1

    @property
    def stagnation(self) -> int:
        """The actions since a place was nearer than all before it."""
        return self._graph.steps - self._improved_at

    def appeal(self, distance: float) -> float:
        """1 for a distance less than any so far, and falling with its rank."""
        distance = round(distance, _DIGITS)
        nearer = bisect.bisect_left(self._distinct, distance)
        as_near = bisect.bisect_right(self._ranking, distance)
        return 1 / (1 + nearer / VALUES + as_near / PLACES)

    def distance(self, place: Place) -> float:
        """Each measure counts 1 in the level's first scene."""
        if self._key not in place.notes:
            shares = (measured(place, measure) / scale for measure, scale in self._scaled)
            place.notes[self._key] = round(sum(shares), _DIGITS)
        distance: float = place.notes[self._key]
        return distance


def heuristics(goal: Sequence[Measure], graph: Graph) -> list[Heuristic]:
    share = BESIDE_A_GOAL if goal else 1
    return [
        Heuristic(goal, GOAL_WEIGHT, graph),
        *(
            Heuristic([h], share * DEFAULT_WEIGHTS[h[0]], graph)
            for h in default_measures(graph.visited[0])
        ),
    ]
