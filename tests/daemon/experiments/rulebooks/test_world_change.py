import pytest

from minutebook.daemon.experiments.rulebooks.world_change import is_another_world
from minutebook.events.types.acting import EpisodeStarted


@pytest.mark.parametrize(
    ("last", "now", "changed"),
    [({}, {}, False), ({}, {"cart": 1}, False), ({"stock": 1}, {"cart": 1}, True)],
)
def test_an_empty_first_state_is_no_sign_of_another_world(last, now, changed):
    started = EpisodeStarted(seed=0, actions=("add",), observation=last)

    assert is_another_world(started, ["add"], now) == changed
