"""Finds the nearest dispute: a step for which rulebooks predict different things."""

from collections import deque
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

from .model import NO_STATE
from .outlines import Outline, freeze
from .search import Trail, novelty, unwind
from .tracking import Tracker, claim

STEPS = 1_500
"""Of one search. Each may be put to every rulebook."""


class Dispute(NamedTuple):
    plan: list[Any]
    context: Hashable


def find_dispute(
    trackers: Sequence[Tracker], actions: Sequence[Any], depth: int, settled: set[Hashable]
) -> Dispute | None:
    """Search the first tracker's executable, breadth-first, to at most `depth` actions.

    Asking every rulebook about every step would be slow, so they are asked once for each context.
    One in which they agree is added to `settled`.
    """
    model, start = trackers[0].model, trackers[0].state
    root = model.outline(start)
    is_new, steps = novelty("detail", root), STEPS // model.effort(start, actions)
    queue: deque[tuple[Any, Outline, Trail, int]] = deque([(start, root, None, 1)])
    while queue and steps > 0:
        state, outline, trail, length = queue.popleft()
        steps -= len(actions)
        for action in actions:
            after, outcome = model.step(state, action)
            if outcome == "lost" or after is NO_STATE or model.risk(state, after):
                continue
            contexts = (context for context, *_ in model.experiments(state, action, after))
            context = freeze(action), *contexts
            if context not in settled:
                plan = unwind((action, trail))
                if _is_disputed(trackers, plan):
                    return Dispute(plan, context)
                settled.add(context)
            if outcome == "playing" and length < depth:
                reached = model.outline(after)
                if reached != outline and is_new(reached):
                    queue.append((after, reached, (action, trail), length + 1))
    return None


def _is_disputed(trackers: Sequence[Tracker], plan: list[Any]) -> bool:
    """Whether the rulebooks disagree on the plan's last step, and none predicts a loss."""
    claims = []
    for tracker in trackers:
        state = tracker.state
        for action in plan[:-1]:
            state, _ = tracker.model.step(state, action)
        claims.append(claim(tracker.model.predict(state, plan[-1])[1]))
    return any(c != claims[0] for c in claims) and all(outcome != "lost" for _, outcome in claims)
