"""Exceptions: the recorded steps at which better laws do worse than the rulebook in force.

Laws fitted afresh are never better at every step, and the replay gate lets no step get worse. So
such steps keep their old predictions. That would carry any laws through the gate, and it is
therefore done only for laws that are right at least as often as the laws in force.
"""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from minutebook.daemon.plugins.motion.items import NAME
from minutebook.daemon.plugins.motion.runtime.world import UNKNOWN, World
from minutebook.events.encoding import Json
from minutebook.events.types.acting import Match
from minutebook.memory.rulebook import observations
from minutebook.memory.rulebook.evidence import Transition
from minutebook.memory.rulebook.inducer.family import InductionTask


class Regressions(NamedTuple):
    listed: dict[str, Json]
    """The predictions to keep, by `World.situation`."""
    unexplained: int


class _Graded(NamedTuple):
    step: Transition
    situation: str
    match: Match


def regressions(laws: Mapping[str, Json], task: InductionTask) -> Regressions:
    grades = list(_grades(laws, task))
    listed, unexplained = {}, 0
    for step, situation, match in grades:
        baseline = task.baseline(step)
        if baseline == "right" != match:
            listed[situation] = step.after
        elif (baseline, match) == ("unknown", "wrong"):
            listed[situation] = UNKNOWN
        unexplained += "right" not in (baseline, match)
    if listed and _right(grades) < _right(_grades(_laws_in_force(task), task)):
        return Regressions({}, unexplained)
    return Regressions(listed, unexplained)


def _laws_in_force(task: InductionTask) -> dict[str, Json]:
    return {name: law for name, law in task.data(NAME).items() if "listed" not in law}


def _grades(laws: Mapping[str, Json], task: InductionTask) -> Iterator[_Graded]:
    world = World(laws)
    for episode in task.episodes:
        state = world.init(episode.start)
        for step in episode.transitions:
            state = world.step(state, step.action)
            predicted = task.leniency.excuse(world.render(state), step.after)
            match = observations.match(predicted, "playing", step.after, step.outcome)
            yield _Graded(step, world.situation(state), match)
            state = world.sync(state, step.after)


def _right(grades: Iterable[_Graded]) -> int:
    return sum(grade.match == "right" for grade in grades)
