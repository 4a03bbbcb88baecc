"""The atlas: all that real steps have shown of a world of screens. It is a fold of those steps."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any

from .gauges import Gauge, Watch
from .graph import Chart
from .pixels import Screen, is_screen
from .rewrites import Rewrites
from .scenes import Move, is_move
from .tendencies import Habits

Step = tuple[Move, Screen, str]
Attempt = tuple[Screen, list[Step]]
"""An episode's opening, and its steps."""


def can_chart(start: Any, steps: Sequence[Sequence[Any]]) -> bool:
    """Whether an episode shows screens of one size, and each action is a key or a pointer."""

    def size(observation: Any) -> tuple[int, int] | None:
        rows = observation["frame"] if is_screen(observation) else None
        return rows and (len(rows), len(rows[0]))

    opening = size(start)
    return bool(opening) and all(is_move(s[0]) and size(s[1]) == opening for s in steps)


@dataclass
class Level:
    number: int
    watch: Watch
    chart: Chart
    attempts: list[Attempt] = field(default_factory=list)


class Atlas:
    level: Level
    """The one being played."""

    def __init__(self) -> None:
        self.levels: dict[Hashable, Level] = {}
        self.rewrites, self.habits = Rewrites(), Habits()
        self._folded: list[tuple[Any, list[Sequence[Any]]]] = []

    @property
    def chart(self) -> Chart:
        return self.level.chart

    def extended(self, episodes: Sequence[tuple[Any, Sequence[Sequence[Any]]]]) -> "Atlas":
        """An atlas of these episodes' starts and steps: this one, if it holds their beginning."""
        count = len(self._folded)
        if count:
            start, steps = self._folded[-1]
            same, given = episodes[count - 1] if count <= len(episodes) else (None, ())
            if start != same or steps != [tuple(step) for step in given[: len(steps)]]:
                return Atlas().extended(episodes)
            for step in given[len(steps) :]:
                self.record(*step)
        for start, given in episodes[count:]:
            self.begin(start)
            for step in given:
                self.record(*step)
        return self

    def begin(self, observation: Any) -> None:
        opening, number = Screen.of(observation), observation["level"]
        key = number, opening.width, opening.height
        if key not in self.levels:
            known = self._inherited(opening)
            self.levels[key] = Level(number, Watch(known), Chart(opening, known))
        moved_on = bool(self._folded) and self.level is not self.levels[key]
        if moved_on:
            self.chart.forget()
        self.habits.begin(new_level=moved_on)
        self.level = self.levels[key]
        self.level.attempts.append((opening, []))
        self.chart.begin(opening)
        self._folded.append((observation, []))

    def record(self, action: Any, observation: Any, outcome: str) -> None:
        self._folded[-1][1].append((action, observation, outcome))
        level, move, screen = self.level, Move.of(action), Screen.of(observation)
        opening, steps = level.attempts[-1]
        before = steps[-1][1] if steps else opening
        if outcome == "playing" and level.watch.see(before, move, screen, opening):
            level.chart = self._redrawn(level)
        steps.append((move, screen, outcome))
        lasting = self.habits.is_lasting(move)
        passage = level.chart.record(move, screen, outcome, lasting=lasting)
        if passage.timed_out:
            return
        self.habits.record(move, passage, outcome, level.chart.start)
        if (
            move == self.habits.home
            and outcome == "playing"
            and passage.target is not level.chart.start
        ):
            level.chart.begin(screen)  # A level need not restart quite as it first appeared.
        if lasting and passage.origin.tries[move] == 1 and not self.habits.may_be_home(move):
            after = passage.target if outcome == "playing" else None
            self.rewrites.learn(passage.origin, move, after, fresh=passage.fresh)

    def _inherited(self, opening: Screen) -> list[Gauge]:
        """The last level's gauges, where this one opens looking the same."""
        if not self._folded:
            return []
        last = self.level.attempts[0][0]
        return [g for g in self.chart.gauges if last.cut(g.box) == opening.cut(g.box)]

    def _redrawn(self, level: Level) -> Chart:
        chart = Chart(level.attempts[0][0], level.watch.gauges)
        for opening, steps in level.attempts:
            chart.begin(opening)
            for move, screen, outcome in steps:
                chart.record(move, screen, outcome, lasting=self.habits.is_lasting(move))
        return chart
