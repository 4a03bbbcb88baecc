"""Finds the counters in an executable's state, such as a count of moves or the cells of a gauge.

It takes one random walk in the executable, and tries several actions at each step. A *tick* is a
change that most of those that do anything make alike. A place is a counter if it ticks more often
than the choice of action decides it, and does not go round in a short cycle, as a patrol does.
"""

import itertools
import random
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator
from typing import Any, NamedTuple

from .model import NO_STATE, WorldModel
from .options import Options
from .outlines import freeze
from .places import Overlay, Place, changes

LONGEST_WALK = 400
STEPS = 20_000
"""Of the usual cost, in the whole walk."""
ACTIONS_COMPARED = 6
PATIENCE = 12
"""The walk ends after this many steps if it has found no counter."""
MIN_TICKS = 3
"""Fewer may be chance. And a step that undoes this many is a refill, which tells nothing."""
LONGEST_CYCLE = 16
"""A place that comes back to a value after more than this is a counter that ran out."""


class _Step(NamedTuple):
    after: Any
    goes_on: bool
    changes: dict[Place, Hashable]
    """The new value in each place."""


class _ChangeCounts:
    def __init__(self) -> None:
        self.first: dict[Place, Any] = {}
        """The value that each place had before it changed."""
        self.ticks: defaultdict[Place, list[int]] = defaultdict(list)
        """When each ticked."""
        self.choices: Counter[Place] = Counter()
        """How often the action decided each."""
        self.values: dict[Place, set[Hashable]] = {}
        self.cyclic: set[Place] = set()

    def is_counter(self, place: Place) -> bool:
        return len(self.ticks.get(place, ())) > self.choices[place] and place not in self.cyclic

    def is_refill(self, step: _Step) -> bool:
        undone = {
            self.ticks[place][-1]
            for place, value in step.changes.items()
            if self.is_counter(place) and value in self.values[place]
        }
        return len(undone) >= MIN_TICKS

    def add(self, now: int, steps: list[_Step], ticks: dict[Place, Hashable]) -> None:
        self.choices.update({place for step in steps for place in step.changes} - ticks.keys())
        for place, value in ticks.items():
            values = self.values.setdefault(place, {freeze(self.first[place])})
            if value in values and len(values) <= LONGEST_CYCLE:
                self.cyclic.add(place)
            values.add(value)
            self.ticks[place].append(now)


def find_counters(model: WorldModel, opening: Any, options: Options) -> Overlay:
    """Return the value that each counter has at the opening."""
    counters = Overlay()
    if model.has_outline or opening is NO_STATE:  # Its own outline says what tells states apart.
        return counters
    try:
        counts, chosen = _walk(model, opening, options)
    except Exception:  # noqa: BLE001 - the executable's own classes may refuse to be compared.
        return counters
    places = [place for place in counts.ticks if place and counts.is_counter(place)]
    if len({now for place in places for now in counts.ticks[place]} & chosen) >= MIN_TICKS:
        for place in places:
            counters.put(place, counts.first[place])
    return counters


def _walk(model: WorldModel, state: Any, options: Options) -> tuple[_ChangeCounts, set[int]]:
    """Return what changed, and the times at which there was more than one thing to do."""
    counts, chosen, rng = _ChangeCounts(), set(), random.Random(0)
    left = STEPS // model.effort(state, options(state))
    for now in range(LONGEST_WALK):
        if left <= 0 or (now >= PATIENCE and not any(map(counts.is_counter, counts.ticks))):
            break
        actions = options(state)
        left -= len(actions)
        tried = _steps(model, state, rng.sample(actions, len(actions)), counts)
        steps = list(itertools.islice(tried, ACTIONS_COMPARED))
        votes = Counter(change for step in steps for change in step.changes.items())
        ticks = {place: value for (place, value), n in votes.items() if 2 * n > len(steps)}
        onward = [s for s in steps if s.goes_on and ticks.items() <= s.changes.items()]
        if not onward:
            break
        counts.add(now, steps, ticks)
        if len(steps) > 1:
            chosen.add(now)
        state = onward[0].after
    return counts, chosen


def _steps(
    model: WorldModel, state: Any, actions: list[Any], counts: _ChangeCounts
) -> Iterator[_Step]:
    """Yield the steps that change something, other than refills."""
    for action in actions:
        after, outcome = model.step(state, action)
        step = _Step(after, outcome == "playing", {})
        for place, old, new in () if after is NO_STATE else changes(state, after):
            counts.first.setdefault(place, old)
            step.changes[place] = freeze(new)
        if step.changes and not counts.is_refill(step):
            yield step
