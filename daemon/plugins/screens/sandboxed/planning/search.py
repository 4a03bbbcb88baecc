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
from .expectations import UNLIKELY, Expectation, Forecaster
from .objectives import Objective
from .options import Options

OVERHEAD = 2
"""Actions added to every journey, so that the nearest step does not always win."""
DISTANCE_EXPONENT = 1.15
"""Above 1, since a journey also has to be made back."""
OUT_OF_TIME = 0.02
"""The factor on a step's worth if the gauge will have run out by then."""
UNRELIABLE = 4
"""Actions added for each time that an edge has led elsewhere."""
RETRY = 3
"""How fast a step loses its worth with each try that made no edge, as when time ran out."""

Leg = tuple[Move, Place | None]
"""A move, and where it should lead, if that is known."""
_Trail = tuple[Leg, "_Trail"] | None


class SearchLimits(NamedTuple):
    simulated: int
    """The most steps to evaluate in places that are only forecast."""
    evaluated: int
    """The most besides those, once anything has been found."""
    enough: float = 1.0
    """A rate at which to stop."""
    max_worth: float = 1.0
    """The most that any step is supposed to be worth."""


class Candidate(NamedTuple):
    rate: float
    """Its worth, discounted for the journey."""
    legs: list[Leg]


class Search:
    def __init__(
        self,
        knowledge: Knowledge,
        options: Options,
        objective: Objective,
        excluded: Collection[Move] = (),
    ) -> None:
        self._knowledge, self._graph = knowledge, knowledge.graph
        self._reversals = knowledge.reversals
        self._options, self._aim, self._excluded = options, objective, excluded
        self._forecaster = Forecaster(knowledge)
        self._evaluations: dict[tuple[Place, Move], tuple[Expectation, float]] = {}
        self._depths: dict[Place, int] = {}
        self._order = itertools.count()
        self._queue: list[tuple[float, int, int, Place, _Trail]] = []
        self._best = Candidate(0.0, [])
        self.simulated = 0
        self.max_worth = 0.0
        """The most that any step was worth."""

    def best(self, limits: SearchLimits) -> Candidate:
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
            if not too_late and (place.visited or self.simulated <= limits.simulated):
                self._follow(cost, age, place, trail)
                self._evaluate(cost, age, place, trail)
        return self._best

    def _is_done(self, cost: float, limits: SearchLimits) -> bool:
        if self._best.rate and len(self._evaluations) > limits.simulated + limits.evaluated:
            return True
        ceiling = max(limits.max_worth, self.max_worth) * _discount(cost)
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

    def _evaluate(self, cost: float, age: int, place: Place, trail: _Trail) -> None:
        life, depth = self._graph.life, self._depths.get(place, place.depth)
        discount = _discount(cost) * (OUT_OF_TIME if life and age >= life else 1)
        for move, step_class in self._untried(place, discount):
            step, worth = self._evaluation(place, move, step_class, depth)
            target = step.target if step.trusted else None
            onward = (move, target), trail
            if target and target is not place and move not in place.tries:
                if not target.visited:
                    self._depths.setdefault(target, depth + 1)
                aged = self._aged(age, refilled=self._graph.refills(place, target))
                self._push(cost + 1 + step.doubt, aged, target, onward)
            rate = worth * discount / (1 + RETRY * place.tries.get(move, 0))
            if rate > self._best.rate:
                self._best = Candidate(rate, _unwound(onward))

    def _untried(self, place: Place, discount: float) -> Iterator[tuple[Move, StepClass]]:
        """Without the clicks that are too unlikely either to be chosen or to be planned through."""
        for key in self._options.keys:
            tried = place.edges if self._reversals.is_edge(key) else place.tries
            if key not in tried and key != self._reversals.restart and key not in self._excluded:
                yield key, self._knowledge.step_class(place, key)
        for click, step_class in self._options.clicks(place):
            chance, least = self._forecaster.effect(step_class), UNLIKELY
            if place.visited and chance < least:
                chance = max(chance, self._knowledge.statistics.second_chance(step_class, place))
                least = min(least, self._best.rate / discount)
            if chance >= least and click not in place.edges:
                yield click, step_class

    def _evaluation(
        self, place: Place, move: Move, step_class: StepClass, depth: int
    ) -> tuple[Expectation, float]:
        if (place, move) not in self._evaluations:
            step = self._forecaster.expectation(place, move, step_class)
            urgent = self._reversals.may_restart(move) and place is not self._graph.start
            worth = 1.0 if urgent else self._aim.worth(step, depth)
            self._evaluations[place, move] = step, worth
            self.simulated += not place.visited
            self.max_worth = max(self.max_worth, worth)
        return self._evaluations[place, move]

    def _aged(self, age: int, *, refilled: bool) -> int:
        life = self._graph.life
        return 0 if refilled and (life is None or age < life) else age + 1


def _discount(cost: float) -> float:
    return float(1 / (cost + OVERHEAD) ** DISTANCE_EXPONENT)


def _unwound(trail: _Trail) -> list[Leg]:
    legs = []
    while trail:
        leg, trail = trail
        legs.append(leg)
    return legs[::-1]
