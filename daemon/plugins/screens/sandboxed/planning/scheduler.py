"""Alternates between objectives, so that a false heuristic wastes only its share of the actions.

A turn opens with a thorough search, and goes on with quick ones.
"""

import random
from collections.abc import Collection, Sequence

from ..knowledge import Knowledge
from ..measures import Measure
from ..scenes import Move
from .heuristics import Heuristic, heuristics
from .objectives import Descent, Novelty, Objective
from .options import Options
from .search import Candidate, Search, SearchLimits

TURN_SEARCHES, TURN_ACTIONS = 8, 40
"""A turn ends after this many searches or actions without progress."""
STALE = 30
"""A heuristic's share falls with the root of the actions since it made progress, in these units."""
EXHAUSTED = 0.0006
"""A heuristic that finds no better rate gives up its turn."""
NEARLY = 0.7
"""A quick search stops at this share of the last rate."""

QUICK, THOROUGH = SearchLimits(250, 1500), SearchLimits(800, 4500)
FIRST_CREDIT, CREDIT_PER_ACTION, DEEP, MAX_CREDIT = 4000, 50, 6000, 8000
"""Each action earns simulated steps towards a deep search, which bounds the average time."""


class Scheduler:
    """For one episode, with one graph and one goal."""

    def __init__(self, knowledge: Knowledge, options: Options, goal: Sequence[Measure]) -> None:
        self._knowledge, self._options = knowledge, options
        self.graph, self.goal = knowledge.graph, goal
        self._heuristics = heuristics(goal, self.graph)
        self.objective: Objective = Novelty(knowledge)
        self._searches_left = self._ends_at = 0
        self._quick = QUICK
        self._credit, self._credited_at = FIRST_CREDIT, self.graph.steps

    def best_candidate(self, rng: random.Random, excluded: Collection[Move]) -> Candidate:
        for heuristic in self._heuristics:
            heuristic.update()
        informative = [heuristic for heuristic in self._heuristics if heuristic.is_informative]
        if self._searches_left:
            self._reward([heuristic for heuristic in informative if not heuristic.stagnation])
        if self._searches_left and self.graph.steps <= self._ends_at:
            found = self._search_quickly(excluded)
        else:
            self._give_turn(self._drawn(informative, rng))
            found = self._search_thoroughly(excluded)
        self._searches_left -= 1
        if isinstance(self.objective, Descent) and found.rate < EXHAUSTED:
            self.objective = Novelty(self._knowledge)
            return self._search_thoroughly(excluded)
        return found

    def _reward(self, progressing: list[Heuristic]) -> None:
        """Progress prolongs a heuristic's turn. One that outweighs novelty even takes the turn."""
        if best := max(progressing, key=lambda heuristic: heuristic.weight, default=None):
            if isinstance(self.objective, Descent) and self.objective.heuristic is best:
                self._give_turn(self.objective)
            elif best.weight > 1:
                self._give_turn(Descent(self._knowledge, best))
                self._quick = QUICK

    def _drawn(self, informative: list[Heuristic], rng: random.Random) -> Objective:
        aims: list[Objective] = [
            Novelty(self._knowledge),
            *(Descent(self._knowledge, h) for h in informative),
        ]
        shares = [h.weight / (1 + h.stagnation / STALE) ** 0.5 for h in informative]
        return rng.choices(aims, [1, *shares])[0]

    def _give_turn(self, objective: Objective) -> None:
        self.objective = objective
        self._searches_left, self._ends_at = TURN_SEARCHES, self.graph.steps + TURN_ACTIONS

    def _search_quickly(self, excluded: Collection[Move]) -> Candidate:
        found = Search(self._knowledge, self._options, self.objective, excluded).best(self._quick)
        if found.rate < self._quick.enough:
            self._quick = self._quick._replace(enough=NEARLY * found.rate)
        return found

    def _search_thoroughly(self, excluded: Collection[Move]) -> Candidate:
        earned = CREDIT_PER_ACTION * (self.graph.steps - self._credited_at)
        self._credit, self._credited_at = min(self._credit + earned, MAX_CREDIT), self.graph.steps
        limits = THOROUGH._replace(simulated=self._credit) if self._credit >= DEEP else THOROUGH
        search = Search(self._knowledge, self._options, self.objective, excluded)
        found = search.best(limits)
        self._credit -= max(0, search.simulated - THOROUGH.simulated)
        self._quick = QUICK._replace(enough=NEARLY * found.rate, max_worth=search.max_worth)
        return found
