"""The inducer and the policy together, on worlds whose rules they are not told."""

import random

import pytest

from minutebook.daemon.environments import open_environment
from minutebook.memory.rulebook.evidence import Episode, Evidence, Transition
from tests.worlds.agent import LocalAgent

UNSEEN = range(900_000, 900_004)
SAMPLE = (
    "ColouredKeys",
    "CoinsThenExit",
    "Conveyors",
    "IceCave",
    "Ledges",
    "Lumberjack",
    "Pits",
    "Portals",
    "Roguelike",
    "Sokoban",
    "Switches",
)
"""One world for each family of hypotheses. The benchmark plays them all."""


@pytest.mark.parametrize("name", SAMPLE)
def test_it_wins_unseen_layouts(name):
    solver = LocalAgent(f"gym:tests.worlds:{name}-v0").learn(0, 300)
    assert all(solver.play(UNSEEN))


@pytest.mark.slow
def test_door_key_is_learned_and_carries_over_to_a_larger_grid():
    solver = LocalAgent("gym:MiniGrid-DoorKey-8x8-v0").learn(0, 250)
    assert all(solver.play(UNSEEN[:2], "gym:MiniGrid-DoorKey-16x16-v0"))
    assert not any(LocalAgent(solver.spec).play(UNSEEN[:2], "gym:MiniGrid-DoorKey-16x16-v0"))


def test_colours_generalise():
    solver = LocalAgent("gym:MiniGrid-Unlock-v0").learn(0, 250)
    assert any("[5,*,*]" in rule.text for rule in solver.rulebook.rules)
    assert all(solver.play(UNSEEN))


@pytest.mark.slow
def test_the_content_of_a_box_is_read_from_another_tile():
    solver = LocalAgent("gym:MiniGrid-ObstructedMaze-1Dlh-v0").learn(5000, 400, wins=3)
    assert any("as in the tile whose channel" in rule.text for rule in solver.rulebook.rules)


def test_a_slide_of_any_length_is_one_rule():
    rules = LocalAgent("gym:tests.worlds:Rink-v0").learn(0, 60).rulebook.rules
    assert sum(rule.name.startswith("carried-by") for rule in rules) == 1
    assert not any(rule.name.startswith(("jump", "unknown-")) for rule in rules)


def test_rules_outlive_an_epoch_until_they_are_refuted():
    parent = LocalAgent("gym:tests.worlds:Dungeon-v0").learn(0, 200)
    fork = parent.fork("gym:tests.worlds:Catacombs-v0", epoch=True).learn(500, 100)
    goal = [rule for rule in parent.rulebook.rules if rule.name.startswith("win")]
    assert goal
    assert fork.books
    assert all(rule in book.rules for book in fork.books for rule in goal)
    assert all(fork.play(UNSEEN[:3]))


def test_an_inherited_rule_goes_when_the_new_world_refutes_it():
    parent = LocalAgent("gym:tests.worlds:Dungeon-v0").learn(0, 200)
    (hazard,) = (rule for rule in parent.rulebook.rules if rule.name.startswith("lose"))
    fork = parent.fork("gym:tests.worlds:Catacombs-v0", epoch=True)
    env, steps = open_environment(fork.spec), []
    start = before = env.reset(1)
    for position, action in enumerate(random.Random(0).choices(env.actions, k=150)):
        step = env.step(action)
        steps.append(Transition(position, before, action, step.observation, step.outcome))
        before = step.observation
    fork.revise(Evidence(env.actions, (Episode(0, start, tuple(steps)),)))
    assert hazard not in fork.rulebook.rules
    assert any(rule.name.startswith("win") for rule in fork.rulebook.rules)


def test_losses_are_put_down_to_a_hidden_count_and_not_listed_by_layout():
    solver = LocalAgent("gym:tests.worlds:Pulse-v0").learn(5000, 600)
    (loss,) = (rule for rule in solver.rulebook.rules if rule.name.startswith("lose"))
    assert "`hidden count`" in loss.text
    assert all(solver.play(UNSEEN[:3]))
