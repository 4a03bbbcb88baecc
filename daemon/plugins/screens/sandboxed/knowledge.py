"""All that real steps have shown of a world of screens. It is a fold of those steps."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from typing import Any, NamedTuple

from .classes import StepClass
from .forecasts.obstacles import Obstacles
from .forecasts.precedents import Precedents
from .forecasts.rewrites import Rewrites
from .forecasts.stamps import Stamps
from .gauges import Gauge, GaugeFinder
from .graph import Graph, Place, Traversal
from .pixels import Screen, is_screen
from .reversals import Reversals
from .scenes import Move, is_move
from .step_statistics import StepStatistics


def is_learnable(start: Any, steps: Sequence[Sequence[Any]]) -> bool:
    """Whether an episode shows screens of one size, and each action is a key or a click."""

    def size(observation: Any) -> tuple[int, int] | None:
        rows = observation["frame"] if is_screen(observation) else None
        return rows and (len(rows), len(rows[0]))

    opening = size(start)
    return bool(opening) and all(is_move(s[0]) and size(s[1]) == opening for s in steps)


class ScreenStep(NamedTuple):
    move: Move
    screen: Screen
    outcome: str


class Playthrough(NamedTuple):
    opening: Screen
    steps: list[ScreenStep]

    @property
    def moves(self) -> list[Move]:
        return [step.move for step in self.steps]

    @property
    def outcome(self) -> str:
        return self.steps[-1].outcome if self.steps else "playing"


class Level:
    """The attempts at one level, and what has been learned that holds only there."""

    def __init__(self, number: int, opening: Screen, gauges: Iterable[Gauge]) -> None:
        self.number, self.opening, self.finder = number, opening, GaugeFinder(gauges)
        self.plays: list[Playthrough] = []
        self.reset()

    def reset(self) -> None:
        self.graph = Graph(self.opening, self.finder.gauges)
        self.precedents = Precedents()
        self.stamps: defaultdict[Move, Stamps] = defaultdict(Stamps)
        self.obstacles: defaultdict[Move, Obstacles] = defaultdict(Obstacles)

    def learn(self, move: Move, traversal: Traversal) -> None:
        origin, target = traversal.origin, traversal.target
        self.precedents.learn(origin, move, target, fresh=traversal.fresh)
        self.stamps[move].learn(origin, target, fresh=traversal.fresh)
        self.obstacles[move].learn(origin, target)

    def is_obstructed(self, place: Place, move: Move, step_class: StepClass) -> bool:
        """What stops a moving thing is left to the rewrites, which look around it."""
        return (
            not step_class.is_contact
            and move in self.obstacles
            and self.obstacles[move].stop(place)
        )


class Knowledge:
    level: Level
    """The one being played."""

    def __init__(self) -> None:
        self.levels: dict[Hashable, Level] = {}
        self.rewrites, self.statistics, self.reversals = Rewrites(), StepStatistics(), Reversals()
        self._plays: list[tuple[Level, Playthrough]] = []
        self._last: tuple[Any, list[Sequence[Any]]] = None, []
        """The latest episode's start and steps, as they were given."""

    @property
    def graph(self) -> Graph:
        return self.level.graph

    def extended(self, episodes: Sequence[tuple[Any, Sequence[Sequence[Any]]]]) -> "Knowledge":
        """The fold of these episodes' starts and steps: this one, if it holds their beginning."""
        count = len(self._plays)
        if count:
            start, steps = self._last
            same, given = episodes[count - 1] if count <= len(episodes) else (None, ())
            if start != same or steps != [tuple(step) for step in given[: len(steps)]]:
                return Knowledge().extended(episodes)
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
            self.levels[key] = Level(number, opening, self._inherited_gauges(opening))
        self._enter(self.levels[key], opening, first=not self._plays)
        self.level.plays.append(Playthrough(opening, []))
        self._plays.append((self.level, self.level.plays[-1]))
        self._last = observation, []

    def record(self, action: Any, observation: Any, outcome: str) -> None:
        self._last[1].append((action, observation, outcome))
        step = ScreenStep(Move.of(action), Screen.of(observation), outcome)
        opening, steps = self.level.plays[-1]
        before = steps[-1].screen if steps else opening
        if outcome == "playing" and self.level.finder.see(before, step.move, step.screen, opening):
            self._relearn()
        steps.append(step)
        self._learn(step)

    def step_class(self, place: Place, move: Move) -> StepClass:
        if thing := place.pointed_at(move):
            return StepClass.of_click(place, move, thing)
        return StepClass.of_key(place, move, self.rewrites.contact(place, move))

    def _enter(self, level: Level, opening: Screen, *, first: bool) -> None:
        moved_on = not first and level is not self.level
        if moved_on:
            self.graph.forget()
            self.statistics.next_level()
        self.reversals.begin(new_level=moved_on)
        self.level = level
        self.graph.begin(opening)

    def _learn(self, step: ScreenStep) -> None:
        move, screen, outcome = step
        graph, origin, returns = self.graph, self.graph.here, self.reversals
        step_class, is_edge = self.step_class(origin, move), returns.is_edge(move)
        obstructed = self.level.is_obstructed(origin, move, step_class)
        traversal = graph.record(move, screen, outcome, is_edge=is_edge)
        if traversal.timed_out:
            return
        returns.record(move, traversal, outcome, graph.start)
        playing = outcome == "playing"
        if move == returns.restart and playing and traversal.target is not graph.start:
            graph.begin(screen)  # A level need not restart quite as it first appeared.
        if origin.tries[move] > 1:
            return
        self.statistics.record(step_class, traversal, outcome, obstructed=obstructed)
        if is_edge and playing:
            self.level.learn(move, traversal)
        if is_edge and not returns.may_restart(move):
            after = traversal.target if playing else None
            self.rewrites.learn(origin, move, after, fresh=traversal.fresh)

    def _relearn(self) -> None:
        """With other gauges, the same screens are other scenes."""
        self.rewrites, self.statistics, self.reversals = Rewrites(), StepStatistics(), Reversals()
        for level in self.levels.values():
            level.reset()
        for index, (level, play) in enumerate(self._plays):
            self._enter(level, play.opening, first=index == 0)
            for step in play.steps:
                self._learn(step)

    def _inherited_gauges(self, opening: Screen) -> list[Gauge]:
        """The last level's, where this one opens looking the same."""
        if not self._plays:
            return []
        last = self.level.opening
        return [g for g in self.graph.gauges if last.cut(g.box) == opening.cut(g.box)]
