"""The family of moving objects, and the controller, on a world that they were not made on."""

import pytest

from minutebook.daemon.plugins import motion
from minutebook.daemon.plugins.motion import driving
from minutebook.daemon.plugins.motion.runtime.bodies import Body
from minutebook.daemon.plugins.motion.runtime.world import World
from minutebook.memory.rulebook.proposer import Rulebook
from minutebook.memory.rulebook.sandboxed import executable
from tests.worlds.court import FLOOR, PUSHES, STONE, Court
from tests.worlds.steering import Pilot


@pytest.fixture(scope="module")
def catcher():
    return Pilot().learn(Court(dropped=-1), seed=0, actions=700)


def drops(pilot):
    return sum(pilot.play(Court(dropped=1), seed=50, actions=1000))


def laws(pilot):
    return {rule.name: rule.data for rule in pilot.rulebook.rules}


def test_it_finds_what_obeys_the_actions_and_what_flies(catcher):
    found = laws(catcher)
    assert [data["colour"] for data in found.values() if data["law"] == "body"] == ["grey", "red"]
    assert found["drive-1"]["axis"] == 0
    assert dict(found["drive-1"]["pushes"]) == pytest.approx(PUSHES, abs=0.5)
    assert found["flight-0"]["walls_along"] == pytest.approx([0, 97], abs=1)
    assert found["exit-high"]["reward"] == -1


def test_it_measures_where_the_flier_turns(catcher):
    sunk = Pilot().learn(Court(dropped=-1, depth=2), seed=0, actions=300)
    assert laws(catcher)["rebound-1"]["plane"] == FLOOR - STONE
    assert laws(sunk)["rebound-1"]["plane"] == FLOOR - STONE + 2


def test_a_flier_that_an_edge_hides_is_followed_for_one_step(catcher):
    world = World(laws(catcher))
    tray = ["red", 40, FLOOR, 20, 2]
    scenes = [[["grey", x, y, STONE, STONE], tray] for x, y in ((9, 30), (5, 35), (1, 40))]
    world.flight = world.flight._replace(walls_along=[-6, 97])
    state = world.init({"objects": scenes[0]})
    fliers = []
    for objects in (*scenes[1:], [tray], [tray]):
        state = world.sync(world.step(state, "a"), {"objects": objects})
        fliers.append(state.flier and state.flier[:4])
    assert fliers[-2:] == [(45, -3, 5, -4), None]


def test_rules_that_were_stored_without_a_doubt_still_play(catcher):
    old = {
        name: {field: value for field, value in data.items() if field != "doubt"}
        for name, data in laws(catcher).items()
    }
    assert drops(Pilot(Rulebook(executable=motion.write(old)))) <= 2


def test_the_reward_decides_what_it_does_with_the_flier(catcher):
    dodger = Pilot().learn(Court(dropped=1), seed=0, actions=700)
    assert drops(catcher) <= 2
    assert drops(Pilot()) >= 15
    assert drops(dodger) > drops(Pilot())


def test_without_reward_it_has_no_preference():
    idle = Pilot().learn(Court(dropped=0), seed=0, actions=300)
    assert "rebound-1" in laws(idle)
    assert drops(idle) >= 15


def test_refits_keep_passing_the_gate(catcher):
    assert sum(verdict.passed for verdict in catcher.verdicts) > 2


def test_the_gate_refuses_a_refit_that_is_worse_on_the_whole(catcher, monkeypatch):
    fitted = driving.drive

    def backwards(tracks):
        law = fitted(tracks)
        return law._replace(pushes=[[action, -push] for action, push in law.pushes])

    monkeypatch.setattr(driving, "drive", backwards)
    pilot = Pilot(catcher.rulebook)
    pilot.revise(Court(dropped=-1), tuple(catcher.episodes))
    assert pilot.verdicts[-1].reason.startswith("It breaks")
    assert pilot.rulebook == catcher.rulebook


def test_the_executable_runs_without_any_one_rule(catcher):
    for dropped in laws(catcher):
        rest = {name: data for name, data in laws(catcher).items() if name != dropped}
        module, episode = executable.load(motion.write(rest)), catcher.episodes[0]
        state = module.init(episode.start)
        for step in episode.transitions[:80]:
            state, prediction = executable.predict(module, state, step.action)
            assert set(prediction["rules"]) <= set(rest)
            state = module.sync(state, step.after)


@pytest.mark.parametrize(("box", "top"), [([34, 6], 24), ([100, 16], 100), ([190, 4], 190)])
def test_a_body_is_placed_even_if_an_edge_hides_most_of_it(box, top):
    body, seen = Body("c", [4, 16], [[0, 160], [34, 194]]), ["c", 9, box[0], 4, box[1]]
    assert body.place([["c", 9, 1, 4, 20], seen]) == [9, top]
    assert body.drawn([9, top]) == seen
