"""The pieces family and the policy together, on worlds whose rules they are not told."""

import pytest

from tests.worlds.agent import LocalAgent


@pytest.mark.parametrize(
    ("name", "actions", "phrase"),
    [
        ("Tilt", 60, "slides on until it is blocked"),
        ("Cliffs", 120, "falls, all the way at once"),
        ("Paddle", 120, "falls, a cell each step"),
        ("Removals", 120, "move as one"),
        ("Twins", 80, "left and right swapped"),
        ("Switchboard", 120, "reaches that cell and the four beside it"),
        ("Remote", 140, "column by column"),
    ],
)
def test_it_learns_a_kind_of_motion_and_wins_unseen_layouts(name, actions, phrase):
    solver = LocalAgent(f"gym:tests.worlds:{name}-v0").learn(0, actions)
    assert any(phrase in rule.text for rule in solver.rulebook.rules)
    assert all(solver.play(range(900_000, 900_003)))
