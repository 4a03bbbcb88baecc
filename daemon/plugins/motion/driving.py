"""Finds the body that obeys the actions, and how it obeys them."""

from math import isnan, sqrt

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from minutebook.daemon.plugins.motion.descent import descend
from minutebook.daemon.plugins.motion.runtime.bodies import Body
from minutebook.daemon.plugins.motion.runtime.laws import SURPRISE, Drive, clamp
from minutebook.daemon.plugins.motion.tracks import Series, Tracks
from minutebook.events.encoding import Json

_LAGS = 3
"""For how many steps an action may go on moving a body."""
_MIN_EXPLAINED = 0.6
_ALIKE = 0.3
"""Pushes that differ by less than this share of the largest are taken to be one."""
_RESTING = 0.05
"""The share of its time that a body spends at a place which is plainly its limit."""
_TUNED_ON = 1200
"""How many of the latest moments the law's numbers are fitted to."""


def drive(tracks: Tracks) -> Drive | None:
    actions = list(dict.fromkeys(action for action in tracks.actions if action is not None))
    taken = np.array([[a == b for b in actions] for a in tracks.actions], dtype=float)
    fits = [
        (*_response(places[:, axis], taken), body, axis)
        for body, places in enumerate(tracks.places)
        for axis in (0, 1)
    ]
    if not fits or (best := max(fits, key=lambda fit: fit[0]))[0] < _MIN_EXPLAINED:
        return None
    _, pushes, body, axis = best
    track = tracks.places[body][:, axis]
    levels = _levels(dict(zip(actions, pushes.tolist(), strict=True)))
    stops = _stops(track, tracks.bodies[body], axis)

    def law(numbers: list[float]) -> Drive:
        prompt, pull, low, high, place, point, *sizes = (round(n, 2) for n in numbers)
        pushes = [
            [a, size] for size, alike in zip(sizes, levels.values(), strict=True) for a in alike
        ]
        prompt, pull, *trust = (clamp(share, 0, 1) for share in (prompt, pull, place, point))
        return Drive(body, axis, sorted(pushes, key=str), prompt, pull, [low, high], stops, trust)

    moments = list(zip(tracks.actions, track.tolist(), strict=True))[-_TUNED_ON:]
    largest = max(map(abs, levels))
    # Where the search for each of `law`'s numbers starts, and its first stride.
    starts = [0.6, 0.7, *stops, 0.6, 0.4, *levels]
    strides = [0.15, 0.1, largest / 3, largest / 3, 0.2, 0.2, *(abs(size) / 30 for size in levels)]
    numbers, error = descend(lambda numbers: _error(law(numbers), moments), starts, strides)
    return law(numbers)._replace(error=round(max(error, 0.5), 2))


def _response(track: Series, taken: Series) -> tuple[float, Series]:
    """The share of its moves that recent actions explain, and each action's whole effect."""
    nothing, width = (0.0, np.zeros(0)), _LAGS * taken.shape[1]
    if len(track) <= 2 * width or np.isnan(track).all():
        return nothing
    free = (track > np.nanmin(track) + SURPRISE) & (track < np.nanmax(track) - SURPRISE)
    ends = np.flatnonzero(sliding_window_view(free, _LAGS + 1).all(axis=1)) + _LAGS
    moves = track[ends] - track[ends - 1]
    if len(ends) <= 2 * width or not moves.var():
        return nothing
    causes = np.hstack([taken[ends - lag] for lag in range(_LAGS)])
    weights = np.linalg.lstsq(causes, moves)[0]
    explained = 1 - (moves - causes @ weights).var() / moves.var()
    return float(explained), weights.reshape(_LAGS, -1).sum(axis=0)


def _stops(track: Series, body: Body, axis: int) -> list[float]:
    """Return the body's limits: an extreme where it often rests, or else the stage's edge."""
    low, high = float(np.nanmin(track)), float(np.nanmax(track))
    first, last = body.stage[axis]
    return [
        low if (track == low).mean() >= _RESTING else min(low, first),
        high if (track == high).mean() >= _RESTING else max(high, last - body.size[axis]),
    ]


def _levels(pushes: dict[Json, float]) -> dict[float, list[Json]]:
    """The actions, grouped by their push."""
    near = _ALIKE * max(map(abs, pushes.values()))
    groups: list[list[Json]] = []
    for action in sorted(pushes, key=pushes.__getitem__):
        if groups and pushes[action] - pushes[groups[-1][-1]] < near:
            groups[-1].append(action)
        else:
            groups.append([action])
    means = (sum(pushes[action] for action in group) / len(group) for group in groups)
    levels: dict[float, list[Json]] = {}
    for mean, group in zip(means, groups, strict=True):
        levels.setdefault(mean if abs(mean) >= near else 0.0, []).extend(group)
    return levels


def _error(law: Drive, moments: list[tuple[Json, float]]) -> float:
    """Return the root mean square of the law's errors one step ahead, with outliers clipped."""
    pushes, state, total, count = dict(map(tuple, law.pushes)), None, 0.0, 0
    for action, seen in moments:
        if isnan(seen) or state is None:
            state = None if isnan(seen) else (seen, seen)
            continue
        at, point = law.moved(*state, pushes[action])
        total, count = total + min((seen - law.shown(at)) ** 2, 4 * SURPRISE**2), count + 1
        state = law.corrected(at, point, seen)
    return sqrt(total / max(count, 1))
