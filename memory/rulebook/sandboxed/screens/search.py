"""Finds the step that promises most for the actions that it takes to get there.

The search runs over the chart's edges and, where those end, over forecasts that have held up.
"""

import functools
import heapq
import itertools
from collections import Counter
from typing import NamedTuple

from .graph import Place
from .heuristics import Lead
from .knowledge import Atlas
from .options import Controls
from .rewrites import Forecast, Patch
from .scenes import Move
from .tendencies import Sorts

OVERHEAD = 2
"""Actions added to every journey, so that the nearest step does not always win."""
REMOTENESS = 1.3
"""Above 1, since a journey also has to be made back."""
NOVELTY = 0.15
"""The worth of a fact never seen, where 1 is that of being nearer to the goal than ever."""
CURIOSITY = 0.5
"""The worth of a sort of action never tried, or of a colour never met in its way."""
FORESEEN = 0.6
"""What is left of a place's worth if it has been forecast."""
SHALLOW = 12
"""Solutions tend to be short. So many actions from the start, a step is worth half as much."""
INSISTENCE = 0.6
"""In the very best places, anything is worth this much, unless its forecast is sure."""
STRAY = 0.05
"""A rule that fails about this seldom is more likely sound, but for one odd place."""
OUT_OF_TIME = 0.02
"""What is left of a step's worth if the gauge will have run out."""
TRUSTED = 0.3
"""The most doubt with which a forecast is planned through."""
UNLIKELY = 0.2
"""An action with less chance of doing anything is not believed to follow its forecast."""
MOST_IMAGINED = 100
"""Places, in one search. A thorough one imagines five times as many."""
MOST_APPRAISED = 2000
"""Steps, in one search. After that, only places with much appeal are looked at."""

Leg = tuple[Move, Place | None]
"""A move, and where it should lead, if that is known."""
_Trail = tuple[Leg, "_Trail"] | None


class Prospect(NamedTuple):
    rate: float
    legs: list[Leg]
    why: str


class Search:
    def __init__(self, atlas: Atlas, controls: Controls, leads: list[Lead]) -> None:
        self._chart, self._habits, self._rewrites = atlas.chart, atlas.habits, atlas.rewrites
        self._controls, self._leads = controls, [lead for lead in leads if lead.update()]
        self._names = {*controls.pointers, *(key.name for key in controls.keys)}
        self._promise = functools.cache(atlas.habits.promise)
        self._appeals: dict[Place, tuple[float, float]] = {}
        self._depths: dict[Place, int] = {}
        self._trails: dict[Place, _Trail] = {}
        self._order = itertools.count()
        self._queue: list[tuple[float, int, int, Place, _Trail]] = []
        self._best = Prospect(0.0, [], "")
        self._appraised = self._imagined = 0

    def best(self, enough: float) -> Prospect:
        """Stop early at a rate that is `enough`."""
        chart, home = self._chart, self._habits.home
        self._push(0, chart.age, chart.here, None)
        if home and home in self._controls.keys:
            self._push(1, 0, chart.start, ((home, chart.start), None))
        ages: dict[Place, int] = {}
        while self._queue:
            cost, _, age, place, trail = heapq.heappop(self._queue)
            ceiling = 1 / (cost + OVERHEAD) ** REMOTENESS
            if self._best.rate >= min(ceiling, enough if cost > 1 else 1):
                break
            # A longer way to a place counts only if it leaves more time.
            if place in ages and not (chart.life and age < ages[place] - chart.life / 8):
                continue
            self._imagined += not (place.visited or place in ages)
            ages[place] = age
            self._trails.setdefault(place, trail)
            if chart.life and age > chart.life and self._best.rate:
                continue
            if place.visited or self._imagined <= MOST_IMAGINED * (5 if enough >= 1 else 1):
                self._follow(cost, age, place, trail)
                self._appraise(cost, age, place, trail)
        return self._best

    def _push(self, cost: float, age: int, place: Place, trail: _Trail) -> None:
        heapq.heappush(self._queue, (cost, next(self._order), age, place, trail))

    def _follow(self, cost: float, age: int, place: Place, trail: _Trail) -> None:
        for move, edge in place.edges.items():
            if edge.outcome == "playing" and edge.target is not place and self._may_take(move):
                aged = self._aged(age, refilled=edge.refills)
                onward = (move, edge.target), trail
                self._push(cost + 1 + 4 * edge.surprises, aged, edge.target, onward)

    def _may_take(self, move: Move) -> bool:
        return move.name in self._names and self._habits.is_lasting(move)

    def _appraise(self, cost: float, age: int, place: Place, trail: _Trail) -> None:
        life, depth = self._chart.life, self._depths.get(place, place.depth)
        discount = (OUT_OF_TIME if life and age >= life else 1) / (cost + OVERHEAD) ** REMOTENESS
        discount /= 1 + depth / SHALLOW
        appeal = max(self._appeal(place))
        if self._appraised > MOST_APPRAISED and appeal * discount <= 2 * self._best.rate:
            return
        leading = max((lead.leadership(place) for lead in self._leads), default=0)
        insistence = INSISTENCE * leading * place.visited
        for move, kinds in self._controls.at(place):
            if move in place.edges or not self._habits.is_lasting(move):
                continue
            self._appraised += 1
            promise = self._promise(kinds)
            if move.x >= 0 and promise * discount <= self._best.rate:
                continue
            target, forecast = self._forecast(place, move)
            if target is None or promise < UNLIKELY:
                worth = self._blindly(place, move, kinds, forecast)
                target, why = None, "whose effect here is unknown"
            else:
                worth, why = self._foreseeing(place, kinds, target, forecast.wonder)
                if forecast.doubt <= TRUSTED and target is not place and move not in place.tries:
                    if not target.visited:
                        self._depths.setdefault(target, depth + 1)
                    aged = self._aged(age, refilled=self._chart.refills(place, target))
                    self._push(cost + 1 + forecast.doubt, aged, target, ((move, target), trail))
            unsure = 1 if target is None else min(1, forecast.doubt / TRUSTED)
            worth = max(promise * worth, insistence * unsure * (promise if move.x >= 0 else 1))
            rate = worth * discount / (1 + 3 * place.tries.get(move, 0))
            if rate > self._best.rate:
                self._best = Prospect(rate, _unwound(((move, target), trail)), why)

    def _forecast(self, place: Place, move: Move) -> tuple[Place | None, Forecast]:
        forecast = self._rewrites.forecast(place, move)
        unsure = forecast.patches is None or forecast.doubt > TRUSTED
        if unsure and (echo := self._chart.echoes.forecast(place, move)):
            screen, record = echo
            return self._chart.place(screen), Forecast((), record.doubt, record.wonder)
        return None if forecast.patches is None else self._after(place, forecast.patches), forecast

    def _aged(self, age: int, *, refilled: bool) -> int:
        life = self._chart.life
        return 0 if refilled and (life is None or age < life) else age + 1

    def _foreseeing(
        self, place: Place, kinds: Sorts, target: Place, wonder: float
    ) -> tuple[float, str]:
        _, nearness = self._appeal(place)
        tries, _ = self._habits.circumstances(kinds, place)
        if_wrong = wonder**2 / (wonder + STRAY) * max(nearness, NOVELTY / (1 + tries))
        if not target.visited:
            novelty, _ = self._appeal(target)
            gain = max((lead.gain(place, target) for lead in self._leads), default=0)
            if (worth := FORESEEN * max(novelty, gain)) > if_wrong:
                return worth, "which should lead to a new scene"
        return if_wrong, "whose rule is in doubt"

    def _blindly(self, place: Place, move: Move, kinds: Sorts, forecast: Forecast) -> float:
        """The worth of a step with no forecast, if it does anything. It may do as it last did."""
        if self._habits.may_be_home(move) and place is not self._chart.start:
            return 1.0
        _, nearness = self._appeal(place)
        tries, unbarred = self._habits.circumstances(kinds, place)
        if last := self._habits.last.get(kinds[-1]):
            nearness = max((lead.hope(place, last) for lead in self._leads), default=0)
        strangeness = 1 / (1 + self._habits.lately[kinds[-2:][0]])
        if forecast.patches is None:
            strangeness = max(strangeness, forecast.doubt)
            unbarred *= forecast.wonder
        return unbarred * max(NOVELTY / (1 + tries), nearness, CURIOSITY * strangeness)

    def again(self) -> list[Leg]:
        """Once `best` has found nothing: a way to repeat a step whose result may hide something.

        Where many places lead to one, it may matter which of them the way went through.
        """
        edges = [
            (place, move, edge.target)
            for place in self._trails
            for move, edge in place.edges.items()
            if edge.outcome == "playing" and edge.target is not place and self._may_take(move)
        ]
        inflow = Counter(target for *_, target in edges)

        def merit(place: Place, move: Move, target: Place) -> float:
            return inflow[target] / self._chart.commonness(place) / place.tries[move] ** 2

        if not edges:
            return []
        place, move, _ = max(edges, key=lambda edge: merit(*edge))
        return _unwound(((move, None), self._trails[place]))

    def _appeal(self, place: Place) -> tuple[float, float]:
        """For what is new in it, and for how near it seems to the goal."""
        if place not in self._appeals:
            nearness = max((lead.appeal(lead.distance(place)) for lead in self._leads), default=0)
            self._appeals[place] = NOVELTY / self._chart.commonness(place), nearness
        return self._appeals[place]

    def _after(self, place: Place, patches: tuple[Patch, ...]) -> Place:
        if not patches:
            return place
        if patches not in place.notes:
            place.notes[patches] = self._chart.place(place.screen.pasted(patches))
        after: Place = place.notes[patches]
        return after


def _unwound(trail: _Trail) -> list[Leg]:
    legs = []
    while trail:
        leg, trail = trail
        legs.append(leg)
    return legs[::-1]
