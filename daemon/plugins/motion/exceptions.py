"""Exceptions: the recorded steps at which better laws do worse than the rulebook in force.

Laws fitted afresh are never better at every step, and the replay gate lets no step get worse. So
such steps keep their old predictions. That would carry any laws through the gate, and it is
therefore done only for laws that are right at least as often as the laws in force.
"""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from minutebook.daemon.plugins.motion.lessons import NAME
from minutebook.daemon.plugins.motion.runtime.world import UNKNOWN, World
from minutebook.events.encoding import Json
from minutebook.events.types.acting import Match
from minutebook.memory.rulebook import observations
from minutebook.memory.rulebook.evidence import Transition
from minutebook.memory.rulebook.inducer.family import Case


class Shortfall(NamedTuple):
    listed: dict[str, Json]
    """The predictions to keep, by `World.situation`."""
    unexplained: int


class _Marked(NamedTuple):
    step: Transition
    situation: str
    match: Match


def shortfall(laws: Mapping[str, Json], case: Case) -> Shortfall:
    marks = list(_marks(laws, case))
    listed, unexplained = {}, 0
    for step, situation, match in marks:
        standing = case.standing(step)
        if standing == "right" != match:
            listed[situation] = step.after
        elif (standing, match) == ("unknown", "wrong"):
            listed[situation] = UNKNOWN
        unexplained += "right" not in (standing, match)
    if listed and _right(marks) < _right(_marks(_laws_in_force(case), case)):
        return Shortfall({}, unexplained)
    return Shortfall(listed, unexplained)


def _laws_in_force(case: Case) -> dict[str, Json]:
    data = {rule.name: rule.data for rule in case.rules if isinstance(rule.data, dict)}
    return {n: law for n, law in data.items() if law.get("family") == NAME and "listed" not in law}


def _marks(laws: Mapping[str, Json], case: Case) -> Iterator[_Marked]:
    world = World(laws)
    for episode in case.episodes:
        state = world.init(episode.start)
        for step in episode.transitions:
            state = world.step(state, step.action)
            predicted = case.leniency.forgiven(world.render(state), step.after)
            match = observations.match(predicted, "playing", step.after, step.outcome)
            yield _Marked(step, world.situation(state), match)
            state = world.sync(state, step.after)


def _right(marks: Iterable[_Marked]) -> int:
    return sum(mark.match == "right" for mark in marks)
