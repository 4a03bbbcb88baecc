"""Searches for a win, or failing that for a state that tests a guess at the goal.

Each search is bounded by steps. Three are breadth-first, and differ in which states they skip:

    sketch   those whose sketch has been seen. Fast, and blind to where things are.
    detail   those with no detail that is new for their sketch. Finds most rearrangements.
    exact    only repeats, so its plan is a shortest one.

The fourth, `guided`, is best-first, by the executable's own sub-goals and estimate of distance.
"""

import heapq
import itertools
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from .experience import Experience
from .model import LOST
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
"""While learning, a search that fails has more likely met a gap in the rules than a hard puzzle."""
LEAST_SKETCH_STEPS = 25_000
"""Even where a step is slow: large worlds are the ones that need this many."""
MOST_EFFORT = 300_000
"""Of one search, in steps of the usual cost. Any more may outlast the sandbox's patience."""
SHORTENING_STEPS = 40_000
SHORT_SEARCH_STEPS = 1_500
"""Before a long guided search: a short plan that is this easily found is the better one."""
GUESS_DIVISOR = 4
"""Most guesses are wrong or out of reach, so a blind search for one gets this much less."""
GREED = 3
"""How much more the estimated distance weighs than the actions already taken."""
STALENESS = 6
"""In actions: how far a guided search puts off a state with no new detail."""
MAX_GUIDED_AIMS = 3
_FAR = 1, 0
"""Any state ranks before this."""


@dataclass
class SearchResult:
    plan: list[Any] | None = None
    guess: str | None = None
    """The guess that the plan tests; None if it wins."""
    complete: bool = True
    """No state was skipped, other than repeats."""
    steps: int = 0
    states: int = 0
    """How many it reached."""
    best: tuple[Any, Trail] | None = None
    """The state that ranked first in a guided search, or else the furthest; and the way there."""


def find_goal(
    experience: Experience, state: Any, actions: Sequence[Any], budget: int, *, thorough: bool
) -> SearchResult:
    """Try ever finer searches until one finds a plan of at most `budget` actions."""
    model, spent, found = experience.model, 0, SearchResult()
    effort = model.effort(state, actions)
    aims = [aim for aim in dict.fromkeys(model.aims(state)) if aim not in experience.tested]
    if not aims:
        return found
    guides = [aim for aim in aims if model.can_guide(state, aim)][:MAX_GUIDED_AIMS]
    search = _Search(experience, state, actions, may_win="won" in aims)
    states, best = 0, None
    for kind, limit, aim in _schedule(effort, guides, thorough=thorough):
        found = search.run(
            budget, kind, limit if aim or search.may_win else limit // GUESS_DIVISOR, aim
        )
        spent, states = spent + found.steps * effort, max(states, found.states)
        best = found.best if aim or not guides else best
        if found.plan or found.complete:
            break
    if thorough and found.plan and not (found.guess or found.complete or guides or kind == "exact"):
        shorter = search.run(len(found.plan) - 1, "exact", SHORTENING_STEPS // effort)
        found = shorter if shorter.plan and not shorter.guess else found
    found.steps, found.states, found.best = spent, states, best
    return found


def _schedule(
    effort: int, guides: list[str], *, thorough: bool
) -> Iterator[tuple[SearchKind, int, str | None]]:
    """Yield each search to make, its limit, and the aim that guides it."""
    steps = STEPS if thorough else QUICK_STEPS
    if "won" in guides and not thorough:
        yield "guided", SHORT_SEARCH_STEPS // effort, "won"
    if guides:
        yield "sketch", SHORT_SEARCH_STEPS // effort, None
    for aim in guides:
        yield "guided", steps["guided"] // effort // len(guides), aim
    least = min(LEAST_SKETCH_STEPS, MOST_EFFORT // effort)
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


@dataclass(frozen=True)
class _Search:
    experience: Experience
    start: Any
    actions: Sequence[Any]
    may_win: bool
    """If so, a search that has reached a guess goes on, in the hope of a win."""

    def run(
        self, budget: int, kind: SearchKind, limit: int, aim: str | None = None
    ) -> SearchResult:
        model, found = self.experience.model, SearchResult()
        root, order = model.outline(self.start), itertools.count()
        is_new, seen = novelty(kind, root), {root}
        queue: list[tuple[Any, int, Any, Outline, Trail, int]] = [(0, 0, self.start, root, None, 1)]
        nearest = None
        while queue and found.steps < limit and (self.may_win or not found.plan):
            _, _, state, outline, trail, depth = heapq.heappop(queue)
            if (rank := self._rank(state, aim, 0, True) if aim else (-depth, 0)) < (
                nearest or _FAR
            ):
                nearest, found.best = rank, (state, trail)
            found.steps += len(self.actions)
            for action in self.actions:
                after, outcome = self.experience.step(state, outline, action)
                if outcome == "won":
                    found.plan, found.guess = unwind((action, trail)), None
                    return found
                if (
                    outcome != "playing"
                    or after is LOST
                    or (depth == 1 and model.is_dangerous(after))
                ):
                    continue
                if not found.plan and (guess := self._untested(after)):
                    found.plan, found.guess = unwind((action, trail)), guess
                if (reached := model.outline(after)) in seen:
                    continue
                seen.add(reached)
                is_fresh = is_new(reached)
                if depth < budget and (is_fresh or aim):
                    place = self._rank(after, aim, depth, is_fresh) if aim else depth
                    entry = place, next(order), after, reached, (action, trail), depth + 1
                    heapq.heappush(queue, entry)
                elif aim or not is_fresh:
                    found.complete = False
        found.complete, found.states = found.complete and not queue, len(seen)
        return found

    def _untested(self, state: Any) -> str | None:
        guesses = self.experience.model.guesses(state)
        return next((name for name in guesses if name not in self.experience.tested), None)

    def _rank(self, state: Any, aim: str, depth: int, is_fresh: bool) -> tuple[int, float]:
        """A state with more sub-goals achieved comes first, however far it seems."""
        model = self.experience.model
        distance = model.distance(state, aim) or 0
        return -model.subgoals(state), depth + GREED * distance + STALENESS * (not is_fresh)
