"""Finds what happens when the flier meets another body."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from statistics import median, median_low
from typing import NamedTuple

import numpy as np

from minutebook.daemon.plugins.motion.runtime.laws import Drive, Flier, Flight, Rebound
from minutebook.daemon.plugins.motion.tracks import Tracks
from minutebook.events.encoding import Json

_BEFORE, _AFTER = 3, 6
"""The steps on either side of a contact over which speeds are measured."""
_DELAYS = (0.0, 0.125, 0.25, 0.375, 0.5)


class Contact(NamedTuple):
    offset: float
    action: Json
    reward: float
    came: Flier
    went: Flier | None
    """None if it passed."""


def rebounds(tracks: Tracks, drive: Drive, flown: Flight, bodies: Sequence[int]) -> list[Rebound]:
    """Bodies of one size are taken to turn the flier alike, which pools what little is seen."""
    guessed = [_touching(tracks, drive, flown, body) for body in bodies]
    met = {law.body: list(_contacts(tracks, drive, flown, law)) for law in guessed}
    laws = []
    for law in guessed:
        alike = [b for b in bodies if tracks.bodies[b].size == tracks.bodies[law.body].size]
        pooled = [contact for body in alike for contact in met[body]]
        fits = (_fitted(law._replace(delay=delay), met[law.body], pooled) for delay in _DELAYS)
        _, fitted = min(fits, key=lambda fit: fit[0])
        own = [(m, m.went) for m in met[law.body] if m.went]
        laws.append(
            fitted._replace(
                boosts=_boosts(own) if law.body == drive.body else [],
                reward=median_low([m.reward for m, _ in own] or [0.0]),
            )
        )
    return laws


def _fitted(law: Rebound, own: list[Contact], pooled: list[Contact]) -> tuple[float, Rebound]:
    """The law with its ends and zones, and the error of the turns that they predict."""
    own, pooled = (
        [m._replace(offset=m.offset + law.delay * m.came.speed_along) for m in some]
        for some in (own, pooled)
    )
    if not (hits := [(m, m.went) for m in pooled if m.went]):
        return 0.0, law
    low, high = _end(law.bounds[0], -1, own), _end(law.bounds[-1], 1, own)
    error, keeps, cuts, turns = min(_zones(hits, low, high, keeps=k) for k in (False, True))
    fastest = max(abs(went.speed_across) for _, went in hits)
    return error, law._replace(bounds=[low, *cuts, high], turns=turns, keeps=keeps, fastest=fastest)


def _touching(tracks: Tracks, drive: Drive, flown: Flight, body: int) -> Rebound:
    """The first guess: boxes that touch turn the flier back, as a wall would."""
    along, across = drive.axis, 1 - drive.axis
    size, flier = tracks.bodies[body].size, tracks.bodies[flown.body].size
    at = float(np.nanmedian(tracks.places[body][:, across]))
    side = 1 if 2 * at > sum(tracks.bodies[body].stage[across]) else -1
    plane = at - flier[across] if side > 0 else at + size[across]
    bounds = [-flier[along], size[along]]
    return Rebound(body, side, plane, bounds, [0.0], keeps=True, boosts=[], fastest=0.0, reward=0.0)


def _contacts(tracks: Tracks, drive: Drive, flown: Flight, law: Rebound) -> Iterator[Contact]:
    x, y = (tracks.places[flown.body][:, axis] for axis in (1 - drive.axis, drive.axis))
    body = tracks.places[law.body][:, drive.axis]
    speeds, gaps = law.side * np.diff(x, prepend=np.nan), law.side * (law.plane - x)
    for now in np.flatnonzero((gaps >= 0) & (gaps < speeds)).tolist():
        past, future = slice(now, now - _BEFORE - 1, -1), slice(now + 1, now + _AFTER + 1)
        if now <= _BEFORE or now + _AFTER >= len(x) or np.isnan(body[now : now + 2]).any():
            continue
        backwards = _course(flown, x[past].tolist(), y[past].tolist())
        if backwards is None or abs(law.side * backwards.speed_across + speeds[now]) > 1:
            continue
        time = float(gaps[now] / speeds[now])
        flier = Flier(float(x[now]), float(y[now]), -backwards[2], -backwards[3], _BEFORE)
        came = flown.moved(flier, time)
        offset = float(came.along - body[now] - time * (body[now + 1] - body[now]))
        went = _course(flown, x[future].tolist(), y[future].tolist())
        if went is None or law.side * went.speed_across >= 0:
            if (speeds[future] < 0).sum() > 1:
                continue  # It came back, but was lost from sight.
            went = None
        elif _bounced(flown, came, went, time):
            went = went._replace(speed_along=-went.speed_along)
        yield Contact(offset, tracks.actions[now + 1], float(tracks.rewards[now + 1]), came, went)


def _bounced(flown: Flight, came: Flier, went: Flier, time: float) -> bool:
    """Whether a wall turned it between the contact and the next sight of it."""
    mirrored = flown.moved(came._replace(speed_along=-went.speed_along), 1 - time)
    direct = flown.moved(came._replace(speed_along=went.speed_along), 1 - time)
    turned = mirrored.speed_along == went.speed_along != 0
    return turned and abs(mirrored.along - went.along) < abs(direct.along - went.along)


def _course(flown: Flight, xs: list[float], ys: list[float]) -> Flier | None:
    """The flier at the first of some places, with the speeds that best lead through the rest."""
    if np.isnan(xs).any():
        return None
    across = median_low(b - a for a, b in pairwise(xs))
    speed = median(abs(b - a) for a, b in pairwise(ys))

    def error(flier: Flier) -> float:
        total = 0.0
        for y in ys[1:]:
            flier = flown.moved(flier)
            total += abs(flier.along - y)
        return total

    return min((Flier(xs[0], ys[0], across, v, 0) for v in (speed, 0.0 - speed)), key=error)


def _end(guess: float, side: int, met: Sequence[Contact]) -> float:
    """The offset that best parts the hits from the passes on one side; the guess if it will do."""

    def errors(end: float) -> int:
        near = (m for m in met if abs(m.offset - guess) < abs(guess) / 2 + 4)
        return sum((side * (m.offset - end) < 0) != (m.went is not None) for m in near)

    ends = (guess + half / 2 for half in range(-6, 7))
    return min(ends, key=lambda end: errors(end) + abs(end - guess) / 2)


def _zones(
    hits: Sequence[tuple[Contact, Flier]], low: float, high: float, *, keeps: bool
) -> tuple[float, bool, list[float], list[float]]:
    """Fit a staircase that rises with the offset, by pooling neighbours that are out of order."""
    points = sorted((m.offset, went.speed_along - keeps * m.came.speed_along) for m, went in hits)
    pools: list[list[tuple[float, float]]] = []

    def level(pool: list[tuple[float, float]]) -> float:
        return median_low(turn for _, turn in pool)

    for point in points:
        pools.append([point])
        while len(pools) > 1 and (
            level(pools[-2]) >= level(pools[-1]) - 1
            or not low < (pools[-2][-1][0] + pools[-1][0][0]) / 2 < high
        ):
            pools[-2:] = [pools[-2] + pools[-1]]
    error = sum(abs(turn - level(pool)) for pool in pools for _, turn in pool)
    cuts = [round((a[-1][0] + b[0][0]) / 2, 1) for a, b in pairwise(pools)]
    return error, keeps, cuts, [level(pool) for pool in pools]


def _boosts(hits: Sequence[tuple[Contact, Flier]]) -> list[list[Json]]:
    """Contacts at the top speed say nothing of what would have been added."""
    fastest = max((abs(went.speed_across) for _, went in hits), default=0)
    gains: dict[Json, list[float]] = {}
    for met, went in hits:
        if abs(met.came.speed_across) < fastest:
            gain = abs(went.speed_across) - abs(met.came.speed_across)
            gains.setdefault(met.action, []).append(max(gain, 0.0))
    boosts = ([action, median_low(seen)] for action, seen in gains.items())
    return sorted((pair for pair in boosts if pair[1]), key=str)
