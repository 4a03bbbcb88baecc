import pytest

from minutebook.memory.rulebook.sandboxed.executable import UNKNOWN
from minutebook.memory.rulebook.sandboxed.misses import is_small_miss

FRAME = [[0] * 64] * 64


def frame_with(cells):
    return [[*cells, *[0] * (64 - len(cells))], *FRAME[1:]]


@pytest.mark.parametrize(
    ("predicted", "is_small"),
    [
        ({"frame": frame_with([1] * 8), "level": 1}, True),
        ({"frame": frame_with([1] * 9), "level": 1}, False),
        ({"frame": frame_with([UNKNOWN] * 8), "level": 1}, True),
        ({"frame": frame_with([UNKNOWN] * 8), "level": 2}, False),
        ({"frame": [UNKNOWN, *FRAME[1:]], "level": 1}, False),
        ({"frame": tuple(map(tuple, FRAME)), "level": 2}, True),
        ({"frame": FRAME[1:], "level": 1}, False),
        ({"frame": FRAME}, True),
        ({"level": 1}, False),
        (UNKNOWN, False),
    ],
)
def test_a_small_miss_has_at_most_one_wrong_value_in_five_hundred(predicted, is_small):
    assert is_small_miss(predicted, {"frame": FRAME, "level": 1}) is is_small


def test_no_miss_of_a_small_observation_is_small():
    assert not is_small_miss({"x": 1, "y": 2}, {"x": 1, "y": 3})
