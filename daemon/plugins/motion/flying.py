"""Finds the body that flies, its walls and exits, and the bodies that chase it."""

from collections.abc import Iterator
from statistics import mean

import numpy as np

from minutebook.daemon.plugins.motion.runtime.laws import (
    SURPRISE,
    Chase,
    Drive,
    Exit,
    Flight,
)
from minutebook.daemon.plugins.motion.tracks import Series, Tracks

_MIN_STEPS = 10
_MAX_UNEXPLAINED = 0.25
"""The share of a body's motion that a chase may leave over."""
_MAX_REWARD_DELAY = 3
"""Steps that may lie between the flier's last showing and the reward."""


def flight(tracks: Tracks, drive: Drive) -> Flight | None:
    """Find the body that most often keeps its speed across, and the walls that turn it."""
    steady = {}
    for body, places in enumerate(tracks.places):
        moves = np.diff(places[:, 1 - drive.axis])
        steady[body] = int(((abs(np.diff(moves)) <= 1) & (abs(moves[1:]) > 0)).sum())
    del steady[drive.body]
    if not steady or steady[body := max(steady, key=steady.__getitem__)] < _MIN_STEPS:
        return None
    places = tracks.places[body]
    across, along = places[:, 1 - drive.axis], places[:, drive.axis]
    return Flight(body, _walls(across, along), _walls(along, across))


def _walls(track: Series, other: Series) -> list[float | None]:
    """Where it turns back at the same speed, while its motion on the other axis goes on."""
    moves, others = np.diff(track), np.diff(other)
    before, after = moves[:-2], moves[2:]
    turns = (before * after < 0) & (abs(before + after) <= 1) & (abs(before) > 1)
    turns &= (abs(others[:-2] - others[1:-1]) <= 1) & (abs(others[:-2] - others[2:]) <= 1)
    places = (track[1:-2] + before + track[2:-1]) / 2
    found = (places[turns & (side * before > 0)] for side in (-1, 1))
    return [float(np.median(walls)) if len(walls) else None for walls in found]


def chases(tracks: Tracks, drive: Drive, flown: Flight) -> Iterator[Chase]:
    goal = tracks.places[flown.body][:, drive.axis]
    for body, places in enumerate(tracks.places):
        track = places[:, drive.axis]
        known = ~np.isnan(track[1:] + track[:-1] + goal[1:] + goal[:-1])
        moves, gaps = np.diff(track)[known], (goal[1:] - track[:-1])[known]
        if body in (drive.body, flown.body) or len(moves) < _MIN_STEPS or not moves.any():
            continue
        offsets = np.median(moves - gaps) + np.arange(-8, 8.5, 0.5)
        speeds = np.quantile(abs(moves[moves != 0]), 0.95) * np.linspace(0.6, 1.1, 21)
        error, offset, speed = min(
            (_spread(moves - np.clip(gaps + offset, -speed, speed)), offset, speed)
            for offset in offsets.tolist()
            for speed in speeds.tolist()
        )
        if error**2 < _MAX_UNEXPLAINED * (moves**2).mean():
            yield Chase(body, offset, round(speed, 2), round(error, 2))


def _spread(errors: Series) -> float:
    return float(np.sqrt(np.minimum(errors**2, SURPRISE**2).mean()))


def exits(tracks: Tracks, drive: Drive, flown: Flight) -> Iterator[Exit]:
    """The rewards that came as the flier vanished, by the way that it was going."""
    track = tracks.places[flown.body][:, 1 - drive.axis]
    moves = np.diff(track, prepend=np.nan)
    left: dict[int, list[tuple[float, float]]] = {}
    # A flier that starts afresh at once has vanished too.
    gone = np.isnan(track[1:]) | (abs(moves[1:]) > 4 * abs(moves[:-1]) + SURPRISE)
    for last in np.flatnonzero((abs(moves[:-1]) > 0) & gone).tolist():
        if rewards := tracks.rewards[last : last + _MAX_REWARD_DELAY].nonzero()[0].tolist():
            edge = track[last] + (rewards[0] - 0.5) * moves[last]
            reward = tracks.rewards[last + rewards[0]]
            left.setdefault(int(np.sign(moves[last])), []).append((float(edge), float(reward)))
    for side, found in sorted(left.items()):
        edges, paid = zip(*found, strict=True)
        yield Exit(side, float(np.median(edges)), round(mean(paid), 2))
