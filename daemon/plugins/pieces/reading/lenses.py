"""Hypotheses about pieces that the grid does not show plainly: by coordinates, or turning."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from minutebook.daemon.plugins.grid.reading.avatars import find_avatars
from minutebook.daemon.plugins.grid.reading.directions import Step, find_compass
from minutebook.daemon.plugins.grid.reading.views import Footage, Frame
from minutebook.daemon.plugins.grid.runtime.perception import (
    LAST_MOVE,
    LOOK,
    UNREADABLE,
    Avatar,
    Path,
    Tile,
    fetch,
    frozen,
)
from minutebook.daemon.plugins.pieces.runtime.board import WAYS, Way
from minutebook.daemon.plugins.pieces.runtime.lens import next_heading
from minutebook.daemon.plugins.pieces.runtime.world import Key

MOST_EPISODES = 40
"""The earliest are enough to tell how observations are laid out."""
MAX_MARKERS = 8
LEAST_MOBILITY = 0.2
"""Of the steps, in how many a pair of values must change to be taken for a moving piece."""
TURNS = (
    None,
    *(("by", quarters) for quarters in (1, 2, 3)),
    *itertools.product(("to", "along"), WAYS),
)

Change = tuple[Frame, Frame]


class Point(NamedTuple):
    """The paths to two values that may be a row and a column."""

    row: Path
    column: Path

    def cell(self, frame: Frame) -> int:
        row, column = fetch(frame.values, self.row), fetch(frame.values, self.column)
        if not (0 <= row < frame.grid.height and 0 <= column < frame.grid.width):
            raise ValueError("off the grid")
        return int(row * frame.grid.width + column)


def find_lens(footage: list[Footage]) -> dict[Key, Any]:
    """Return the traits that make up a `Lens`, and those that say how actions turn the avatar."""
    footage = footage[:MOST_EPISODES]
    pairs = (pair for episode in footage for pair in itertools.pairwise(episode.frames))
    changes = [(a, b) for a, b in pairs if a and b and len(a.grid.tiles) == len(b.grid.tiles)]
    traits = {("markers",): _markers(changes), **_headings(footage)} if changes else {}
    return {key: value for key, value in traits.items() if value}


def _markers(changes: list[Change]) -> tuple[tuple[Tile, Path, Path], ...]:
    """Points that move and are not drawn. Those that stand still come too, and are drawn first."""
    points = list(_points(changes[0][0].values))[:MAX_MARKERS]
    swapped = [Point(point.column, point.row) for point in points]
    best = min(points, swapped, key=lambda option: _implausibility(option, changes))
    still, moving = [], []
    for point in best:
        moves = [
            (before.grid.tiles, after.grid.tiles, ends)
            for (before, after), ends in zip(changes, _track(point, changes), strict=False)
            if len(ends) > 1
        ]
        drawn = sum(all(old[cell] != new[cell] for cell in ends) for old, new, ends in moves)
        if len(moves) >= LEAST_MOBILITY * len(changes) and drawn < len(moves) / 2:
            moving.append(point)
        elif not moves and _track(point, changes):
            still.append(point)
    like = changes[0][0].grid.tiles[0]
    return tuple((_marker(best.index(p), like), *p) for p in (still + moving if moving else ()))


def _points(values: dict[str, Any]) -> Iterator[Point]:
    for name, value in values.items():
        stem = name.removesuffix("[0]")
        if stem != name and f"{stem}[1]" in values and f"{stem}[2]" not in values:
            yield Point((name,), (f"{stem}[1]",))
        for number, part in enumerate(value if isinstance(value, tuple) else ()):
            if isinstance(part, tuple) and len(part) == 2:
                yield Point((name, number, 0), (name, number, 1))


def _track(point: Point, changes: list[Change]) -> list[set[int]]:
    """The cells that a point is in before and after each step; empty if it is ever in none."""
    try:
        return [{point.cell(before), point.cell(after)} for before, after in changes]
    except UNREADABLE:
        return []


def _implausibility(points: list[Point], changes: list[Change]) -> int:
    """With row and column the wrong way round, points leave the grid or stand on all sorts."""
    total = 0
    for point in points:
        frames = [before for before, _ in changes] if _track(point, changes) else []
        under = Counter(frame.grid.tiles[point.cell(frame)] for frame in frames)
        total += len(changes) - max(under.values(), default=0)
    return total


def _marker(number: int, like: Tile) -> Tile:
    """A tile of the grid's own type that no world is likely to use."""
    if isinstance(like, str):
        return chr(ord("①") + number)
    return (-101 - number,) * len(like) if isinstance(like, tuple) else -101 - number


def _headings(footage: list[Footage]) -> dict[Key, Any]:
    """Borrow the one-avatar family's reading of which way the avatar faces."""
    avatars = find_avatars(footage)
    steps = list(_steps(footage, avatars[0])) if avatars else []
    compass = find_compass(steps)
    if compass.value in (None, LAST_MOVE) or not set(compass.headings.values()) <= set(WAYS):
        return {}
    turns = defaultdict(list)
    poses = []
    for before, action, after in steps:
        old, new = compass.heading(before.values), compass.heading(after.values)
        if old and new:
            turns[action].append((old, new, before.at != after.at))
            poses += [(old, before.values), (new, after.values)]
    names = steps[0][0].values
    codes = {name: _codes((way, values[name]) for way, values in poses) for name in names}
    sprites = codes.pop(LOOK, ()) if avatars[0].opaque else ()
    dial = next(((name, *pairs) for name, pairs in codes.items() if pairs and name != LOOK), ())
    if not (sprites or dial):
        return {}
    traits: dict[Key, Any] = {("turns", action): _turn(seen) for action, seen in turns.items()}
    return traits | {("sprites",): sprites, ("dial",): dial}


def _steps(footage: list[Footage], avatar: Avatar) -> Iterator[Step]:
    for frames, transitions in footage:
        seen = [frame and avatar.find(*frame) for frame in frames]
        for (before, after), transition in zip(itertools.pairwise(seen), transitions, strict=True):
            if before and after and len(before.grid.tiles) == len(after.grid.tiles):
                yield before, frozen(transition.action), after


def _codes(pairs: Iterable[tuple[Way, Any]]) -> tuple[tuple[Way, Any], ...]:
    """Each heading with its code, if they go one to one."""
    distinct = tuple(dict.fromkeys(pairs))
    codes = {code for _, code in distinct}
    return distinct if 1 < len(distinct) == len(dict(distinct)) == len(codes) else ()


def _turn(seen: list[tuple[Way, Way, bool]]) -> Any:
    def errors(turn: Any) -> int:
        return sum(next_heading(turn, old, moved=moved) != new for old, new, moved in seen)

    return min(TURNS, key=errors)
