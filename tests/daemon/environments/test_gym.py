import json

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

from minutebook.daemon.environments import open_environment
from minutebook.events.errors import MinutebookError


class Nested(gymnasium.Env):
    """Each action ends the episode in another way."""

    action_space = spaces.Discrete(6, start=-1)
    observation_space = spaces.Dict(
        grid=spaces.Box(0, 9, (2, 2), dtype=np.uint8),
        pair=spaces.Tuple([spaces.Discrete(3), spaces.MultiBinary(2)]),
        dials=spaces.MultiDiscrete([4, 4]),
        note=spaces.Text(5),
    )

    def reset(self, *, seed=None, options=None):
        print("noise")
        self.observation_space.seed(seed)
        return self.observation_space.sample(), {}

    def step(self, action):
        endings = {
            -1: (1, True, False, {}),
            0: (0, True, False, {}),
            1: (1, False, True, {}),
            2: (-1, True, False, {"is_success": np.True_}),
            3: (1, True, False, {"won": False}),
        }
        return self.observation_space.sample(), *endings[action]


class Echo(gymnasium.Env):
    action_space = observation_space = spaces.MultiDiscrete([2, 3], start=[0, 5])

    def reset(self, *, seed=None, options=None):
        return self.observation_space.start, {}

    def step(self, action):
        return action, 0, False, False, {}


gymnasium.register("Nested-v0", Nested, max_episode_steps=9)
gymnasium.register("Echo-v0", Echo)


def test_nested_observations_are_plain_json_and_prints_are_dropped(capsys):
    env = open_environment("gym:Nested-v0")
    observation = env.reset(3)
    assert json.loads(json.dumps(observation)) == observation == env.reset(3)
    assert set(observation) == {"grid", "pair", "dials", "note"}
    assert (env.actions, env.horizon) == ((-1, 0, 1, 2, 3, 4), 9)
    assert capsys.readouterr().out == ""


@pytest.mark.parametrize(
    ("action", "outcome"), [(-1, "won"), (0, "lost"), (1, "playing"), (2, "won"), (3, "lost")]
)
def test_outcomes(action, outcome):
    env = open_environment("gym:Nested-v0")
    env.reset(0)
    step = env.step(action)
    assert (step.outcome, step.over) == (outcome, True)


@pytest.mark.parametrize(
    ("world", "actions", "outcome"),
    [("CliffWalking-v1", [1, 0, *[1] * 11, 2], "won"), ("FrozenLake-v1", [1] * 99, "lost")],
)
def test_a_goal_that_pays_nothing_is_won_and_a_hole_is_lost(world, actions, outcome):
    env = open_environment(f"gym:{world}")
    env.reset(0)
    assert next(step for step in map(env.step, actions) if step.over).outcome == outcome


def test_actions_of_several_parts_are_numbered_with_the_last_part_fastest():
    env = open_environment("gym:Echo-v0")
    env.reset(0)
    taken = [env.step(action).observation for action in env.actions]
    assert taken == [[0, 5], [0, 6], [0, 7], [1, 5], [1, 6], [1, 7]]


def test_an_environment_that_raises_fails_in_one_line():
    env = open_environment("gym:Nested-v0")
    env.reset(0)
    with pytest.raises(MinutebookError, match="Nested-v0 failed on action 4"):
        env.step(4)


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("DoorKey", "Unknown environment"),
        ("gym:", "Unknown environment"),
        ("gym:Nowhere-v0", "doesn't exist"),
        ("gym:no_such_module:World-v0", "No module named"),
        ("gym:Pendulum-v1", "Box actions"),
        ("gym:CartPole-v1", "not whole numbers"),
    ],
)
def test_bad_specs_fail_in_one_line(spec, cause):
    with pytest.raises(MinutebookError, match=cause) as caught:
        open_environment(spec)
    assert "\n" not in str(caught.value)
