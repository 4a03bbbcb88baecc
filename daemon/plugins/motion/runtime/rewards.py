"""The reward to be expected of a contact with the flier, worked out from the laws alone."""

from collections.abc import Sequence
from functools import lru_cache
from math import inf

from minutebook.daemon.plugins.motion.runtime.laws import (
    Chase,
    Drive,
    Exit,
    Flier,
    Flight,
    Rebound,
    below,
)

DISCOUNT = 0.6
"""Another contact is worth this share of the best reward."""
_LONGEST_FLIGHT = 200
_CHASE_DOUBT = 2.5
"""How many times a chase's error over one step is its error over a flight."""

Places = tuple[float | None, ...]


class Rewards:
    def __init__(
        self,
        drive: Drive,
        flight: Flight,
        own: Rebound,
        chases: Sequence[Chase],
        rebounds: Sequence[Rebound],
        exits: Sequence[Exit],
    ) -> None:
        self.flight, self.own, self.chases = flight, own, chases
        self.guards = [
            (index, rebound)
            for index, chase in enumerate(chases)
            for rebound in rebounds
            if rebound.body == chase.body and rebound.side != own.side
        ]
        known = {way.side: way.reward for way in exits}
        self.stake = max(map(abs, [own.reward, *known.values()]))
        """The largest reward or penalty. A side never left by is guessed to pay this much."""
        self.passed = known.get(own.side, self.stake)
        """The reward if the flier gets past the driven body."""
        self.beyond = known.get(-own.side, self.stake)
        """The reward if it leaves on the far side."""
        self.walled = flight.walls_across[own.side < 0] is not None
        self.again = DISCOUNT * max(self.passed, own.reward, 0 if self.walled else self.beyond)
        """The worth of a rally that goes on."""
        push = max(abs(push) for _, push in drive.pushes)
        self.sweep = (drive.stops[1] - drive.stops[0]) / push if push else 0.0
        """The steps that the driven body takes from end to end."""
        ends = [*(guard.plane for _, guard in self.guards), *flight.walls_across]
        self.length = max((abs(own.plane - end) for end in ends if end is not None), default=inf)
        self.zones = lru_cache(maxsize=256)(self._zones)
        self.approach = lru_cache(maxsize=256)(self._approach)

    def worth(self, zones: Sequence[float], chances: Sequence[float]) -> float:
        """Of a contact, given what each zone is worth and the chance of meeting it."""
        pairs = zip(chances, zones, strict=True)
        return self.passed + sum(chance * (value - self.passed) for chance, value in pairs)

    def fly(self, flier: Flier, chasers: Places, to: Rebound) -> tuple[Flier, Places] | None:
        """The flier and the chasers, when it reaches a plane."""
        for _ in range(_LONGEST_FLIGHT):
            if (time := to.time(flier)) is None:
                return None
            flier = self.flight.moved(flier, share := min(time, 1))
            chasers = tuple(
                None if at is None else at + share * (chase.moved(at, flier) - at)
                for chase, at in zip(self.chases, chasers, strict=True)
            )
            if time <= 1:
                return flier, chasers
        return None

    def _approach(self, flier: Flier, chasers: Places) -> float | None:
        """Where the driven body had best be when the flier arrives."""
        if (arrival := self.fly(flier, chasers, self.own)) is None:
            return None
        low, high = self.own.bounds[0], self.own.bounds[-1]
        contact = self.own.offset(arrival[0], (low + high) / 2)
        if max(self.zones(*arrival, 0.0)) >= self.passed:
            return contact
        middle = sum(wall or 0 for wall in self.flight.walls_along) / 2
        return contact + 2 * (high - low) * (1 if contact < middle else -1)

    def _zones(self, flier: Flier, chasers: Places, boost: float) -> list[float]:
        return [
            self.own.reward + self._worth_of_return(self.own.returned(flier, zone, boost), chasers)
            for zone in range(len(self.own.turns))
        ]

    def _worth_of_return(self, flier: Flier, chasers: Places) -> float:
        """The worth of a flier that has just been returned."""
        through = 0.0 if self.walled else 1.0
        for index, guard in self.guards:
            arrival = self.fly(flier, chasers, guard)
            if arrival and (at := arrival[1][index]) is not None:
                offset = guard.offset(arrival[0], at)
                doubt = max(1.0, _CHASE_DOUBT * self.chases[index].error)
                low, high = (below(guard.bounds[end], offset, doubt) for end in (0, -1))
                through *= 1 - (high - low)
        # The faster it comes back, the likelier that the driven body will be late for it.
        late = min(1.0, (self.sweep * flier.speed_across / (2 * self.length)) ** 2)
        rally = late * self.passed + (1 - late) * self.again
        return through * self.beyond + (1 - through) * rally
