import pytest
from hypothesis import given
from hypothesis import strategies as st

from minutebook.memory.rulebook.observations import (
    describe_change,
    describe_miss,
    match,
    patch,
    patched,
)
from minutebook.memory.rulebook.sandboxed.executable import UNKNOWN

NAN = float("nan")
JSON = st.recursive(
    st.none() | st.integers(0, 2) | st.text("ab", max_size=1),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from("xy"), inner),
    max_leaves=6,
)


@given(JSON, JSON)
def test_a_patch_turns_one_observation_into_the_other(before, after):
    assert patched(before, patch(before, after)) == after


@pytest.mark.parametrize(
    ("predicted", "outcome", "expected"),
    [
        ({"b": [1, float("nan")], "a": 0}, "won", "right"),
        ({"a": 0, "b": [1, NAN]}, "playing", "wrong"),
        ({"a": 0, "b": UNKNOWN}, "won", "unknown"),
        ({"a": 1, "b": UNKNOWN}, "won", "wrong"),
        ({"a": 0}, "won", "wrong"),
        ({"a": 0, "b": [1]}, "won", "wrong"),
        (UNKNOWN, "playing", "unknown"),
    ],
)
def test_a_prediction_is_right_only_in_full(predicted, outcome, expected):
    assert match(predicted, outcome, {"a": 0, "b": [1, NAN]}, "won") == expected


def test_a_miss_is_described_in_a_line_however_large():
    line = describe_miss({"grid": [0] * 99}, "playing", {"grid": [1] * 99}, "lost")
    assert line.startswith('the outcome was "lost", not "playing"; grid[0] was 1, not 0;')
    assert line.endswith("; and 95 more")


def test_long_collections_are_told_apart_by_the_members_that_came_and_went():
    boxes = [["wall", n, 0, 4, 16] for n in range(9)]
    without, within = {"objects": boxes}, {"objects": [*boxes, ["ball", 7, 7, 2, 4]]}
    assert describe_miss(without, "won", within, "won") == 'objects had ["ball",7,7,2,4]'
    assert describe_change(within, without) == 'objects lost ["ball",7,7,2,4]'
    assert describe_change(without, within | {"lives": 1}) == 'the observation gained "lives"'
