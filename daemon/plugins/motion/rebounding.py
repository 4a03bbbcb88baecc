"""Finds what happens when the flier meets another body."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from statistics import median, median_low

import numpy as np

from minutebook.daemon.plugins.motion import zones
from minutebook.daemon.plugins.motion.runtime.laws import Drive, Flier, Flight, Rebound, between
from minutebook.daemon.plugins.motion.tracks import Tracks
from minutebook.daemon.plugins.motion.zones import Contact
from minutebook.events.encoding import Json

_BEFORE, _AFTER = 3, 6
"""The steps on either side of a contact over which speeds are measured."""


def rebounds(tracks: Tracks, drive: Drive, flight: Flight, bodies: Sequence[int]) -> list[Rebound]:
    """Bodies of one size are taken to turn the flier alike, until their contacts show otherwise."""
    touching = (_touching(tracks, drive, flight, body) for body in bodies)
    guessed = [_with_plane(law, _contacts(tracks, drive, flight, law)) for law in touching]
    met = {law.body: list(_contacts(tracks, drive, flight, law)) for law in guessed}
    laws = []
    for law in guessed:
        alike = [b for b in bodies if tracks.bodies[b].size == tracks.bodies[law.body].size]
        borrowed = [contact for body in alike if body != law.body for contact in met[body]]
        speeds = (abs(m.went.speed_across) for body in alike for m in met[body] if m.went)
        own = [(m, m.went) for m in met[law.body] if m.went]
        laws.append(
            zones.fit(law, met[law.body], borrowed)._replace(
                boosts=_boosts(own) if law.body == drive.body else [],
                fastest=max(speeds, default=0.0),
                reward=median_low([m.reward for m, _ in own] or [0.0]),
            )
        )
    return laws


def _touching(tracks: Tracks, drive: Drive, flight: Flight, body: int) -> Rebound:
    """The first guess: boxes that touch turn the flier back, as a wall would."""
    along, across = drive.axis, 1 - drive.axis
    size, flier = tracks.bodies[body].size, tracks.bodies[flight.body].size
    at = float(np.nanmedian(tracks.places[body][:, across]))
    side = 1 if 2 * at > sum(tracks.bodies[body].stage[across]) else -1
    plane = at - flier[across] if side > 0 else at + size[across]
    bounds = [-flier[along], size[along]]
    return Rebound(body, side, plane, bounds, [0.0], keeps=True, boosts=[], fastest=0.0, reward=0.0)


def _with_plane(law: Rebound, met: Iterable[Contact]) -> Rebound:
    """Put the plane where the flier's ways in and out cross, which may be inside the body."""
    planes = []
    for contact in met:
        if went := contact.went:
            came, back = contact.came.speed_across, went.speed_across
            beyond = went.across - (1 - contact.time) * back - law.plane
            planes.append(law.plane + beyond * came / (came - back))
    return law._replace(plane=round(median(planes), 1)) if planes else law


def _contacts(tracks: Tracks, drive: Drive, flight: Flight, law: Rebound) -> Iterator[Contact]:
    x, y = (tracks.places[flight.body][:, axis] for axis in (1 - drive.axis, drive.axis))
    body = tracks.places[law.body][:, drive.axis]
    speeds, gaps = law.side * np.diff(x, prepend=np.nan), law.side * (law.plane - x)
    for now in np.flatnonzero((gaps >= 0) & (gaps < speeds)).tolist():
        past, future = slice(now, now - _BEFORE - 1, -1), slice(now + 1, now + _AFTER + 1)
        if now <= _BEFORE or now + _AFTER >= len(x) or np.isnan(body[now - 1 : now + 2]).any():
            continue
        backwards = _course(flight, x[past].tolist(), y[past].tolist())
        if backwards is None or abs(law.side * backwards.speed_across + speeds[now]) > 1:
            continue
        time = float(gaps[now] / speeds[now])
        flier = Flier(float(x[now]), float(y[now]), -backwards[2], -backwards[3], _BEFORE)
        came = flight.moved(flier, time)
        went = _course(flight, x[future].tolist(), y[future].tolist())
        if went is None or law.side * went.speed_across >= 0:
            if (speeds[future] < 0).sum() > 1:
                continue  # It came back, but was lost from sight.
            went = None
        elif _bounced(flight, came, went, time):
            went = went._replace(speed_along=-went.speed_along)
        last, start, end = body[now - 1 : now + 2].tolist()
        at = between(start, end, start - last, time)
        action, reward = tracks.actions[now + 1], float(tracks.rewards[now + 1])
        yield Contact(time, at, end - start, action, reward, came, went)


def _bounced(flight: Flight, came: Flier, went: Flier, time: float) -> bool:
    """Whether a wall turned it between the contact and the next sight of it."""
    mirrored = flight.moved(came._replace(speed_along=-went.speed_along), 1 - time)
    direct = flight.moved(came._replace(speed_along=went.speed_along), 1 - time)
    turned = mirrored.speed_along == went.speed_along != 0
    return turned and abs(mirrored.along - went.along) < abs(direct.along - went.along)


def _course(flight: Flight, xs: list[float], ys: list[float]) -> Flier | None:
    """The flier at the first of some places, with the speeds that best lead through the rest."""
    if np.isnan(xs).any():
        return None
    across = median_low(b - a for a, b in pairwise(xs))
    speed = median(abs(b - a) for a, b in pairwise(ys))

    def error(flier: Flier) -> float:
        total = 0.0
        for y in ys[1:]:
            flier = flight.moved(flier)
            total += abs(flier.along - y)
        return total

    return min((Flier(xs[0], ys[0], across, v, 0) for v in (speed, 0.0 - speed)), key=error)


def _boosts(hits: Sequence[tuple[Contact, Flier]]) -> list[list[Json]]:
    """Return the speed that each action adds at a contact, if it has done so more than once."""
    fastest = max((abs(went.speed_across) for _, went in hits), default=0)
    gains: dict[Json, list[float]] = {}
    for met, went in hits:
        if abs(met.came.speed_across) < fastest:
            gain = abs(went.speed_across) - abs(met.came.speed_across)
            gains.setdefault(met.action, []).append(max(gain, 0.0))
    boosts = ([action, median_low([0.0, *seen])] for action, seen in gains.items())
    return sorted((pair for pair in boosts if pair[1]), key=str)
