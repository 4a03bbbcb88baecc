"""Leads: guesses at how near a place is to the goal."""

import bisect
from collections.abc import Sequence

from .graph import Chart, Place
from .measures import Measure, hunches, measured

HUNCH = 0.5
"""What a hunch weighs before any win has suggested a goal, which weighs 1."""
SIDEWAYS = 0.7
"""What is left of the appeal of a step that gets no nearer."""
_SLACK = 1e-9


class Lead:
    """Ranks a place among those visited, so that a false lead fades as it is followed."""

    def __init__(self, measures: Sequence[Measure], weight: float, chart: Chart) -> None:
        self.weight, self._chart = weight, chart
        scales = ((measure, measured(chart.visited[0], measure)) for measure in measures)
        self._scaled = [(measure, scale) for measure, scale in scales if scale]
        self._key = repr(self._scaled)
        self._ranking: list[float] = []

    def update(self) -> bool:
        """Return whether it tells any places apart."""
        for place in self._chart.visited[len(self._ranking) :]:
            bisect.insort(self._ranking, self.distance(place))
        return self._ranking[0] < self._ranking[-1]

    def appeal(self, distance: float) -> float:
        nearer = bisect.bisect_left(self._ranking, distance - _SLACK)
        level = bisect.bisect_right(self._ranking, distance + _SLACK) - nearer
        return self.weight / (1 + nearer / 2 + level / 4)

    def leadership(self, place: Place) -> float:
        """Like its appeal, but next to nothing outside the first few ranks."""
        return self.appeal(self.distance(place)) ** 3 / self.weight**2

    def gain(self, place: Place, target: Place) -> float:
        """The worth of a step. One that gets no nearer is mostly a way to other steps."""
        return self._gain(self.distance(place), self.distance(target) - self.distance(place))

    def hope(self, place: Place, changes: Sequence[tuple[Place, Place]]) -> float:
        """The worth of a step that may do what it did before, or as much in the right direction."""
        shifts = [self.distance(after) - self.distance(before) for before, after in changes]
        best = -max(map(abs, shifts))
        return sum(self._gain(self.distance(place), s) for s in (*shifts, best)) / (len(shifts) + 1)

    def _gain(self, distance: float, shift: float) -> float:
        return self.appeal(distance + shift) * (1 if shift < -_SLACK else SIDEWAYS)

    def distance(self, place: Place) -> float:
        if self._key not in place.notes:
            place.notes[self._key] = sum(measured(place, m) / scale for m, scale in self._scaled)
        distance: float = place.notes[self._key]
        return distance


def leads(goal: Sequence[Measure], chart: Chart) -> list[Lead]:
    weight = HUNCH / 3 if goal else HUNCH
    guessed = [Lead([hunch], weight, chart) for hunch in hunches(chart.visited[0])]
    return [Lead(goal, 1.0, chart), *guessed]
