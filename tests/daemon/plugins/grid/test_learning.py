"""The inducer and the policy together, on worlds whose rules they are not told."""

import random

import pytest

from minutebook.daemon.environments import open_environment
from minutebook.daemon.plugins import pieces
from minutebook.daemon.plugins.grid.reading.views import find_views
from minutebook.daemon.plugins.pieces.induction.addresses import guess_addresses
from minutebook.daemon.plugins.pieces.reading.examples import Examples
from minutebook.memory.rulebook.evidence import Episode, Evidence, Transition
from minutebook.memory.rulebook.inducer.family import Case
from minutebook.memory.rulebook.proposer import Brief, Rulebook
from tests.worlds import WORLDS
from tests.worlds.learner import Learner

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
    "StatusBar",
    "Switches",
    "Torus",
)
"""One world for each family of hypotheses. The benchmark plays them all."""


@pytest.mark.parametrize("name", SAMPLE)
def test_it_wins_unseen_layouts(name):
    learner = Learner(f"gym:tests.worlds:{name}-v0").learn(0, 300)
    assert all(learner.play(UNSEEN))


def test_door_key_is_learned_and_carries_over_to_a_larger_grid():
    learner = Learner("gym:MiniGrid-DoorKey-8x8-v0").learn(0, 250)
    assert all(learner.play(UNSEEN[:2], "gym:MiniGrid-DoorKey-16x16-v0"))
    assert not any(Learner(learner.spec).play(UNSEEN[:2], "gym:MiniGrid-DoorKey-16x16-v0"))


def test_colours_generalise():
    learner = Learner("gym:MiniGrid-Unlock-v0").learn(0, 250)
    assert any("[5,*,*]" in rule.text for rule in learner.rulebook.rules)
    assert all(learner.play(UNSEEN))


def test_a_slide_of_any_length_is_one_rule():
    rules = Learner("gym:tests.worlds:Rink-v0").learn(0, 60).rulebook.rules
    assert sum(rule.name.startswith("carried-by") for rule in rules) == 1
    assert not any(rule.name.startswith(("jump", "unknown-")) for rule in rules)


@pytest.mark.parametrize(
    ("name", "actions", "lesson"),
    [
        ("Tilt", 60, "slides on until it is blocked"),
        ("Loft", 120, "falls, all the way at once"),
        ("Removals", 80, "move as one"),
        ("Twins", 80, "left and right swapped"),
        ("Hound", 130, "heads for the nearest steered piece"),
        ("Switchboard", 50, "reaches that cell and the four beside it"),
        ("Remote", 140, "column by column"),
        ("Chests", 200, "whatever it held"),
        ("Urns", 150, "plans hope so"),
        ("Mounds", 80, "under the avatar is 2: `inventory[0]` becomes perhaps"),
        ("LuckyDip", 70, "is a container"),
        ("Tugboat", 240, "steers the way that the avatar faces"),
        ("Radar", 60, "given by their row and column"),
        ("CarPark", 50, "steers only piece"),
        ("Highway", 50, "goes round columns 1 to 6"),
        ("Draughts", 70, "draws the steered piece there, and then reaches it"),
        ("Paddle", 100, "is in row 6"),
        ("Dials", 70, "reaches its row and its column"),
        ("Catcher", 60, "it is gone"),
        ("Ceilings", 60, "is 0 while the hidden switch is 0"),
        ("Errand", 500, "shows, a piece that moves onto tile"),
    ],
)
def test_it_learns_other_kinds_of_motion_and_what_is_hidden(name, actions, lesson):
    learner = Learner(f"gym:tests.worlds:{name}-v0").learn(0, actions)
    assert any(lesson in rule.text for rule in learner.rulebook.rules)
    assert all(learner.play(UNSEEN[:3]))


def random_episode(env, seed, actions):
    start = before = env.reset(seed)
    steps = []
    for number, action in enumerate(random.Random(seed).choices(env.actions, k=actions)):
        step = env.step(action)
        position = seed * actions + number
        steps.append(Transition(position, before, action, step.observation, step.outcome))
        before = step.observation
        if step.over:
            break
    return Episode(0, start, tuple(steps))


@pytest.mark.parametrize(
    ("name", "lesson"),
    [("Cliffs", "has fallen 3 cells or more"), ("Rationed", "`inventory[0]` reaches 0")],
)
def test_losses_that_no_tile_explains_are_one_rule(name, lesson):
    env = open_environment(f"gym:tests.worlds:{name}-v0")
    episodes = tuple(random_episode(env, seed, 12) for seed in range(100))
    (theory,) = pieces.theories(Case(Brief(Rulebook(), Evidence(env.actions, episodes), ())))
    (loss,) = (rule for rule in theory.lessons if "is lost" in rule.text)
    assert lesson in loss.text
    assert not theory.unexplained


def test_the_cells_that_shuffled_actions_click_are_told_from_what_they_change():
    env = open_environment("gym:tests.worlds:Pigeonholes-v0")
    episodes = tuple(random_episode(env, seed, 30) for seed in range(30))
    case = Case(Brief(Rulebook(), Evidence(env.actions, episodes), ()))
    assert guess_addresses(Examples(case, next(find_views(case))).all) == {
        ("action", action): ("click", row - 1, column - 1)
        for action, (row, column) in enumerate(WORLDS["Pigeonholes"]().order)
    }


@pytest.mark.parametrize(
    ("source", "target"), [("Dungeon", "Catacombs"), ("Twins", "TwinsInPeril")]
)
def test_rules_outlive_an_epoch_until_they_are_refuted(source, target):
    parent = Learner(f"gym:tests.worlds:{source}-v0").learn(0, 200)
    fork = parent.fork(f"gym:tests.worlds:{target}-v0", epoch=True).learn(500, 100)
    goal = [rule for rule in parent.rulebook.rules if rule.name.startswith("win")]
    assert goal
    assert fork.books
    assert all(rule in book.rules for book in fork.books for rule in goal)
    assert all(fork.play(UNSEEN[:3]))


def test_an_inherited_rule_goes_when_the_new_world_refutes_it():
    parent = Learner("gym:tests.worlds:Dungeon-v0").learn(0, 200)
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


def test_a_wandering_guard_is_not_taken_for_the_avatar(monkeypatch):
    monkeypatch.setattr(pieces, "PLAYS", 1)  # A search for order in chance would use them all.
    rules = Learner("gym:tests.worlds:Patrolled-v0").learn(1000, 60).rulebook.rules
    assert "moves by itself" in {rule.name: rule.text for rule in rules}["restless"]
    assert any(rule.name.startswith("unknown-grid") for rule in rules)


def test_a_failed_search_for_pieces_waits_for_the_evidence_to_grow(monkeypatch):
    sizes = []
    monkeypatch.setattr(
        pieces, "_afresh", lambda examples, _: sizes.append(len(examples.all)) or []
    )
    learner = Learner("gym:tests.worlds:Slippery-v0").learn(0, 150)
    assert len(learner.books) > 2 * len(sizes) > 0


def test_losses_are_put_down_to_a_hidden_count_and_not_listed_by_layout():
    learner = Learner("gym:tests.worlds:Pulse-v0").learn(5000, 600)
    (loss,) = (rule for rule in learner.rulebook.rules if rule.name.startswith("lose"))
    assert "`hidden count`" in loss.text
    assert all(learner.play(UNSEEN[:3]))
