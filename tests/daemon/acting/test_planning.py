"""Plans that a model writes, and the lesson that being stuck starts."""

import json
from pathlib import Path

import pytest

from minutebook.memory.rulebook.sandboxed.model import WorldModel
from minutebook.memory.rulebook.sandboxed.policy import Policy
from tests.support.corridor import SOURCE

RECORDING = Path(__file__).parents[2] / "recordings" / "discs"
DISCS = "--env", "py:tests.support.discs:Discs", "--episodes", 2, "--seed", 1, "--patience", 5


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


@pytest.mark.slow
def test_a_models_plan_wins_where_a_search_cannot(model, cli, name):
    model.play(RECORDING)
    episodes = cli("run", name, *DISCS, "--model", model.name)["episodes"]
    assert [(one["won"], one["actions"], one["stuck"]) for one in episodes][1] == (
        True,
        2**9 - 1,
        1,
    )


def test_being_stuck_starts_a_lesson_in_which_only_a_plan_is_a_gain(model, cli, name):
    first, second, planning = (
        (RECORDING / f"{one}.reply.md").read_text()
        for one in ("reflect-001", "reflect-002", "compile-002")
    )
    repair = json.dumps({"reasoning": "It needs a planner.", "choice": "repair"})
    model.script("reflect", first, second, repair, repair)
    model.script(
        "compile",
        (RECORDING / "compile-001.reply.md").read_text(),
        planning.replace("def plan(", "def hint("),
        planning.replace("def plan(", "def a_longer_name_that_nothing_calls("),
        planning,
    )
    model.default("judge", '{"reason": "They agree.", "faithful": true}')
    run = cli("run", name, *DISCS, "--max-actions", 530, "--model", model.name)

    assert [(one["won"], one["actions"], one["stuck"]) for one in run["episodes"]][1] == (
        True,
        511,
        2,
    )
    asked = [call.text for call in model.requests if call.purpose == "reflect"]
    assert ["The agent is stuck" in prompt for prompt in asked] == [False, True, True, True]
    assert "The best state that it reached" in asked[2]
    assert "finds no plan" in asked[3]
    assert "finds a plan that wins" in cli.log(name, "verdict.given")[-2]["body"]["reason"]
    assert cli("replay", name, "--all")["diverged"] == 0
