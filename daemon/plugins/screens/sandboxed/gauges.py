"""Gauges: thin bars that run down as actions are spent. Unmasked, they make every state look new.

A tick is a small patch that turns from one colour to another, with no such patch turning back on
the same line, as a moving thing would leave. A gauge is a line along which ticks follow each other.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator
from typing import NamedTuple

from .pixels import HIDDEN, Box, Screen, changes

THICKEST = 4
LONGEST_TICK = 12
WIDEST_GAP = 3
"""Between the pips of a dotted bar."""
MARGIN = 4
MIN_INTERIOR_TICKS = 3
"""One tick next to another shows a gauge in the margin. Elsewhere it takes more."""

Line = tuple[bool, int, int]
"""Whether it is upright, and where it starts and ends crosswise."""


class Gauge(NamedTuple):
    box: Box
    upright: bool
    heading: int
    """1 if it runs down rightwards or downwards, else -1."""


class _Tick(NamedTuple):
    line: Line
    start: int
    end: int
    old: int
    new: int


def masked(screen: Screen, gauges: Iterable[Gauge]) -> Screen:
    return screen.pasted((g.box, bytes([HIDDEN]) * g.box.area) for g in gauges)


def notches(screen: Screen, gauge: Gauge) -> bytes:
    """One cell for each position along the gauge, in the order in which they are spent."""
    cells, width = screen.cut(gauge.box), gauge.box.right - gauge.box.left
    return (cells[::width] if gauge.upright else cells[:width])[:: gauge.heading]


def left(screen: Screen, opening: Screen, gauge: Gauge) -> float:
    """The share of it that lies beyond the last notch to have changed since the opening."""
    now, then = notches(screen, gauge)[::-1], notches(opening, gauge)[::-1]
    return next((n / len(now) for n in range(len(now)) if now[n] != then[n]), 1.0)


class GaugeFinder:
    """Finds the gauges of one level, and drops any that turns out to be part of the game."""

    def __init__(self, gauges: Iterable[Gauge] = ()) -> None:
        self.gauges = tuple(gauges)
        self._last: dict[Line, _Tick] = {}
        self._first: dict[Line, _Tick] = {}
        self._causes: defaultdict[tuple[Line, int], list[Hashable]] = defaultdict(list)
        self._credit: Counter[Gauge] = Counter()
        self._dropped: set[Gauge] = set()

    def see(self, before: Screen, cause: Hashable, after: Screen, opening: Screen) -> bool:
        """Return whether this step changes which gauges there are."""
        known = self.gauges
        if before == opening:
            self._last.clear()
        self.gauges = tuple(g for g in known if self._holds_up(g, before, after, opening))
        restarted = after == opening
        for tick in () if restarted else _ticks(masked(before, known), masked(after, known)):
            last, self._last[tick.line] = self._last.get(tick.line), tick
            if last is None or not (heading := _heading(last, tick)):
                self._first[tick.line] = tick
                continue
            self._causes[tick.line, heading].append(cause)
            found = _gauge(before, self._first[tick.line], last, tick, heading)
            if self._is_gauge(before, tick.line, found, first=not known):
                self.gauges += (found,) * (found not in {*self._dropped, *self.gauges})
        return self.gauges != known

    def _is_gauge(self, screen: Screen, line: Line, found: Gauge, *, first: bool) -> bool:
        """What only one action advances, or another takes back, is likely part of the game."""
        upright, low, high = line
        across = screen.width if upright else screen.height
        causes = self._causes[line, found.heading]
        if not first:
            return (
                (low == 0 or high == across)
                and high - low == 1
                and len(causes) >= MIN_INTERIOR_TICKS
            )
        if high <= MARGIN or low >= across - MARGIN:
            return True
        steady = len(causes) >= MIN_INTERIOR_TICKS and not self._causes[line, -found.heading]
        spans = len(notches(screen, found)) > 0.75 * across
        return steady and (spans or len(set(causes)) > 1)

    def _holds_up(self, gauge: Gauge, before: Screen, after: Screen, opening: Screen) -> bool:
        old, new = before.cut(gauge.box), after.cut(gauge.box)
        if old != new and new != opening.cut(gauge.box):
            turned = {now for then, now in zip(old, new, strict=True) if now != then}
            spent = left(after, opening, gauge) <= left(before, opening, gauge)
            from_its_end = notches(after, gauge)[0] != notches(opening, gauge)[0]
            self._credit[gauge] += 1 if spent and from_its_end and len(turned) == 1 else -1
            if self._credit[gauge] < -1:
                self._dropped.add(gauge)
        return gauge not in self._dropped


def _ticks(before: Screen, after: Screen) -> Iterator[_Tick]:
    for box in changes(before, after):
        if min(box.width, box.height) > THICKEST or max(box.width, box.height) > LONGEST_TICK:
            continue
        old, new = set(before.cut(box)), set(after.cut(box))
        if len(old) == len(new) == 1:
            colours = old.pop(), new.pop()
            for tick in (
                _Tick((False, box.top, box.bottom), box.left, box.right, *colours),
                _Tick((True, box.left, box.right), box.top, box.bottom, *colours),
            ):
                if _is_on_a_bar(tick, before, after):
                    yield tick


def _is_on_a_bar(tick: _Tick, before: Screen, after: Screen) -> bool:
    upright, low, high = tick.line
    if high - low > THICKEST:
        return False
    strip = _box(tick.line, 0, before.height if upright else before.width)
    if (tick.new, tick.old) in zip(before.cut(strip), after.cut(strip), strict=True):
        return False
    edges = (upright, low - 1, low), (upright, high, high + 1)
    beside = b"".join(before.cut(_box(edge, tick.start, tick.end)) for edge in edges)
    return tick.old not in beside or tick.new not in beside


def _box(line: Line, start: int, end: int) -> Box:
    upright, low, high = line
    return Box(low, start, high, end) if upright else Box(start, low, end, high)


def _heading(last: _Tick, tick: _Tick) -> int:
    if last.new != tick.new:
        return 0
    return (0 <= tick.start - last.end <= WIDEST_GAP) - (0 <= last.start - tick.end <= WIDEST_GAP)


def _gauge(screen: Screen, first: _Tick, last: _Tick, tick: _Tick, heading: int) -> Gauge:
    """From the first tick to the far end of what is still unspent."""
    upright, low, _ = tick.line
    line = screen.cells[low :: screen.width] if upright else screen.rows()[low]
    gap = max(tick.start - last.end, last.start - tick.end)
    far = tick.start
    while ahead := [
        at
        for at in range(far + heading, far + heading * (gap + 2), heading)
        if 0 <= at < len(line) and line[at] == tick.old
    ]:
        far = ahead[-1]
    return Gauge(_box(tick.line, min(first.start, far), max(first.end, far + 1)), upright, heading)
