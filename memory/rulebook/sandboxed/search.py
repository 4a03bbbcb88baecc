"""Searches for a win, or failing that for a state that tests a guess at the goal.

Each search is bounded by steps. Three are breadth-first, and differ in which states they skip:

    sketch   those whose sketch has been seen. Fast, and blind to where things are.
    detail   those with no detail that is new for their sketch. Finds most rearrangements.
    exact    only repeats, so its plan is a shortest one.

The fourth, `guided`, is best-first, by the executable's own sub-goals and estimate of distance.

All but `exact` take states that differ only in their counters for repeats. Where a counter does
matter, they miss plans but make no wrong ones, as each step is simulated in full.
"""

import heapq
import itertools
import math
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from .experience import Experience
from .model import NO_STATE, WorldModel
from .options import Options
from .outlines import Outline

SearchKind = Literal["sketch", "guided", "detail", "exact"]
Trail = tuple[Any, "Trail"] | None
"""Actions, last first."""

STEPS: dict[SearchKind, int] = {
    "sketch": 200_000,
    "guided": 120_000,
    "detail": 100_000,
    "exact": 150_000,
}
QUICK_STEPS: dict[SearchKind, int] = {
    "sketch": 80_000,
    "guided": 24_000,
    "detail": 30_000,
    "exact": 15_000,
}
"""The lower limits used while learning, when a failed search usually means a missing rule."""
MIN_STEPS = 24_000
"""Of a guided or a sketch search, even where a step is slow: large worlds need this many."""
MAX_EFFORT = 300_000
"""The most work in one search, in typical steps. More might exceed the sandbox's time limit."""
SHORTENING_STEPS = 40_000
SHORT_SEARCH_STEPS = 1_500
"""The limit of a quick search for a short plan, made before a long guided one."""
GUESS_DIVISOR = 4
"""Most guesses are wrong or out of reach, so a blind search for one gets this much less."""
HEURISTIC_WEIGHT = 3
"""How much more the estimated distance weighs than the actions already taken."""
STALENESS = 6
"""In actions: how far a guided search puts off a state with no new detail."""
MAX_GUIDED_AIMS = 3


class Nearness(NamedTuple):
    """How near a state is to an aim. The lesser is the nearer."""

    lacking: int
    """Minus the number of sub-goals achieved."""
    distance: float
    """Infinite if the executable gives none."""


class Best(NamedTuple):
    """The state nearest to the aim in a guided search, or else the furthest from the start."""

    state: Any
    trail: Trail
    aim: str | None
    nearness: Nearness


@dataclass
class SearchResult:
    plan: list[Any] | None = None
    guess: str | None = None
    """The guess that the plan tests; None if it wins."""
    complete: bool = True
    """No state was skipped, other than repeats."""
    exhausted: bool = False
    """It ran out of states, counters aside, and not out of steps."""
    pruned: bool = False
    """It skipped a state that a finer search would not."""
    cut_short: bool = False
    """It left a state unexpanded, because no actions were left there."""
    steps: int = 0
    states: int = 0
    """How many it reached."""
    best: Best | None = None


def find_goal(
    experience: Experience, state: Any, options: Options, budget: int, *, thorough: bool
) -> SearchResult:
    """Try ever finer searches until one finds a plan of at most `budget` actions."""
    model, spent, found = experience.model, 0, SearchResult()
    effort = model.effort(state, options(state))
    aims = [aim for aim in dict.fromkeys(model.aims(state)) if aim not in experience.tested]
    if not aims:
        return SearchResult(exhausted=True)
    guides = [aim for aim in aims if model.can_guide(state, aim)][:MAX_GUIDED_AIMS]
    search = _Search(experience, state, options, may_win="won" in aims)
    states, best, exhausted, cut_short = 0, None, False, False
    covered = 0  # By a blind search that pruned nothing. A finer one would only repeat its steps.
    for kind, most, aim in _schedule(effort, guides, thorough=thorough):
        limit = most if aim or search.may_win else most // GUESS_DIVISOR
        if not aim and limit <= covered and not (kind == "exact" and model.counters):
            continue
        found = search.run(budget, kind, limit, aim)
        spent, states = spent + found.steps * effort, max(states, found.states)
        exhausted |= found.exhausted
        cut_short |= found.cut_short
        if not (aim or found.pruned):
            covered = limit
        if not guides or aim == guides[0]:
            best = found.best
        if found.plan or found.complete:
            break
    if thorough and found.plan and not (found.guess or found.complete or guides or kind == "exact"):
        shorter = search.run(len(found.plan) - 1, "exact", SHORTENING_STEPS // effort)
        found = shorter if shorter.plan and not shorter.guess else found
    found.steps, found.states, found.best, found.exhausted = spent, states, best, exhausted
    found.cut_short = cut_short
    return found


def nearness(model: WorldModel, state: Any, aim: str) -> Nearness:
    distance = model.distance(state, aim)
    return Nearness(-model.subgoals(state), math.inf if distance is None else distance)


def _schedule(
    effort: int, guides: list[str], *, thorough: bool
) -> Iterator[tuple[SearchKind, int, str | None]]:
    """Yield each search to make, its limit, and the aim that guides it."""
    steps = STEPS if thorough else QUICK_STEPS
    least = min(MIN_STEPS, MAX_EFFORT // effort)
    if "won" in guides and not thorough:
        yield "guided", SHORT_SEARCH_STEPS // effort, "won"
    if guides:
        yield "sketch", SHORT_SEARCH_STEPS // effort, None
    for aim in guides:
        yield "guided", max(steps["guided"] // effort, least) // len(guides), aim
    yield "sketch", max(steps["sketch"] // effort, least), None
    yield "detail", steps["detail"] // effort, None
    yield "exact", steps["exact"] // effort, None


def unwind(trail: Trail) -> list[Any]:
    actions = []
    while trail:
        action, trail = trail
        actions.append(action)
    return actions[::-1]


def novelty(kind: SearchKind, root: Outline) -> Callable[[Outline], bool]:
    """Return a test of whether an outline is new to this kind of search. It remembers each."""
    seen: dict[Hashable, set[Hashable]] = {root[0]: set()}
    changes: dict[frozenset[Hashable], frozenset[Hashable]] = {}

    def is_new(outline: Outline) -> bool:
        if kind == "exact":
            return True
        sketch, details = outline
        known = seen.get(sketch)
        if kind == "sketch":
            seen[sketch] = set()
            return known is None
        if details not in changes:
            changes[details] = details - root[1]
        if known is not None and changes[details] <= known:
            return False
        seen.setdefault(sketch, set()).update(changes[details])
        return True

    return is_new


class _Node(NamedTuple):
    state: Any
    key: Outline
    """What tells it from a repeat."""
    trail: Trail
    depth: int
    nearness: Nearness


@dataclass(frozen=True)
class _Search:
    experience: Experience
    start: Any
    options: Options
    may_win: bool
    """If so, a search that has reached a guess goes on, in the hope of a win."""

    def run(
        self, budget: int, kind: SearchKind, limit: int, aim: str | None = None
    ) -> SearchResult:
        model, order = self.experience.model, itertools.count()
        skips_counters = bool(model.counters) and kind != "exact"
        identify = model.situation if skips_counters else model.outline
        root = self._node(self.start, identify(self.start), None, 0, aim)
        found = SearchResult()
        is_new, depths = novelty(kind, root.key), {root.key: 0}
        queue: list[tuple[Any, int, _Node]] = [(0, 0, root)]
        while queue and found.steps < limit and (self.may_win or not found.plan):
            node = heapq.heappop(queue)[-1]
            actions, depth = self.options(node.state), node.depth + 1
            outline = model.outline(node.state) if skips_counters else node.key
            found.steps += len(actions)
            for action in actions:
                after, outcome = self.experience.step(node.state, outline, action)
                trail = action, node.trail
                if outcome == "won":
                    found.plan, found.guess = unwind(trail), None
                    found.complete = not (found.pruned or skips_counters)
                    return found
                if (
                    outcome != "playing"
                    or after is NO_STATE
                    or (depth == 1 and model.is_dangerous(after))
                ):
                    continue
                if found.best is None or node.nearness < found.best.nearness:  # No dead end.
                    found.best = Best(node.state, node.trail, aim, node.nearness)
                if not found.plan and (guess := self._untested(after)):
                    found.plan, found.guess = unwind(trail), guess
                # A guided search may come by a shorter way later, with more left on a counter.
                known = depths.get(key := identify(after))
                if known is not None and not (skips_counters and depth < known):
                    continue
                depths[key] = depth
                is_fresh = is_new(key)
                found.cut_short |= depth >= budget
                if depth < budget and (is_fresh or aim):
                    reached = self._node(after, key, trail, depth, aim)
                    rank = _rank(reached, is_fresh=is_fresh) if aim else depth
                    heapq.heappush(queue, (rank, next(order), reached))
                elif aim or not is_fresh:
                    found.pruned = True
        found.exhausted, found.states = not (queue or found.pruned), len(depths)
        found.complete = found.exhausted and not skips_counters
        return found

    def _node(self, state: Any, key: Outline, trail: Trail, depth: int, aim: str | None) -> _Node:
        near = nearness(self.experience.model, state, aim) if aim else Nearness(0, -depth)
        return _Node(state, key, trail, depth, near)

    def _untested(self, state: Any) -> str | None:
        guesses = self.experience.model.guesses(state)
        return next((name for name in guesses if name not in self.experience.tested), None)


def _rank(node: _Node, *, is_fresh: bool) -> tuple[int, float]:
    """A state with more sub-goals achieved comes first, however far it seems."""
    lacking, distance = node.nearness
    estimate = 0 if distance == math.inf else distance
    return lacking, node.depth + HEURISTIC_WEIGHT * estimate + STALENESS * (not is_fresh)
