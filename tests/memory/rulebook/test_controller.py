"""The controller, in a world that its actions do not change."""

from minutebook.memory.rulebook.sandboxed.policy import Policy

SOURCE = """
WORTH = {"best": 1.0, "close": 0.99, "ruin": -1.0}
init, step = lambda observation: "best", lambda state, action: action
render, outcome = lambda state: "<unknown>", lambda state: "playing"
control_worth, control_horizon = WORTH.get, lambda state: 1
"""


def taken(observations):
    policy, actions = Policy(), set()
    policy.load(SOURCE)
    policy.begin(0, ["best", "close", "ruin"], 0, False)
    for observation in observations:
        actions.add(action := policy.decide(100)["action"])
        policy.observe(action, observation, "playing")
    return actions


def test_it_takes_the_best_plan_while_all_that_it_sees_is_new():
    assert taken(range(1, 40)) == {"best"}


def test_in_a_cycle_it_varies_among_plans_that_are_nearly_the_best():
    assert taken([1, 2, 0] * 13) == {"best", "close"}
