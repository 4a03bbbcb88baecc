"""Laws of motion. "Along" is the axis on which actions move a body, and "across" is the other."""

from collections.abc import Sequence
from itertools import pairwise
from math import hypot, tanh
from typing import Any, NamedTuple

SURPRISE = 3.0
"""Pixels. A larger error is taken for news, and a smaller one for the grain of the picture."""
_LONGEST_AVERAGE = 8
_TIMING = 0.15
"""Steps by which the moment of a contact is in doubt."""


def clamp(value: float, low: float, high: float) -> float:
    return low if value < low else high if value > high else value


def below(bound: float, value: float, doubt: float) -> float:
    """The chance that a value, known to within about `doubt`, lies below a bound.

    The logistic curve, scaled to lie within 1% of the normal distribution's.
    """
    return 0.5 + 0.5 * tanh(0.85 * (bound - value) / doubt)


def between(start: float, end: float, last_move: float, time: float) -> float:
    """A body's place part of the way through a step, if its speed changes evenly."""
    move = end - start
    return start + time * move + time * (1 - time) * (last_move - move) / 2


def reflected(at: float, speed: float, walls: Sequence[float | None]) -> tuple[float, float]:
    """A place and a speed, after turning at any wall that the place lies beyond."""
    for side, wall in zip((-1, 1), walls, strict=True):
        if wall is not None and side * speed > 0 and side * (at - wall) > 0:
            return 2 * wall - at, -speed
    return at, speed


class Drive(NamedTuple):
    """Actions push a hidden set point, and a body follows it. Its state is (place, set point)."""

    body: int
    axis: int
    pushes: Sequence[Sequence[Any]]
    """Pairs of an action and its push."""
    prompt: float
    """The share of a push that shows at once."""
    pull: float
    """The share of the remaining gap that closes at each step."""
    travel: Sequence[float]
    """The set point's limits."""
    stops: Sequence[float]
    """The body's limits."""
    trust: Sequence[float]
    """How much of a small error corrects the place, and how much the set point."""
    error: float = 1.0

    def moved(self, at: float, point: float, push: float) -> tuple[float, float]:
        pushed = clamp(point + push, *self.travel)
        return at + self.pull * (point - at) + self.prompt * (pushed - point), pushed

    def shown(self, at: float) -> float:
        return clamp(at, *self.stops)

    def corrected(self, at: float, point: float, seen: float) -> tuple[float, float]:
        error = seen - self.shown(at)
        if abs(error) > SURPRISE:
            return seen, point + error
        return at + self.trust[0] * error, point + self.trust[1] * error


class Flier(NamedTuple):
    across: float
    along: float
    speed_across: float
    speed_along: float
    steady: int
    """For how many steps its speed has been measured."""


class Flight(NamedTuple):
    """A body keeps its speed, and turns at walls."""

    body: int
    walls_across: Sequence[float | None]
    walls_along: Sequence[float | None]

    def moved(self, flier: Flier, time: float = 1.0) -> Flier:
        x, y, u, v, steady = flier
        x, u = reflected(x + time * u, u, self.walls_across)
        y, v = reflected(y + time * v, v, self.walls_along)
        return Flier(x, y, u, v, steady)

    def corrected(self, last: Flier | None, expected: Flier | None, x: float, y: float) -> Flier:
        """Average its speed since the last surprise. A step with a turn in it measures nothing."""
        if last is None or expected is None:
            return Flier(x, y, 0.0, 0.0, 0)
        _, _, u, v, steady = expected
        off_x, off_y = x - expected.across, y - expected.along
        turned = (u, v) != (last.speed_across, last.speed_along)
        if turned and u * last.speed_across < 0 and not steady:
            return Flier(x, y, u, v, 0)
        if max(abs(off_x), abs(off_y)) > SURPRISE * (1 + turned) or not (steady or turned):
            return Flier(x, y, x - last.across, y - last.along, 1)
        if turned:
            return Flier(x, y, u, v, steady)
        steady = min(steady + 1, _LONGEST_AVERAGE)
        return Flier(x, y, u + off_x / steady, v + off_y / steady, steady)


class Chase(NamedTuple):
    """A body makes for a place beside the flier, no faster than `speed`."""

    body: int
    offset: float
    speed: float
    error: float

    def moved(self, at: float, flier: Flier) -> float:
        return at + clamp(flier.along + self.offset - at, -self.speed, self.speed)


class Rebound(NamedTuple):
    """What a body does to the flier that meets it. An offset is the flier's place less its own."""

    body: int
    side: int
    """The direction, across, of a flier that is on its way to it."""
    plane: float
    bounds: Sequence[float]
    """The offsets that divide it into zones. Outside the first and the last, the flier passes."""
    turns: Sequence[float]
    """For each zone, the speed along that it gives."""
    keeps: bool
    """Whether that is added to the speed that the flier had."""
    boosts: Sequence[Sequence[Any]]
    """Pairs of an action, and what it adds to the speed across."""
    fastest: float
    reward: float
    delay: float = 0.0
    """Steps by which the flier's place that counts is later than its turn."""
    doubt: float = 1.0
    """Pixels by which an offset is usually off, even if the body keeps pace with the flier."""

    def offset(self, flier: Flier, at: float) -> float:
        return flier.along + self.delay * flier.speed_along - at

    def chances(self, flier: Flier, at: float, speed: float) -> list[float]:
        """For each zone, the chance that the flier meets it, given the body's place and speed."""
        offset = self.offset(flier, at)
        doubt = hypot(self.doubt, _TIMING * (speed - flier.speed_along))
        shares = [below(bound, offset, doubt) for bound in self.bounds]
        return [upper - lower for lower, upper in pairwise(shares)]

    def time(self, flier: Flier) -> float | None:
        """In how many steps the flier reaches its plane, if it will."""
        speed, gap = self.side * flier.speed_across, self.side * (self.plane - flier.across)
        return gap / speed if speed > 0 and gap >= 0 else None

    def returned(self, flier: Flier, zone: int, boost: float) -> Flier:
        speed = min(abs(flier.speed_across) + boost, max(self.fastest, abs(flier.speed_across)))
        turn = self.turns[zone] + self.keeps * flier.speed_along
        return Flier(flier.across, flier.along, -self.side * speed, turn, 0)


class Exit(NamedTuple):
    """The flier leaves the stage on one side, and a reward follows."""

    side: int
    edge: float
    reward: float
