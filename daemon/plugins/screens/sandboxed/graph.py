"""The graph of one level's scenes, as real steps have shown it."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from . import gauges
from .gauges import Gauge
from .pixels import Screen
from .scenes import LARGE, Move, Scene

MAX_SIMULATED = 6000
"""Places that are kept though only forecast."""
REFILL, RENEWAL = 0.2, 0.5
"""By how much of it a gauge rises when it is refilled, and after it has run out."""
NEARLY_SPENT = 0.07
"""Of a gauge. What ends an attempt with no more left is put down to the gauge."""


class Place(Scene):
    """A scene in a graph. Until it is visited, it is only a forecast."""

    def __init__(self, screen: Screen, origin: "Place | None") -> None:
        super().__init__(screen)
        self._origin = origin
        self.visited = False
        self.found_at = 0
        """After how many of the level's steps it was first visited."""
        self.depth = 0
        """The fewest steps from the start in which it has been reached."""
        self.edges: dict[Move, Edge] = {}
        self.tries: Counter[Move] = Counter()

    def exits(self) -> Iterator[tuple[Move, "Edge"]]:
        """The edges that lead elsewhere, with play going on."""
        for move, edge in self.edges.items():
            if edge.outcome == "playing" and edge.target is not self:
                yield move, edge

    @cached_property
    def novelties(self) -> tuple[Hashable, ...]:
        """The facts that did not hold when the level opened."""
        return tuple(self.facts() - self._origin.opening_facts) if self._origin else ()

    @cached_property
    def opening_facts(self) -> set[Hashable]:
        return self.facts()


@dataclass(slots=True)
class Edge:
    target: Place
    """Where it led the last time."""
    outcome: str
    refills: bool
    surprises: int = 0
    """How often it led elsewhere than the time before. Some state is hidden, then."""


Way = list[tuple[Move, Place]]
"""Moves, each with the place that it leads to."""


class Traversal(NamedTuple):
    """A step, as the graph understood it."""

    origin: Place
    target: Place
    fresh: bool
    timed_out: bool


class Graph:
    def __init__(self, opening: Screen, known: Iterable[Gauge]) -> None:
        self.gauges = tuple(known)
        self._places: dict[Screen, Place] = {}
        self._first: Place | None = None
        self.visited: list[Place] = []
        self._holders: Counter[Hashable] = Counter()
        self.steps = 0
        self.surprises = 0
        """How often an edge has led elsewhere than the time before."""
        self._supplies: set[int] = set()
        """The shapes that have vanished as the gauge filled, and not since without its filling."""
        self.life: int | None = None
        """The actions that a full gauge lasted, when it last ran out."""
        self.begin(opening)

    def begin(self, opening: Screen) -> None:
        self._opening = self._now = opening
        self.start = self.here = self.place(gauges.masked(opening, self.gauges))
        self._first = self._first or self.start
        self.age = 0
        """Actions since the gauge was full."""
        self.overdue = False
        """The gauge ran out, and play went on. That may have left a mark that no step explains."""
        self._visit(self.start)

    def place(self, screen: Screen) -> Place:
        if screen not in self._places:
            self._places[screen] = Place(screen, self._first)
        return self._places[screen]

    def forget(self) -> None:
        """Drop all that was only imagined or worked out, which can be again."""
        real = {
            *self.visited,
            self.here,
            *(e.target for p in self.visited for e in p.edges.values()),
        }
        self._places = {screen: place for screen, place in self._places.items() if place in real}
        for place in real:
            place.notes.clear()

    def ways(self, origin: Place) -> dict[Place, Way]:
        """The shortest to each place that the edges reach, from the nearest to the furthest."""
        ways: dict[Place, Way] = {origin: []}
        queue = [origin]
        for place in queue:
            for move, edge in place.exits():
                if edge.target not in ways:
                    ways[edge.target] = [*ways[place], (move, edge.target)]
                    queue.append(edge.target)
        return ways

    def commonness(self, place: Place) -> int:
        """In how many visited places its rarest fact holds, counting this one."""
        others = min(map(self._holders.__getitem__, place.novelties), default=0)
        return max(1, others + (not place.visited))

    def record(self, move: Move, screen: Screen, outcome: str, *, is_edge: bool) -> Traversal:
        """`is_edge` is false for an action whose result depends on how the place was reached."""
        if len(self._places) > 2 * len(self.visited) + MAX_SIMULATED:
            self.forget()
        origin, target = self.here, self.place(gauges.masked(screen, self.gauges))
        had, has = self._gauge_left(self._now), self._gauge_left(screen)
        refilled = has > had + REFILL
        restarted = screen == self._opening and (has > had or not self.gauges)
        timed_out = (
            had <= NEARLY_SPENT and not restarted and (outcome == "lost" or has > had + RENEWAL)
        )
        self.steps += 1
        origin.tries[move] += 1
        if timed_out:
            self.life, self.overdue = self.age, True
        elif is_edge:
            old, new = origin.edges.get(move), Edge(target, outcome, refilled)
            if old:
                surprised = old.target is not target or old.outcome != outcome
                new.surprises = old.surprises + surprised
                self.surprises += surprised
            origin.edges[move] = new
        self.age = 0 if restarted or refilled else self.age + 1
        self.life = self.life and max(self.life, self.age)
        self.overdue &= target is not self.start
        self.here, self._now = target, screen
        target.depth = min(target.depth, origin.depth + 1) if target.visited else origin.depth + 1
        fresh = outcome == "playing" and self._visit(target)
        if is_edge and outcome == "playing" and not timed_out and origin.tries[move] == 1:
            if refilled and not restarted:
                self._supplies |= _used_up(origin, target)
            elif self._supplies:
                self._supplies -= _used_up(origin, target)
        return Traversal(origin, target, fresh, timed_out)

    def refills(self, origin: Place, target: Place) -> bool:
        """Whether a step that has not been taken should fill the gauge."""
        return any(_count(target, shape) < _count(origin, shape) for shape in self._supplies)

    def _visit(self, place: Place) -> bool:
        if place.visited:
            return False
        place.visited, place.found_at = True, self.steps
        self.visited.append(place)
        self._holders.update(place.novelties)
        return True

    def _gauge_left(self, screen: Screen) -> float:
        return min((gauges.left(screen, self._opening, g) for g in self.gauges), default=1.0)


def _count(scene: Scene, shape: int) -> int:
    return len(scene.by_shape.get(shape, ()))


def _used_up(origin: Place, target: Place) -> set[int]:
    small = (thing.shape for thing in origin.things if thing.size <= LARGE)
    return {shape for shape in small if _count(target, shape) < _count(origin, shape)}
