"""What the pieces family takes to win and to lose, where the two are easily confused."""

import itertools

from minutebook.daemon.plugins.grid.runtime.perception import View
from minutebook.daemon.plugins.pieces.endings import Endings
from minutebook.daemon.plugins.pieces.examples import Examples
from minutebook.daemon.plugins.pieces.runtime.world import Ending
from minutebook.memory.rulebook.evidence import Episode, Evidence, Transition
from minutebook.memory.rulebook.inducer.family import InductionTask
from minutebook.memory.rulebook.proposer import Brief, Rulebook

VIEW = View("text", ((),), ())
RIGHT, WAIT = range(2)
TRAITS = {
    ("ground",): ".",
    ("steered", "@"): "with",
    ("falls", "@"): "fully",
    ("action", RIGHT): ("move", (0, 1)),
    ("meets", None, "t"): ("yields",),
    ("meets", None, "x"): ("yields",),
}


def seen(frame):
    return frame.replace("/", "\n") + "\n"


def examples(*stories):
    """A story is frames and then the last one's outcome. Each step is to the right."""
    positions, episodes = itertools.count(), []
    for *frames, last in map(str.split, stories):
        views = list(map(seen, frames))
        steps = (
            Transition(next(positions), a, RIGHT, b, last if b is views[-1] else "playing")
            for a, b in itertools.pairwise(views)
        )
        episodes.append(Episode(0, views[0], tuple(steps)))
    return Examples(
        InductionTask(Brief(Rulebook(), Evidence((RIGHT, WAIT), tuple(episodes)), ())), VIEW
    )


def test_an_inherited_goal_outlives_a_loss_on_top_of_it():
    rules = [Ending("lost", (("met", "@", "x"),)), Ending("won", (("some-on", "@", "t"),))]
    assert Endings(examples("@./#x/#t ../#x/#@ lost"), TRAITS, rules).rules == rules


def test_an_inherited_goal_goes_when_play_goes_on_from_it():
    goal = Ending("won", (("some-on", "@", "t"),))
    assert Endings(examples("@t/## .@/## playing"), TRAITS, [goal]).rules == []
