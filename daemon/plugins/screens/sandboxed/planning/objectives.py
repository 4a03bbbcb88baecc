"""The two objectives, novelty and descent. Each values an untried step from 0 to 1."""

from statistics import fmean

from ..knowledge import Knowledge
from ..step_statistics import StepStatistics
from .expectations import Expectation
from .heuristics import Heuristic

NOVELTY = 0.3
"""The worth of a fact never seen, where a class of step never tried is worth 1."""
FORESEEN, FORESEEN_AFTER_A_WIN = 0.6, 0.18
"""The factor on that worth if the fact is only forecast, before and after a first win."""
SHALLOW = 12
"""The depth at which a new combination of known facts is worth half as much."""
STRAY = 0.05
"""A forecast that fails about this rarely is treated as sound."""

PATIENCE = 40
"""After this many tries in a level, a key's chance of winning it is halved."""
IDLE_KEY = 0.25
"""The chance that a key which has done nothing so far will do something."""
NON_WINNING_KEY = 0.2
"""The factor on a key's chance of winning, once another step has won a level."""

SIDEWAYS = 0.5
"""The factor on the worth of a step that may get no nearer to the goal."""
PASSING = 0.15
"""The factor for a step that is forecast to get no nearer. The search can look past it."""
GUESS_VOTES = 6
"""The weight of a forecast result, against 1 for each change that its kind has made."""
FAMILIAR = 4
"""How fast a step loses its worth on a plateau as it is tried with the same facts."""


class Novelty:
    """Width-based search: it seeks facts never seen, and tries each kind of step with each fact."""

    purpose = "to see something new"

    def __init__(self, knowledge: Knowledge) -> None:
        self._graph, self._statistics = knowledge.graph, knowledge.statistics

    def worth(self, step: Expectation, depth: int) -> float:
        familiarity = self._statistics.familiarity(step.step_class, step.place)
        novelty = _novelty(familiarity + 1, depth)
        worth = self._foreseen(step, depth, novelty) if step.trusted else self._blind(step, novelty)
        return max(worth, self._unlocking(step) / (1 + familiarity) ** 2)

    def _blind(self, step: Expectation, novelty: float) -> float:
        statistics, step_class, chance = self._statistics, step.step_class, step.discovery
        if step_class.family not in statistics.effective:
            chance = max(chance, IDLE_KEY * _win_chance(statistics, step))
        tries = statistics.tries[step_class.kind if step.move.is_click else step_class.group]
        return chance * max(novelty, 1 / (1 + tries) ** 2)

    def _foreseen(self, step: Expectation, depth: int, novelty: float) -> float:
        if_wrong = novelty * _surprise(step)
        if step.target is None or step.target.visited:
            return if_wrong
        share = FORESEEN_AFTER_A_WIN if self._statistics.winners else FORESEEN
        return max(if_wrong, share * _novelty(self._graph.commonness(step.target), depth))

    def _unlocking(self, step: Expectation) -> float:
        """The chance that new facts have unlocked a key: one that won before, or met a rare bar."""
        statistics, step_class = self._statistics, step.step_class
        if step.move.is_click or not (
            step_class.is_contact or step_class.family not in statistics.effective
        ):
            return 0.0
        tries = statistics.tries[step_class.group]
        if step_class.group in statistics.winners:
            return 1 / (1 + tries / PATIENCE)
        barred = step_class.is_contact and step.target is step.place
        return float((1 + tries) ** -1.5) if barred else 0.0


class Descent:
    """Greedy best-first search, by the rank that a step's result would have among the visited."""

    purpose = "to get nearer to a guess at the goal"

    def __init__(self, knowledge: Knowledge, heuristic: Heuristic) -> None:
        self._statistics, self.heuristic = knowledge.statistics, heuristic

    def worth(self, step: Expectation, depth: int) -> float:
        distance = self.heuristic.distance(step.place)
        worth = self._foreseen(step, distance) if step.trusted else self._blind(step, distance)
        idle = step.target is step.place and not step.step_class.is_contact
        if idle or not step.trusted:
            win_chance = _win_chance(self._statistics, step)
            return max(worth, SIDEWAYS * win_chance * self.heuristic.appeal(distance) ** 3)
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
        familiarity = self._statistics.familiarity(step.step_class, step.place)
        expected = step.discovery * fmean([appeal(distance) ** 2, *gains])
        return float(expected / (1 + FAMILIAR * familiarity) ** 0.5)

    def _shifts(self, step: Expectation, distance: float) -> list[float]:
        """It may do as its kind did before, or as much in the right direction, or as guessed."""
        measure, changes = (
            self.heuristic.distance,
            self._statistics.changes.get(step.step_class.kind, ()),
        )
        shifts = [measure(after) - measure(before) for before, after in changes]
        if shifts:
            shifts.append(-max(map(abs, shifts)))
        if step.target and step.target is not step.place:
            shifts += [measure(step.target) - distance] * GUESS_VOTES
        return shifts


Objective = Novelty | Descent


def _novelty(occurrences: int, depth: int) -> float:
    return NOVELTY if occurrences == 1 else NOVELTY / occurrences / (1 + depth / SHALLOW)


def _surprise(step: Expectation) -> float:
    return step.discovery**2 / (step.discovery + STRAY)


def _win_chance(statistics: StepStatistics, step: Expectation) -> float:
    """Return the chance that a key wins the level here, even if it does nothing elsewhere."""
    if step.move.is_click:
        return 0.0
    key, winners = step.step_class.family, statistics.winners
    has_won = key in winners and step.step_class.group in winners
    share = NON_WINNING_KEY if winners and not has_won else 1
    return share / (1 + statistics.tries[key] / PATIENCE)
