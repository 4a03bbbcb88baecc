"""Finds the untried step that is worth most for the actions that it takes to get there.

The search runs outward over the graph's edges and, where those end, over trusted forecasts.
"""

import heapq
import itertools
from collections.abc import Collection, Iterator
from typing import NamedTuple

from ..classes import StepClass
from ..graph import Place
from ..knowledge import Knowledge
from ..scenes import Move
from .aims import Aim
from .expectations import UNLIKELY, Expectation, Forecaster
from .options import Options

OVERHEAD = 2
"""Actions added to every journey, so that the nearest step does not always win."""
REMOTENESS = 1.15
"""Above 1, since a journey also has to be made back."""
OUT_OF_TIME = 0.02
"""What is left of a step's worth if the gauge will have run out."""
UNRELIABLE = 4
"""Actions added for each time that an edge has led elsewhere."""
RETRY = 3
"""How fast a step loses its worth with each try that made no edge, as when time ran out."""

Leg = tuple[Move, Place | None]
"""A move, and where it should lead, if that is known."""
_Trail = tuple[Leg, "_Trail"] | None


class SearchLimits(NamedTuple):
    imagined: int
    """The most steps to appraise in places that are only forecast."""
    appraised: int
    """The most besides those, once anything has been found."""
    enough: float = 1.0
    """A rate at which to stop."""
    richest: float = 1.0
    """The most that any step is supposed to be worth."""


class Prospect(NamedTuple):
    rate: float
    """Its worth, discounted for the journey."""
    legs: list[Leg]


class Search:
    def __init__(
        self, knowledge: Knowledge, options: Options, aim: Aim, excluded: Collection[Move] = ()
    ) -> None:
        self._knowledge, self._graph = knowledge, knowledge.graph
        self._reversals = knowledge.reversals
        self._options, self._aim, self._excluded = options, aim, excluded
        self._forecaster = Forecaster(knowledge)
        self._appraisals: dict[tuple[Place, Move], tuple[Expectation, float]] = {}
        self._depths: dict[Place, int] = {}
        self._order = itertools.count()
        self._queue: list[tuple[float, int, int, Place, _Trail]] = []
        self._best = Prospect(0.0, [])
        self.imagined = 0
        self.richest = 0.0
        """The most that any step was worth."""

    def best(self, limits: SearchLimits) -> Prospect:
        graph, restart = self._graph, self._reversals.restart
        self._push(0, graph.age, graph.here, None)
        if restart and self._may_take(restart):
            self._push(1, 0, graph.start, ((restart, graph.start), None))
        ages: dict[Place, int] = {}
        while self._queue:
            cost, _, age, place, trail = heapq.heappop(self._queue)
            if self._is_done(cost, limits):
                break
            # A longer way to a place counts only if it leaves more time.
            if place in ages and not (graph.life and age < ages[place] - graph.life // 25):
                continue
            ages[place] = age
            too_late = graph.life and age > graph.life and self._best.rate
            if not too_late and (place.visited or self.imagined <= limits.imagined):
                self._follow(cost, age, place, trail)
                self._appraise(cost, age, place, trail)
        return self._best

    def _is_done(self, cost: float, limits: SearchLimits) -> bool:
        if self._best.rate and len(self._appraisals) > limits.imagined + limits.appraised:
            return True
        ceiling = max(limits.richest, self.richest) * _discount(cost)
        return cost > 1 and self._best.rate > 0 and self._best.rate >= min(ceiling, limits.enough)

    def _push(self, cost: float, age: int, place: Place, trail: _Trail) -> None:
        heapq.heappush(self._queue, (cost, next(self._order), age, place, trail))

    def _may_take(self, move: Move) -> bool:
        return self._options.offers(move) and move not in self._excluded

    def _follow(self, cost: float, age: int, place: Place, trail: _Trail) -> None:
        for move, edge in place.exits():
            if self._may_take(move) and self._reversals.is_edge(move):
                aged = self._aged(age, refilled=edge.refills)
                onward = (move, edge.target), trail
                self._push(cost + 1 + UNRELIABLE * edge.surprises, aged, edge.target, onward)

    def _appraise(self, cost: float, age: int, place: Place, trail: _Trail) -> None:
        life, depth = self._graph.life, self._depths.get(place, place.depth)
        discount = _discount(cost) * (OUT_OF_TIME if life and age >= life else 1)
        for move, sort in self._untried(place, discount):
            step, worth = self._appraisal(place, move, sort, depth)
            target = step.target if step.trusted else None
            onward = (move, target), trail
            if target and target is not place and move not in place.tries:
                if not target.visited:
                    self._depths.setdefault(target, depth + 1)
                aged = self._aged(age, refilled=self._graph.refills(place, target))
                self._push(cost + 1 + step.doubt, aged, target, onward)
            rate = worth * discount / (1 + RETRY * place.tries.get(move, 0))
            if rate > self._best.rate:
                self._best = Prospect(rate, _unwound(onward))

    def _untried(self, place: Place, discount: float) -> Iterator[tuple[Move, StepClass]]:
        """Without the clicks that are too unlikely either to be chosen or to be planned through."""
        for key in self._options.keys:
            tried = place.edges if self._reversals.is_edge(key) else place.tries
            if key not in tried and key != self._reversals.restart and key not in self._excluded:
                yield key, self._knowledge.sort(place, key)
        for click, sort in self._options.clicks(place):
            chance, least = self._forecaster.effect(sort), UNLIKELY
            if place.visited and chance < least:
                chance = max(chance, self._knowledge.statistics.second_chance(sort, place))
                least = min(least, self._best.rate / discount)
            if chance >= least and click not in place.edges:
                yield click, sort

    def _appraisal(
        self, place: Place, move: Move, sort: StepClass, depth: int
    ) -> tuple[Expectation, float]:
        if (place, move) not in self._appraisals:
            step = self._forecaster.expectation(place, move, sort)
            urgent = self._reversals.may_restart(move) and place is not self._graph.start
            worth = 1.0 if urgent else self._aim.worth(step, depth)
            self._appraisals[place, move] = step, worth
            self.imagined += not place.visited
            self.richest = max(self.richest, worth)
        return self._appraisals[place, move]

    def _aged(self, age: int, *, refilled: bool) -> int:
        life = self._graph.life
        return 0 if refilled and (life is None or age < life) else age + 1


def _discount(cost: float) -> float:
    return float(1 / (cost + OVERHEAD) ** REMOTENESS)


def _unwound(trail: _Trail) -> list[Leg]:
    legs = []
    while trail:
        leg, trail = trail
        legs.append(leg)
    return legs[::-1]
