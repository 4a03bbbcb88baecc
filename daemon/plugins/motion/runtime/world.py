"""The executable's functions, over whichever laws the rulebook has."""

from bisect import bisect
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NamedTuple
from zlib import crc32

from minutebook.daemon.plugins.motion.runtime.bodies import Body
from minutebook.daemon.plugins.motion.runtime.laws import (
    Chase,
    Drive,
    Exit,
    Flier,
    Flight,
    Rebound,
    between,
)
from minutebook.daemon.plugins.motion.runtime.rewards import Places, Rewards

UNKNOWN = "<unknown>"
LOOKAHEAD = 5
"""A contact that is no more steps away is planned action by action."""
_NEARNESS = 1e-3
"""What a pixel of distance from the best place costs, before a contact."""


class Seen(NamedTuple):
    """The last real observation."""

    objects: Sequence[Any]
    trail: int
    """A checksum of the episode so far."""
    flier: Flier | None


class State(NamedTuple):
    driven: tuple[float, float] | None
    flier: Flier | None
    chasers: Places
    worth: float | None
    """That of the driven body's contact with the flier, if there was one since `seen`."""
    reward: float
    seen: Seen
    action: Any = None
    move: float = 0.0
    """The driven body's, in the step that led here."""


def _built(kind: type[Any], rule: Mapping[str, Any]) -> Any:
    """A rule that is older than a field leaves it at its default."""
    return kind(**{field: rule[field] for field in kind._fields if field in rule})


class World:
    def __init__(self, rules: Mapping[str, Mapping[str, Any]]) -> None:
        """Any of the rules may have been reverted. A law about a missing body is left out."""
        self.rules = rules
        self.bodies: dict[int, Body] = {
            rule["body"]: _built(Body, rule) for rule in rules.values() if rule["law"] == "body"
        }

        def laws(kind: type[Any]) -> list[Any]:
            named = [rule for rule in rules.values() if rule["law"] == kind.__name__.lower()]
            return [_built(kind, r) for r in named if "body" not in r or r["body"] in self.bodies]

        self.drive: Drive | None = next(iter(laws(Drive)), None)
        self.flight: Flight | None = next(iter(laws(Flight)), None) if self.drive else None
        self.chases: list[Chase] = laws(Chase) if self.flight else []
        self.rebounds: list[Rebound] = laws(Rebound)
        self.exits: list[Exit] = laws(Exit)
        self.listed = {k: v for r in rules.values() for k, v in r.get("listed", {}).items()}
        self.axis = self.drive.axis if self.drive else 0
        self.pushes = dict(map(tuple, self.drive.pushes)) if self.drive else {}
        own = next((r for r in self.rebounds if self.drive and r.body == self.drive.body), None)
        self.boosts = dict(map(tuple, own.boosts)) if own else {}
        self.rewards = None
        if own and self.drive and self.flight:
            self.rewards = Rewards(
                self.drive, self.flight, own, self.chases, self.rebounds, self.exits
            )

    def init(self, observation: Any) -> State:
        return self.sync(State(None, None, (), None, 0, Seen((), 0, None)), observation)

    def sync(self, state: State, observation: Any) -> State:
        objects, driven, flier = observation["objects"], None, None
        if self.drive and (at := self._along(self.drive.body, objects)) is not None:
            driven = self.drive.corrected(*state.driven, at) if state.driven else (at, at)
        if self.flight and (place := self.bodies[self.flight.body].place(objects)):
            across, along = place[1 - self.axis], place[self.axis]
            flier = self.flight.corrected(state.seen.flier, state.flier, across, along)
        elif self._is_hidden(state):
            flier = state.flier
        chasers = tuple(self._along(chase.body, objects) for chase in self.chases)
        trail = crc32(ascii([state.action, objects]).encode(), state.seen.trail)
        return State(driven, flier, chasers, None, 0, Seen(objects, trail, flier), move=state.move)

    def step(self, state: State, action: Any) -> State:
        driven, flier, chasers, worth, _, seen, _, move = state
        if self.drive and driven:
            start = self.drive.shown(driven[0])
            driven = self.drive.moved(*driven, self.pushes.get(action, 0.0))
            move = self.drive.shown(driven[0]) - start
        if self.flight is None or flier is None:
            return State(driven, flier, chasers, worth, 0, seen, action, move)
        flown = self.flight.moved(flier)
        chasers = tuple(
            [
                None if at is None else chase.moved(at, flown)
                for chase, at in zip(self.chases, chasers, strict=True)
            ]
        )
        after = State(driven, flown, chasers, worth, 0, seen, action, move)
        for rebound in self.rebounds:
            if (time := rebound.time(flier)) is not None and time < 1:
                return self._meet(state, after, rebound, time)
        for side, edge, reward in self.exits:
            if side * flier.across < side * edge <= side * flown.across:
                return after._replace(reward=reward)
        return after

    def render(self, state: State) -> Any:
        if (listed := self.listed.get(self.situation(state))) is not None:
            return listed
        if state.reward or not self.drive:
            return {"objects": UNKNOWN, "reward": state.reward}
        objects = list(state.seen.objects)
        for number, along in self._places(state).items():
            body = self.bodies[number]
            if (index := body.find(state.seen.objects)) is not None:
                place = list(body.place(state.seen.objects) or ())
                place[self.axis] = along
                if self.flight and state.flier and number == self.flight.body:
                    place[1 - self.axis] = state.flier.across
                objects[index] = body.drawn(place)
        if state.flier is None:
            for chase in self.chases:
                if (index := self.bodies[chase.body].find(state.seen.objects)) is not None:
                    objects[index] = UNKNOWN
        return {"objects": [one for one in objects if one], "reward": 0}

    def outcome(self, state: State) -> str:
        return "playing"

    def explain(self, state: State, action: Any) -> list[str]:
        after = self.step(state, action)
        if self.situation(after) in self.listed:
            return [name for name, rule in self.rules.items() if "listed" in rule]
        flier, moving = state.flier, self._places(state)
        times = {rebound.body: rebound.time(flier) for rebound in self.rebounds if flier}
        met = [body for body, time in times.items() if time is not None and time < 1]
        return [
            name
            for name, rule in self.rules.items()
            if rule.get("body") in (met if rule["law"] == "rebound" else moving)
            or (rule["law"] == "exit" and rule["reward"] == after.reward)
        ]

    def situation(self, state: State) -> str:
        return f"{state.seen.trail:08x}:{state.action}"

    def outline(self, state: State) -> tuple[Hashable, frozenset[Hashable]]:
        return state[:4], frozenset()

    def actions(self, state: State) -> list[Any]:
        """One that adds speed is kept for the step of a contact, lest it do so unplanned."""
        time = self.rewards.own.time(state.flier) if self.rewards and state.flier else None
        plain = [action for action in self.pushes if action not in self.boosts]
        suffice = {self.pushes[action] for action in plain} == set(self.pushes.values())
        return plain if suffice and (time is None or time >= 1) else []

    def horizon(self, state: State) -> int:
        if not (self.rewards and self.rewards.stake and state.driven):
            return 0
        time = self.rewards.own.time(state.flier) if state.flier else None
        return int(time) + 1 if time is not None and time < LOOKAHEAD else 1

    def worth(self, state: State) -> float:
        """With no contact in sight, the middle is nearest to wherever the next one will be."""
        if state.worth is not None:
            return state.worth
        if not (self.rewards and self.drive and state.driven):
            return 0.0
        best = self.rewards.approach(state.flier, state.chasers) if state.flier else None
        best = sum(self.drive.stops) / 2 if best is None else self.drive.shown(best)
        return self.rewards.again - _NEARNESS * abs(state.driven[1] - best)

    def _meet(self, before: State, after: State, rebound: Rebound, time: float) -> State:
        start, end = (self._places(state).get(rebound.body) for state in (before, after))
        if start is None or end is None or not (self.flight and before.flier):
            return after
        flier = self.flight.moved(before.flier, time)
        at, boost = start + time * (end - start), 0.0
        if self.rewards and rebound is self.rewards.own:
            at = between(start, end, before.move, time)
            boost = self.boosts.get(after.action, 0.0)
            chances = rebound.chances(flier, at, end - start)
            zones = self.rewards.zones(flier, after.chasers, boost)
            after = after._replace(worth=self.rewards.worth(zones, chances))
        zone = bisect(rebound.bounds, rebound.offset(flier, at)) - 1
        if not 0 <= zone < len(rebound.turns):
            return after
        returned = self.flight.moved(rebound.returned(flier, zone, boost), 1 - time)
        return after._replace(flier=returned, reward=rebound.reward)

    def _is_hidden(self, state: State) -> bool:
        """Whether the flier, which was seen a step ago, is now due behind an edge of the stage."""
        if not (self.flight and state.flier):
            return False
        body = self.bodies[self.flight.body]
        low, high = body.stage[self.axis]
        inside = low <= state.flier.along <= high - body.size[self.axis]
        return not inside and body.find(state.seen.objects) is not None

    def _along(self, body: int, objects: Sequence[Any]) -> float | None:
        place = self.bodies[body].place(objects)
        return place[self.axis] if place else None

    def _places(self, state: State) -> dict[int, float]:
        """Where each body is, along."""
        pairs = zip(self.chases, state.chasers, strict=True)
        places = {chase.body: at for chase, at in pairs if at is not None}
        if self.drive and state.driven:
            places[self.drive.body] = self.drive.shown(state.driven[0])
        if self.flight and state.flier:
            places[self.flight.body] = state.flier.along
        return places
