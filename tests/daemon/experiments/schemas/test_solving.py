"""The solver, its arms and its reports, through the command line."""

import json

import pytest

from minutebook.memory.schemas import solver
from tests.support import school
from tests.support.scripted_model import Answer

EASY = [school.problem(number) for number in (1, 2, 3)]
HOPELESS = school.problem(4, twist="It is hopeless.")


def asked(model, purpose="solve"):
    return [call for call in model.requests if call.purpose == purpose]


def test_each_problem_is_a_decision_that_replays_and_never_holds_the_gold(cli, solve, model, name):
    secret = {**HOPELESS, "answer": "987654321", "solution": "It is 987654321."}
    report = solve([EASY[0], secret, *EASY[1:]], warm_up=0, antipattern_every=1)
    assert (report["correct"], report["problems"], report["bank_size"]) == (3, 4, 3)
    assert report["mechanisms"]["antipattern"] == {"ran": 1, "adopted": 1}
    assert [len(call.messages) for call in asked(model)] == [2] * 4
    assert not any("987654321" in call.text for call in model.requests)
    holding = {event["type"] for event in cli.log(name) if "987654321" in json.dumps(event)}
    assert holding == {"episode.graded"}

    calls = len(model.requests)
    assert cli("replay", name, "--all")["identical"] == 4
    assert len(model.requests) == calls
    last = report["episodes"][-1]["decision"]
    assert "Advice 2 holds" in cli.text("why", name, last)
    advised = cli.log(name, "adoption.made")[-1]["body"]["version"]
    assert last in cli("impact", name, advised)["decisions"]


def test_decisions_replay_after_the_solvers_classes_have_moved(cli, solve, name, monkeypatch):
    decision = solve(EASY[:1])["episodes"][0]["decision"]
    assert cli("why", name, decision)["handler"] == "minutebook:solve"
    for moved in (solver.SolverConfig, solver.Solution):
        monkeypatch.setattr(moved, "__module__", "elsewhere")
    for code in ("current", "recorded"):
        report = cli("replay", name, decision, "--code", code)
        assert (report["identical"], report["code_changed"]) == (1, 0)


def test_it_resumes_after_an_outage(cli, solve, model, name):
    model.script("solve", school.answer, Answer("no such key", status=401))
    assert "failed on line 2" in solve(EASY, "--memory=none", call=cli.error)
    assert solve(EASY, "--memory=none")["correct"] == 3
    assert (len(asked(model)), len(cli("decisions", name)["decisions"])) == (4, 3)
    assert solve(EASY, "--memory=none")["problems"] == 3
    assert len(asked(model)) == 4
    assert solve(EASY[:1] * 2, "--memory=none", "--again")["problems"] == 2
    assert len(asked(model)) == 6


def test_it_stops_at_the_cap_and_leaves_out_a_problem_that_the_model_refuses(cli, solve, model):
    assert "--max-tokens" in solve(EASY, "--memory=none", "--max-tokens=1", call=cli.error)
    model.script("solve", Answer("too long", status=400))
    report = solve(EASY, "--memory=none")
    assert [episode["line"] for episode in report["episodes"]] == [1, 3]
    assert report["warnings"][0].startswith("Line 2 is left out")


def test_agent_mode_has_four_tools_and_what_is_left_of_the_budget(cli, solve, model, name):
    def calling(tool, text, **more):
        return Answer(json.dumps({"tool": tool, "input": text, **more}), tokens=(1, 10))

    cut_off = Answer(r"Perhaps \boxed{5}, or", finish="length", tokens=(1, 750))
    model.script("solve", school.answer, cut_off, "")
    model.script("tools", calling("compute", "70000 + 1"), calling("check", "7", against="07"))
    model.script("tools", calling("failures", "coins"), r"\boxed{70001}")
    model.script("tools", calling("schemas", "trains"), r"\boxed{70002}")
    report = solve([HOPELESS, *EASY[:2]], "--budget=1000")

    assert [episode["outcome"] for episode in report["episodes"]] == ["wrong", "right", "right"]
    told = [call.messages[-1]["content"] for call in asked(model, "tools")]
    assert "250 more tokens" in told[0]
    assert "70001" in told[1]
    assert "They are equal" in told[2]
    assert "Wrong answer: 210012" in told[3]
    assert "Tokens left: 220" in told[3]
    assert "Timing trains" in told[5]
    assert cli("replay", name, "--all")["identical"] == 3


def test_arms_differ_only_in_memory_and_compare_in_pairs(cli, solve, model, name):
    problems = [EASY[0], HOPELESS, EASY[1]]
    expected = {
        "none": (0, "unless the problem asks"),
        "static": (1, "A general method"),
        "rag": (2, r"So it is \boxed{70001}"),
        "reflexion": (1, "Advice 2 holds"),
        "passive": (3, "Counting coins"),
    }
    model.script("solve", r"\boxed{0}")
    for arm, (size, notes) in expected.items():
        report = solve(problems, "--memory", arm, warm_up=0, audit_every=1)
        system = asked(model)[-1].messages[0]["content"]
        assert (report["bank_size"], notes in system) == (size, True), arm
        assert "after 6144 tokens" in system
        assert "audit" not in report["mechanisms"]

    comparison = cli("compare-arms", name)
    first, *others = comparison["arms"]
    assert (first["tally"]["correct"], comparison["warnings"]) == (1, [])
    for arm in others:
        paired = arm["against_first"]
        assert (paired["gained"], paired["lost"], paired["pairs"]) == (1, 0, 3)
        assert paired["interval"]["low"] < 0 < paired["interval"]["high"]
    assert "+33.3%" in cli.text("compare-arms", name)


def test_probes_measure_what_later_tasks_did_to_earlier_ones(cli, solve, model, name):
    problems = [*EASY[:2], school.problem(9, "trains")]
    assert solve(problems, "--memory=none")["backward_transfer"] is None
    model.script("solve", r"\boxed{0}")
    report = solve(problems, "--memory=none", "--probes=2")
    assert (report["accuracy"], report["backward_transfer"], report["forgetting"]) == (1, -0.5, 0.5)
    assert "Forgetting: 0.500" in solve(problems, "--memory=none", "--probes=2", call=cli.text)


def test_a_frozen_stream_changes_nothing_and_a_switch_stops_one_mechanism(solve):
    report = solve(
        [HOPELESS], "--without=antipattern", warm_up=0, antipattern_every=1, audit_every=1
    )
    assert set(report["mechanisms"]) == {"audit"}
    assert solve(EASY[:1], "--frozen")["version"] == report["version"]


def test_a_bad_line_is_reported_by_number_before_any_call(cli, model, name, tmp_path):
    file = tmp_path / "problems.jsonl"
    file.write_text(f'{json.dumps(EASY[0])}\n{{"problem": "No answer."}}\n')
    assert "line 2" in cli.error("solve", name, file).lower()
    assert not model.requests
    result = cli.run("solve", name, file, "--memory=none", "--skip-bad-lines", "--json")
    assert "line 2" in result.err.lower()
    assert json.loads(result.out)["correct"] == 1


@pytest.mark.parametrize(
    ("flag", "cause"),
    [
        ("--model=none", "needs a model"),
        ("--set=audit_every=0", "audit_every"),
        ("--set=speed=3", "no such key"),
        ("--without=gravity", "'antipattern'"),
        ("--plot=plot.exe", "Cannot draw"),
    ],
)
def test_a_bad_request_creates_no_agent(cli, solve, name, flag, cause):
    assert cause in solve(EASY, flag, call=cli.error)
    assert name in cli.error("show", name)
