"""Hypotheses about the direction of each action: fixed, or relative to a heading."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar

from minutebook.daemon.plugins.grid.runtime.perception import CLOCKWISE, Direction, Percept, part
from minutebook.daemon.plugins.grid.runtime.scene import Controls, turned

T = TypeVar("T")
PerceptPair = tuple[Percept, Any, Percept]


class Move(NamedTuple):
    action: Any
    direction: Direction
    length: int
    before: dict[str, Any]
    after: dict[str, Any]


def find_controls(steps: list[PerceptPair]) -> Controls:
    moves = _moves(steps)
    ways = _usual((move.action, move.direction) for move in moves)
    best = Controls(_with_verbs(ways, moves))
    heading_values = list(_heading_values(steps))
    fewest = sum(ways[move.action] != move.direction for move in moves)
    straight = [move for move in moves if move.direction in CLOCKWISE]
    # Chance alone lets some value explain a few stray moves, so a heading must halve the errors.
    for name, channel in heading_values if fewest and straight else ():
        controls, errors = _relative(straight, Controls(value=name, channel=channel))
        if errors < fewest and (best.value or errors <= fewest // 2):
            best, fewest = controls, errors
    if best.value:
        return _completed(best, steps)
    for name, channel in heading_values:
        shown = {(part(move.after[name], channel), ways[move.action]) for move in moves}
        turns = any(a.values[name] != b.values[name] for a, action, b in steps if action in ways)
        if turns and 1 < len(shown) == len(dict(shown)) == len({way for _, way in shown}):
            return replace(best, value=name, channel=channel, headings=dict(shown))
    return best


def _usual(pairs: Iterable[tuple[Any, T]]) -> dict[Any, T]:
    counts: dict[Any, Counter[T]] = defaultdict(Counter)
    for key, value in pairs:
        counts[key][value] += 1
    return {key: values.most_common(1)[0][0] for key, values in counts.items()}


def _moves(steps: list[PerceptPair]) -> list[Move]:
    """Return the straight moves of the actions that mostly make such."""
    moves = []
    displaced: Counter[Any] = Counter()
    for before, action, after in steps:
        if before.at == after.at:
            continue
        displaced[action] += 1
        offset = _offset(before, after)
        length = max(map(abs, offset))
        if not any(distance % length for distance in offset):
            direction = offset[0] // length, offset[1] // length
            moves.append(Move(action, direction, length, before.values, after.values))
    straight = Counter(move.action for move in moves)
    stepping = {move.action for move in moves if move.length == 1}
    return [
        move
        for move in moves
        if straight[move.action] * 2 > displaced[move.action]
        and (move.length == 1 or move.action not in stepping)
    ]


def _offset(before: Percept, after: Percept) -> list[int]:
    (y0, x0), (y1, x1) = divmod(before.at, before.grid.width), divmod(after.at, before.grid.width)
    return [y1 - y0, x1 - x0]


def _with_verbs(ways: dict[Any, Any], moves: list[Move]) -> dict[Any, tuple[str, Any]]:
    """Actions with one verb share their rules. Two that go the same way must differ somehow."""
    lengths = _usual((move.action, move.length) for move in moves)
    verbs: dict[Any, tuple[str, Any]] = {}
    for action in sorted(ways, key=lambda action: (lengths[action], repr(action))):
        verb = "move"
        while (verb, ways[action]) in verbs.values():
            verb += "'"
        verbs[action] = verb, ways[action]
    return verbs


def _heading_values(steps: list[PerceptPair]) -> Iterator[tuple[str, int | None]]:
    """Yield the values, and channels of values, that have few enough states to be a heading."""
    for name in steps[0][0].values if steps else ():
        seen = {percept.values[name] for step in steps for percept in (step[0], step[2])}
        width = max((len(value) for value in seen if isinstance(value, tuple)), default=0)
        sizes = {c: len({part(value, c) for value in seen}) for c in (*range(width), None)}
        for channel in sorted(sizes, key=lambda c: -sizes[c]):
            if 2 <= sizes[channel] <= 16:
                yield name, channel


def _relative(moves: list[Move], controls: Controls) -> tuple[Controls, int]:
    """Fit headings and turns to the moves, and count the moves that they get wrong."""
    coded = [(part(move.before[controls.value or ""], controls.channel), move) for move in moves]
    turns = {Counter(move.action for move in moves).most_common(1)[0][0]: 0}
    for _ in range(2):
        headings = _usual(
            (code, turned(move.direction, -turns[move.action]))
            for code, move in coded
            if move.action in turns
        )
        turns = _usual(
            (move.action, _quarters(headings[code], move.direction))
            for code, move in coded
            if code in headings
        )
    if len(set(headings.values())) < len(headings):
        return controls, len(moves)
    errors = sum(
        code not in headings or turned(headings[code], turns[move.action]) != move.direction
        for code, move in coded
    )
    return replace(controls, moves=_with_verbs(turns, moves), headings=headings), errors


def _quarters(start: Direction, end: Direction) -> int:
    return (CLOCKWISE.index(end) - CLOCKWISE.index(start)) % 4


def _completed(controls: Controls, steps: list[PerceptPair]) -> Controls:
    """Infer the headings that no move has shown, from actions that turn by a known amount."""
    headings = dict(controls.headings)
    codes = {
        (
            action,
            *(part(s.values[controls.value or ""], controls.channel) for s in (before, after)),
        ): None
        for before, action, after in steps
        if action not in controls.moves
    }
    quarters = {
        action: _quarters(headings[old], headings[new])
        for action, old, new in codes
        if old != new and old in headings and new in headings
    }
    for action, old, new in [*codes, *codes] if quarters else ():
        for known, other, sign in ((old, new, 1), (new, old, -1)):
            if action in quarters and known in headings and other not in headings:
                heading = turned(headings[known], sign * quarters[action])
                if heading not in headings.values():
                    headings[other] = heading
    return replace(controls, headings=headings)
