"""Plans that a model writes, and the lesson that being stuck starts."""

import json
from pathlib import Path

import pytest

from minutebook.memory.rulebook.sandboxed.model import WorldModel
from minutebook.memory.rulebook.sandboxed.policy import Policy
from tests.support.corridor import SOURCE

RECORDING = Path(__file__).parents[2] / "recordings" / "discs"
DISCS = "--env", "py:tests.support.discs:Discs", "--episodes", 2, "--seed", 1


def decision(plan, budget=9):
    policy = Policy(())
    policy.load(f"{SOURCE}\ndef plan(at):\n    {plan}\n")
    policy.begin({"at": 1}, [0, 1], 0, True)
    made = policy.decide(budget)
    return made["mode"], [made["action"], *made["plan"]]


@pytest.mark.parametrize(
    ("plan", "taken"),
    [
        ("return [0, 1, 1, 1, 1, 0]", ("plan", [0, 1, 1, 1, 1])),
        ("return [0, 0]", ("try", [0, 0])),
        *(
            (code, ("plan", [1, 1, 1]))
            for code in ("return [7]", "1 / 0", "return [0] * 9 + [1] * 4")
        ),
    ],
)
def test_a_plan_is_simulated_before_it_is_taken(plan, taken):
    assert decision(plan) == taken


def test_a_search_pays_for_work_and_not_for_the_length_of_a_state():
    quick, slow = (
        WorldModel(SOURCE.replace("return at + 1 if action == 1 else max(at - 1, 0)", step))
        for step in ("return at", "return bytes(cell for cell in at)")
    )
    grid = bytes(64 * 64)
    assert quick.effort(grid, [0]) == quick.effort(0, [0])
    assert slow.effort(grid, [0]) > 5 * quick.effort(grid, [0])


def test_a_recorded_model_is_told_that_it_is_stuck_and_writes_a_plan(model, cli, name):
    model.play(RECORDING)
    _, second = cli("run", name, *DISCS, "--model", model.name)["episodes"]
    assert (second["won"], second["actions"], second["stuck"]) == (True, 49, 1)
    asked = [call.text for call in model.requests if call.purpose == "reflect"]
    assert ["The agent is stuck" in prompt for prompt in asked] == [False, True]
    assert "A new episode has begun" in asked[1]
    assert "own plan wins" in cli.log(name, "decision.made")[-1]["body"]["reason"]
    assert cli("replay", name, "--all")["diverged"] == 0


@pytest.mark.slow
def test_where_the_rules_are_right_only_a_plan_is_a_gain(model, cli, name):
    first, second = ((RECORDING / f"reflect-00{n}.reply.md").read_text() for n in (1, 2))
    repair = json.dumps({"reasoning": "It needs a planner.", "choice": "repair"})
    model.script(
        "reflect",
        first.replace("def plan(", "def hint("),
        second.replace("def plan(", "def hint("),
        f"```python\ndef a_function_that_nothing_calls(): ...\n```\n{repair}",
        f"```python\ndef plan(state): return hint(state)\n```\n{repair}",
    )
    model.default("judge", '{"reason": "They agree.", "faithful": true}')
    _, last = cli("run", name, *DISCS, "--model", model.name)["episodes"]

    assert (last["won"], last["actions"]) == (True, 49)
    asked = [call.text for call in model.requests if call.purpose == "reflect"]
    assert "The best state that it reached" in asked[2]
    assert "finds no plan" in asked[3]
    assert "finds a plan that wins" in cli.log(name, "verdict.given")[-2]["body"]["reason"]
