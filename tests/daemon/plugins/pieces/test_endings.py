"""What the pieces family takes to win and to lose, where the two are easily confused."""

import itertools

from minutebook.daemon.plugins.grid.runtime.perception import View
from minutebook.daemon.plugins.pieces.induction.endings import Endings
from minutebook.daemon.plugins.pieces.induction.gauges import find_gauges, find_limit
from minutebook.daemon.plugins.pieces.reading.examples import Examples
from minutebook.daemon.plugins.pieces.runtime.world import Ending, World
from minutebook.memory.rulebook.evidence import Episode, Evidence, Transition
from minutebook.memory.rulebook.inducer.family import Case
from minutebook.memory.rulebook.proposer import Brief, Rulebook

VIEW = View("text", (("map",),), (("n",),))
RIGHT, WAIT = range(2)
TRAITS = {
    ("ground",): ".",
    ("steered", "@"): "with",
    ("falls", "@"): "fully",
    ("action", RIGHT): ("move", (0, 1)),
    ("meets", None, "t"): ("yields",),
    ("meets", None, "x"): ("yields",),
}


def seen(frame, n=0):
    return {"map": frame.replace("/", "\n") + "\n", "n": n}


def examples(*stories):
    """A story is frames and then the last one's outcome. Each step is to the right, and counted."""
    positions, episodes = itertools.count(), []
    for *frames, last in map(str.split, stories):
        views = [seen(frame, n) for n, frame in enumerate(frames)]
        steps = (
            Transition(next(positions), a, RIGHT, b, last if b is views[-1] else "playing")
            for a, b in itertools.pairwise(views)
        )
        episodes.append(Episode(0, views[0], tuple(steps)))
    return Examples(Case(Brief(Rulebook(), Evidence((RIGHT, WAIT), tuple(episodes)), ())), VIEW)


def test_an_inherited_goal_outlives_a_fatal_drop_onto_it():
    rules = [Ending("lost", (("fell", 3),)), Ending("won", (("some-on", "@", "t"),))]
    assert Endings(examples("@./#./#./#t ../#./#./#@ lost"), TRAITS, rules, None).rules == rules


def test_passing_over_the_goal_is_no_objection_where_only_losses_stop_a_step():
    evidence = examples(
        "@x#c./##### .@#c./##### lost",
        "@t#c./##### .@#.c/##### won",
        "@.#c./#t### ..#.c/#@### won",
        "@t#c./#.### .t#.c/#@### playing",
        "@.#c./##### .@#.c/##### playing",
    )
    endings = Endings(evidence, TRAITS | {("roams", "c"): ("heads", (0, 1))}, [], None)
    assert endings.traits == {("halts",): "lost"}
    assert Ending("won", (("all-on", "@", "t"),)) in endings.rules


def test_a_count_does_not_run_out_if_some_episode_went_past_it():
    def limit(*stories):
        evidence = examples("@.x .@x ..@ lost", "@.x. .@x. ..@. lost", *stories)
        return find_limit(evidence, find_gauges(evidence, None))

    assert limit() == ("n", 2)
    assert limit("@# @# @# @# playing") is None


def test_a_step_that_changes_no_tile_spends_nothing():
    budget = {("gauge", "n"): ("spends", -1), ("runs-out",): ("n", 0), ("falls", "@"): "stepwise"}
    world = World(VIEW, TRAITS | budget, {}, {}, {})
    landed = world.step(world.init(seen("@./..", 2)), WAIT)
    assert world.render(world.step(landed, WAIT)) == seen("../@.", 1)
    assert [world.step(landed, action).outcome for action in (WAIT, RIGHT)] == ["playing", "lost"]
