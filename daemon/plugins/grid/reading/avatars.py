"""Hypotheses about what the avatar is: something that occurs once per frame, and changes most."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from minutebook.daemon.plugins.grid.reading.views import EpisodeFrames, Frame
from minutebook.daemon.plugins.grid.runtime.perception import (
    LOOK,
    Avatar,
    Tile,
    frozen,
    part,
)
from minutebook.memory.rulebook.inducer.row_sets import thinned, union

SAMPLE = 120
MAX_COVERS = 8
MAX_MARKS = 40

Change = tuple[Frame, Any, Frame]
Move = tuple[Any, Any, tuple[int, int]]
"""An action, a value that may be the heading, and the way that the candidate went."""


def find_avatars(episodes: list[EpisodeFrames]) -> list[Avatar]:
    """Return the candidates that are nearly as active as the most active, that one first."""
    frames: list[Frame] = []
    changes: list[Change] = []
    for episode in episodes:
        ended = episode.transitions[-1].outcome != "playing"
        live = episode.frames[: -1 if ended else None]  # A last frame may not show the avatar.
        frames += {id(frame): frame for frame in live if frame}.values()
        steps = zip(episode.frames, episode.transitions, episode.frames[1:], strict=False)
        changes += [(a, frozen(t.action), b) for a, t, b in steps if a and b and a is not b]
    changes = thinned(changes, SAMPLE)
    tracks: dict[tuple[Any, ...], tuple[float, Avatar]] = {}
    for avatar in (*_drawn(frames, changes), *_located(frames)) if frames else ():
        activity, track = _follow(avatar, changes)
        tracks.setdefault(track, (activity, avatar))
    ranked = sorted(tracks.values(), key=lambda pair: -pair[0])
    return [
        _refined(avatar, frames) if avatar.marks else avatar
        for activity, avatar in ranked[:4]
        if activity > 0.7 * ranked[0][0] or (avatar.coordinates and not ranked[0][0])
    ]


def _drawn(frames: list[Frame], changes: list[Change]) -> list[Avatar]:
    """Find sets of tiles, or of values of one channel, of which each frame has exactly one."""
    changed = Counter(
        tile
        for before, _, after in changes
        for pair in zip(before.grid.tiles, after.grid.tiles, strict=False)
        if pair[0] != pair[1]
        for tile in pair
    )
    present: dict[Tile, int] = defaultdict(int)
    repeated = set()
    for number, frame in enumerate(frames):
        for tile, count in frame.grid.counts.items():
            present[tile] |= 1 << number
            if count > 1:
                repeated.add(tile)
    first = frames[0].grid.tiles[0]
    avatars = []
    for channel in (*range(len(first) if isinstance(first, tuple) else 0), None):
        once: dict[Any, int] = defaultdict(int)
        ruled_out = {part(tile, channel) for tile in repeated}
        for tile in sorted(present, key=lambda tile: -changed[tile]):
            mark = part(tile, channel)
            if once[mark] & present[tile]:
                ruled_out.add(mark)
            once[mark] |= present[tile]
        options = {mark: mask for mark, mask in once.items() if mark not in ruled_out}
        covers = _covers(options, (1 << len(frames)) - 1, spare=len(frames) // 10)
        avatars += [
            Avatar(tuple(sorted(marks, key=repr)), channel)
            for marks in itertools.islice(covers, MAX_COVERS)
        ]
    return sorted(avatars, key=lambda avatar: len(avatar.marks))


def _covers(options: dict[Any, int], frames: int, spare: int) -> Iterator[tuple[Any, ...]]:
    """Yield sets of marks that share no frame, and leave at most `spare` frames without one."""
    stack: list[tuple[tuple[Any, ...], int]] = [((), 0)]
    for _ in range(500):
        if not stack:
            return
        marks, covered = stack.pop()
        free = {mark: mask for mark, mask in options.items() if not mask & covered}
        coverable = union(free.values())
        if (frames & ~covered & ~coverable).bit_count() > spare or len(marks) > MAX_MARKS:
            continue
        if not coverable and marks:
            yield marks
        frame = coverable & -coverable
        stack += [((*marks, m), covered | mask) for m, mask in free.items() if mask & frame][::-1]


def _located(frames: list[Frame]) -> list[Avatar]:
    """Find pairs of neighbouring values that could be a row and a column."""

    def fits(name: str, size: str) -> bool:
        return all(
            type(value := frame.values[name]) is int and 0 <= value < getattr(frame.grid, size)
            for frame in frames
        )

    return [
        Avatar(coordinates=(row, column))
        for pair in itertools.combinations(frames[0].values, 2)
        if len({name.partition("[")[0] if "[" in name else "" for name in pair}) == 1
        for row, column in (pair, pair[::-1])
        if fits(row, "height") and fits(column, "width")
    ]


def _follow(avatar: Avatar, changes: list[Change]) -> tuple[float, tuple[Any, ...]]:
    """Return how often the candidate steps or changes its look, and where it goes."""
    activity, track = 0.0, []
    moves: dict[str, list[Move]] = defaultdict(list)
    for before, action, after in changes:
        was, now = avatar.find(*before), avatar.find(*after)
        if was and now:
            (y0, x0), (y1, x1) = divmod(was.at, was.grid.width), divmod(now.at, now.grid.width)
            distance = max(abs(y1 - y0), abs(x1 - x0))
            if distance:
                activity += 1 if distance == 1 else 0.5
                for name, value in [("", None), *was.values.items()]:
                    moves[name].append((action, value, (y1 - y0, x1 - x0)))
            elif was.values.get(LOOK) != now.values.get(LOOK):
                activity += 0.8
            track.append((was.at, now.at))
    return activity + 2 * max([0, *map(_control_score, moves.values())]), tuple(track)


def _control_score(moves: list[Move]) -> int:
    """Count the moves that repeat an action's usual way, less those that any action would make.

    Something that moves by itself is active too, but it either wanders or ignores the action.
    """
    ways: dict[Any, Counter[Any]] = defaultdict(Counter)
    actions: dict[Any, Counter[Any]] = defaultdict(Counter)
    for action, value, way in moves:
        ways[action, value][way] += 1
        actions[way, value][action] += 1
    repeats = sum(max(counts.values()) - 1 for counts in ways.values())
    return repeats - 2 * sum(counts.total() - max(counts.values()) for counts in actions.values())


def _refined(avatar: Avatar, frames: list[Frame]) -> Avatar:
    """Notice if a drawn avatar also has coordinates, or has a layer of its own."""
    places = [(frame, seen) for frame in frames if (seen := avatar.find(*frame))]
    rows, columns = (
        [
            name
            for name in frames[0].values
            if all(f.values[name] == divmod(s.at, s.grid.width)[axis] for f, s in places)
        ]
        for axis in (0, 1)
    )
    for row, column in itertools.product(rows, columns):
        if row != column and len({seen.at for _, seen in places}) > 1:
            avatar = replace(avatar, coordinates=(row, column))
            break
    tiles = {tile for frame in frames for tile in frame.grid.counts if isinstance(tile, tuple)}
    looks = {tile for tile in tiles if avatar.shows(tile)}
    others = tiles - looks
    channels = range(min(map(len, tiles), default=0))
    layer = tuple(c for c in channels if any(t[c] for t in looks) and not any(t[c] for t in others))
    below = {tuple(0 if c in layer else look[c] for c in channels) for look in looks}
    if all(any(look[c] for c in layer) for look in looks) and any(map(any, below & others)):
        return Avatar(layer=layer, coordinates=avatar.coordinates)
    return avatar
