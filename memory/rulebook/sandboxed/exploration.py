"""Finds the nearest experiment: a step in a context in which none has been taken."""

import heapq
import itertools
from typing import Any, NamedTuple

from .experience import Experience
from .model import NO_STATE, Experiment
from .options import Options
from .outlines import Outline, freeze
from .search import Trail, novelty, unwind

STEPS = 30_000
STEPS_ONCE_FOUND = 4_000
"""The lower limit on steps that applies once any experiment has been found."""
LOSS_DELAY = 20
MAX_PREDICTED_STEPS = 60_000


class ExperimentPlan(NamedTuple):
    plan: list[Any]
    description: str
    """Of the context in which the plan's last action is new."""


class _PredictedStep(NamedTuple):
    """A step as the executable predicts it. Cached, since successive searches repeat steps."""

    after: Any
    situation: Outline | None
    """None if there is no going on from there."""
    risk: int
    experiments: list[Experiment]
    """The most urgent last."""


def find_experiment(
    experience: Experience, start: Any, options: Options, budget: int
) -> ExperimentPlan | None:
    """Search in order of cost: actions, plus the delays for risk and for dull contexts."""
    model = experience.model
    root, effort = model.situation(start), model.effort(start, options(start))
    is_new, order = novelty("detail", root), itertools.count()
    queue: list[tuple[int, int, int, Any, Outline, Trail]] = [
        (0, next(order), 0, start, root, None)
    ]
    predicted_steps = experience.predicted_steps
    if len(predicted_steps) > MAX_PREDICTED_STEPS:
        predicted_steps.clear()
    best, lowest, steps = None, float("inf"), 0
    while queue and steps < (STEPS_ONCE_FOUND if best else STEPS):
        cost, _, depth, state, situation, trail = heapq.heappop(queue)
        if cost + 1 >= lowest:
            break
        actions, outline = options(state), model.outline(state) if model.counters else situation
        steps += len(actions) * effort
        for action in actions:
            name = freeze(action)
            predicted = predicted_steps.get((outline, name)) if depth else None
            if predicted is None:
                predicted = _predict_step(experience, state, outline, action)
                if depth:  # The real state may hold more than its outline shows.
                    predicted_steps[outline, name] = predicted
            after, reached, risk, experiments = predicted
            is_dangerous = depth == 0 and risk < LOSS_DELAY and model.is_dangerous(after)
            price = cost + 1 + risk + LOSS_DELAY * is_dangerous
            while experiments and experiments[-1][0] in experience.tried:
                experiments.pop()
            if experiments and price + experiments[-1][1] < lowest:
                _, delay, description = experiments[-1]
                best, lowest = ExperimentPlan(unwind((action, trail)), description), price + delay
            if reached and depth + 1 < budget and is_new(reached):
                entry = price, next(order), depth + 1, after, reached, (action, trail)
                heapq.heappush(queue, entry)
    return best


def _predict_step(
    experience: Experience, state: Any, outline: Outline, action: Any
) -> _PredictedStep:
    model = experience.model
    after, outcome = experience.step(state, outline, action)
    untried = [e for e in model.experiments(state, action, after) if e[0] not in experience.tried]
    return _PredictedStep(
        after,
        model.situation(after) if outcome == "playing" and after is not NO_STATE else None,
        model.risk(state, after) + LOSS_DELAY * (outcome == "lost"),
        sorted(untried, key=lambda experiment: experiment[1])[::-1],
    )
