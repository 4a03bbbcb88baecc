"""Aims: the two ways of valuing an untried step, each from 0 to 1."""

from statistics import fmean

from ..knowledge import Knowledge
from ..step_statistics import StepStatistics
from .expectations import Expectation
from .heuristics import Heuristic

NOVELTY = 0.3
"""The worth of a fact never seen, where 1 is that of a sort of step never tried."""
FORESEEN, FORESEEN_AFTER_A_WIN = 0.6, 0.18
"""What is left of it if it is forecast. After a win, more is known of where to look."""
SHALLOW = 12
"""Solutions tend to be short. So deep, a mere combination of known facts is worth half as much."""
STRAY = 0.05
"""A forecast that fails about this seldom is more likely sound, but for one odd place."""

PATIENCE = 40
"""The tries in one level that halve the hope that a key will end it."""
IDLE_KEY = 0.25
"""A world offers no key for nothing, so one that has done nothing yet has this much chance."""
BYSTANDER = 0.2
"""What is left of the hope in a key once another step has won a level."""

SIDEWAYS = 0.5
"""What is left of the worth of a step that may get no nearer."""
PASSING = 0.15
"""And of one that is forecast not to, since the search can look beyond it without going there."""
GUESS_VOTES = 6
"""A guess at a step's result counts as much as so many of the changes that its kind has made."""
FAMILIAR = 4
"""How fast a step loses its worth on a plateau as it is tried with the same facts."""


class Novelty:
    """Width-based search: it seeks facts never seen, and tries each kind of step with each fact."""

    purpose = "to see something new"

    def __init__(self, knowledge: Knowledge) -> None:
        self._graph, self._statistics = knowledge.graph, knowledge.statistics

    def worth(self, step: Expectation, depth: int) -> float:
        familiarity = self._statistics.familiarity(step.sort, step.place)
        novelty = _novelty(familiarity + 1, depth)
        worth = self._foreseen(step, depth, novelty) if step.trusted else self._blind(step, novelty)
        return max(worth, self._unlocking(step) / (1 + familiarity) ** 2)

    def _blind(self, step: Expectation, novelty: float) -> float:
        statistics, sort, chance = self._statistics, step.sort, step.discovery
        if sort.family not in statistics.effective:
            chance = max(chance, IDLE_KEY * _hope(statistics, step))
        tries = statistics.tries[sort.kind if step.move.is_click else sort.group]
        return chance * max(novelty, 1 / (1 + tries) ** 2)

    def _foreseen(self, step: Expectation, depth: int, novelty: float) -> float:
        if_wrong = novelty * _surprise(step)
        if step.target is None or step.target.visited:
            return if_wrong
        share = FORESEEN_AFTER_A_WIN if self._statistics.winners else FORESEEN
        return max(if_wrong, share * _novelty(self._graph.commonness(step.target), depth))

    def _unlocking(self, step: Expectation) -> float:
        """The chance that new facts have unlocked a key: one that won before, or met a rare bar."""
        statistics, sort = self._statistics, step.sort
        if step.move.is_click or not (sort.is_contact or sort.family not in statistics.effective):
            return 0.0
        tries = statistics.tries[sort.group]
        if sort.group in statistics.winners:
            return 1 / (1 + tries / PATIENCE)
        barred = sort.is_contact and step.target is step.place
        return float((1 + tries) ** -1.5) if barred else 0.0


class Descent:
    """Greedy best-first search, by the rank that a step's result would have among the visited."""

    purpose = "to get nearer to a guess at the goal"

    def __init__(self, knowledge: Knowledge, heuristic: Heuristic) -> None:
        self._statistics, self.heuristic = knowledge.statistics, heuristic

    def worth(self, step: Expectation, depth: int) -> float:
        distance = self.heuristic.distance(step.place)
        worth = self._foreseen(step, distance) if step.trusted else self._blind(step, distance)
        idle = step.target is step.place and not step.sort.is_contact
        if idle or not step.trusted:
            hope = _hope(self._statistics, step)
            return max(worth, SIDEWAYS * hope * self.heuristic.appeal(distance) ** 3)
        return worth

    def _foreseen(self, step: Expectation, distance: float) -> float:
        if_wrong = self.heuristic.appeal(distance) ** 2 * _surprise(step)
        if step.target is None or step.target.visited:
            return if_wrong
        reached = self.heuristic.distance(step.target)
        appeal = self.heuristic.appeal(reached)
        return max(if_wrong, appeal**2 * (appeal if reached < distance else PASSING))

    def _blind(self, step: Expectation, distance: float) -> float:
        appeal = self.heuristic.appeal
        gains = [
            appeal(distance + shift) ** 2 * (1 if shift < 0 else SIDEWAYS)
            for shift in self._shifts(step, distance)
        ]
        familiarity = self._statistics.familiarity(step.sort, step.place)
        expected = step.discovery * fmean([appeal(distance) ** 2, *gains])
        return float(expected / (1 + FAMILIAR * familiarity) ** 0.5)

    def _shifts(self, step: Expectation, distance: float) -> list[float]:
        """It may do as its kind did before, or as much in the right direction, or as guessed."""
        measure, changes = self.heuristic.distance, self._statistics.changes.get(step.sort.kind, ())
        shifts = [measure(after) - measure(before) for before, after in changes]
        if shifts:
            shifts.append(-max(map(abs, shifts)))
        if step.target and step.target is not step.place:
            shifts += [measure(step.target) - distance] * GUESS_VOTES
        return shifts


Aim = Novelty | Descent


def _novelty(occurrences: int, depth: int) -> float:
    return NOVELTY if occurrences == 1 else NOVELTY / occurrences / (1 + depth / SHALLOW)


def _surprise(step: Expectation) -> float:
    return step.discovery**2 / (step.discovery + STRAY)


def _hope(statistics: StepStatistics, step: Expectation) -> float:
    """That a key ends the level, which it may do in just one scene with no sign in any other."""
    if step.move.is_click:
        return 0.0
    key, winners = step.sort.family, statistics.winners
    has_won = key in winners and step.sort.group in winners
    share = BYSTANDER if winners and not has_won else 1
    return share / (1 + statistics.tries[key] / PATIENCE)
