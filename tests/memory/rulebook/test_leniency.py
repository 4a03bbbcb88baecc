from itertools import permutations

from minutebook.memory.rulebook.leniency import Leniency


def test_the_most_specific_tolerance_applies_whatever_the_order_or_length_of_the_patterns():
    declared = {"position": 9, "position.*": 5, "position.x": 1, "*.z": 2}

    for order in permutations(declared.items()):
        tolerance = Leniency(tolerances=dict(order)).tolerance
        assert [tolerance(f) for f in ("position.x", "position.y", "speed.x")] == [1, 5, 0]
    assert Leniency(tolerances={"position": 9, "*.z": 2}).tolerance("position.z") == 2
