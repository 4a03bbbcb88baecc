"""What the gates let into the bank."""

import json
from functools import partial

import pytest

from tests.support import school
from tests.support.scripted_model import Answer

WEAK = [
    school.problem(1),
    school.problem(2, "trains"),
    school.problem(3, twist="Use trick abacus."),
]
HOPELESS = school.problem(4, "trains", "It is hopeless.")
CORRECTING = {"warm_up": 0, "audit_every": 3, "correct_every": 3, "least_uses": 2}
EVOLVING = {"warm_up": 0, "evolve_failures": 1}


def verdicts(cli, name):
    bodies = (event["body"] for event in cli.log(name, "verdict.given"))
    return [(body["gate"], body["passed"]) for body in bodies if body["gate"] != "operator"]


def schemas(cli, name):
    return {item["name"]: item for item in cli("show", name)["items"] if item["kind"] == "schema"}


def test_a_rewrite_is_tried_on_problems_that_its_proposer_did_not_see(cli, solve, model, name):
    solve(WEAK, **CORRECTING)
    (proposing,) = [call.text for call in model.requests if call.purpose == "correct"]
    tried = [call.messages[1]["content"] for call in model.requests if call.purpose == "resolve"]
    assert tried == [WEAK[0]["problem"], WEAK[1]["problem"]]
    assert not any(problem in proposing for problem in tried)
    assert verdicts(cli, name) == [("symbolic", True), ("regression", True)]
    coins = schemas(cli, name)["coins"]
    assert "trick abacus" in coins["text"]
    assert [coins["stats"][figure] for figure in ("rate", "uses", "corrections")] == [0.5, 0, 1]
    assert "regression" in cli.text("blame", name, "coins")


def test_a_rewrite_that_breaks_a_solved_problem_is_rejected(cli, solve, model, name):
    model.script("correct", partial(school.rewrite, template=["Guess wildly."]))
    solve(WEAK, **CORRECTING)
    assert verdicts(cli, name) == [("symbolic", True), ("regression", False)]
    assert "Guess" not in schemas(cli, name)["coins"]["text"]


@pytest.mark.parametrize(("advice", "passes"), [("Guess wildly.", False), ("Add up.", True)])
def test_a_heuristic_that_cites_right_answers_is_tried_on_its_own_schemas_problems(
    cli, solve, model, name, advice, passes
):
    model.script("reinforce", json.dumps({"cites": [1], "advice": [advice]}))
    solve([*WEAK[:2], HOPELESS], warm_up=0, audit_every=3, reinforce_every=3)
    tried = [call for call in model.requests if call.purpose == "resolve"]
    assert [call.messages[1]["content"] for call in tried] == [WEAK[0]["problem"]]
    assert advice in tried[0].messages[0]["content"]
    assert verdicts(cli, name) == [("symbolic", True), ("regression", passes)]
    assert (advice in schemas(cli, name)["coins"]["text"]) == passes


def test_a_schema_at_99_percent_is_promoted_and_a_failing_one_demoted(cli, solve, name):
    rates = {"rate_on_success": 0.98, "rate_on_failure": 0.4}
    solve([WEAK[0], HOPELESS], warm_up=0, promote_every=1, least_uses=1, **rates)
    figures = [event["body"]["figures"] for event in cli.log(name, "mechanism.ran")]
    assert figures == [{"promoted": 1, "demoted": 0}, {"promoted": 1, "demoted": 1}]
    bank = schemas(cli, name)
    assert [bank[schema]["stats"]["rate"] for schema in ("coins", "trains")] == [0.99, 0.285]


def test_a_new_schema_must_solve_a_failure_and_is_then_found(cli, solve, name):
    hopeless, alike = school.problem(4, twist="It is hopeless."), WEAK[2]["problem"]
    report = solve([hopeless, WEAK[2], {**WEAK[2], "problem": f"{alike} Now."}], **EVOLVING)
    assert [passed for gate, passed in verdicts(cli, name) if gate == "repair"] == [False, True]
    assert (report["bank_size"], report["episodes"][-1]["outcome"]) == (4, "right")


def test_an_antipattern_must_cite_a_wrong_answer(cli, solve, model, name):
    model.script("antipattern", json.dumps({"cites": [1], "advice": ["Never add."]}))
    solve(WEAK, warm_up=0, antipattern_every=3)
    assert verdicts(cli, name) == [("symbolic", False)]


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (Answer('{"advice": ["Cut', finish="length"), "cut off"),
        ('{"cites": [99], "advice": ["Invented."]}', "episode 99"),
    ],
)
def test_an_unusable_reply_is_an_event_and_changes_nothing(cli, solve, model, name, reply, cause):
    model.script("antipattern", reply)
    solve(WEAK[2:], warm_up=0, antipattern_every=1)
    (failure,) = cli.log(name, "reflection.failed")
    assert cause in failure["body"]["error"]
    assert "Mistakes" not in schemas(cli, name)["coins"]["text"]


def test_learning_leaves_a_pinned_schema_alone(cli, solve, model, name):
    solve(WEAK[:1])
    cli("pin", name, "coins")
    solve(WEAK, antipattern_every=3, **CORRECTING)
    assert {call.purpose for call in model.requests} == {"classify", "solve"}
    assert schemas(cli, name)["coins"]["stats"]["uses"] == 2


def test_a_promoted_schema_is_tried_on_the_receivers_solved_problems(cli, solve, name):
    solve(WEAK[:2], warm_up=0)
    cli("fork", name, staging := f"{name}-staging")
    text = schemas(cli, name)["coins"]["text"]
    for advice, state, status in (("Guess wildly.", "rejected", 1), ("Add up.", "adopted", 0)):
        cli("remember", staging, "coins", f"{text}\n{advice}", "--kind", "schema")
        assert cli("promote", staging, name, status=status)["items"][0]["state"] == state
    assert verdicts(cli, name) == [("regression", False), ("regression", True)]
