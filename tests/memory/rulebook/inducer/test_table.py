"""The table family, on worlds whose observation is one number."""

from tests.worlds.agent import LocalAgent


def test_a_table_world_is_learned():
    solver = LocalAgent("gym:tests.worlds:StillLake-v0").learn(0, 150)
    assert solver.play([0]) == [6]
    assert {rule.name: rule.text for rule in solver.rulebook.rules}["win"] == (
        "Reaching observation 15 wins."
    )


def test_chance_is_marked_unknown():
    rules = LocalAgent("gym:FrozenLake-v1").learn(1000, 150).rulebook.rules
    assert any("varies" in rule.text for rule in rules)
