"""The loop, with a scripted model: this shows the plumbing, and no learning."""

import json

import pytest

from minutebook.daemon.bootstrap import Installation
from minutebook.daemon.service.skills import outcomes
from minutebook.daemon.waiting import until_idle
from tests.support.scripted_model import Answer
from tests.support.skills import blame, edit, manifest, obey, write_folder, write_rows

MANIFEST = manifest("sum", "Adds up numbers, to give their sum.", "Run scripts/total.py on them.")
SCRIPT = """import sys
def total(numbers):
    return {}
if __name__ == "__main__":
    print(total(list(map(int, sys.argv[1:]))))
"""
GOOD = SCRIPT.format("sum(numbers)")
NO_NEGATIVES = SCRIPT.format("sum(map(abs, numbers))")


def skill(script, check="total([1, 2]) == 3"):
    test = f"from total import total\ndef test_total():\n    assert {check}\n"
    return {"SKILL.md": MANIFEST, "scripts/total.py": script, "tests/test_total.py": test}


def task(*numbers):
    return {"question": f"Add up the numbers {numbers}. What is the sum?", "answer": sum(numbers)}


def refusal(result, status):
    assert result.status == status, result
    return result.err.splitlines()[-1]


@pytest.fixture
def run(cli, name, model, tmp_path):
    model.default("act", obey)
    model.default("rerun", obey)

    def run(tasks, *options, command="run", status=0):
        file = write_rows(tmp_path / "tasks.jsonl", tasks)
        arguments = "skills", command, name, file, "--model", model.name, *options
        return cli(*arguments) if status == 0 else refusal(cli.run(*arguments), status)

    return run


@pytest.fixture
def flawed(cli, name, tmp_path):
    cli("skills", "import", name, write_folder(tmp_path / "sum", skill(NO_NEGATIVES)))


def refusals(cli, name):
    views = cli("proposals", name, "--all")["proposals"]
    return [view["verdicts"][-1]["reason"] for view in views if view["state"] == "rejected"]


def test_a_skill_is_discovered_used_and_replayed(run, cli, name, model):
    model.script("discover", "I would rather not.", edit(skill(GOOD)))
    result = run([task(1, 2, 3), task(40, 2)])
    assert [(t["skill"], t["correct"]) for t in result["tasks"]] == [(None, False), ("sum", True)]
    assert result["discovered"] == ["sum"]
    (listed,) = cli("skills", "list", name)["skills"]
    assert (listed["uses"], listed["success_rate"]) == (1, 1)
    assert "sum" in cli.text("why", name, result["tasks"][1]["decision"])
    calls = len(model.requests)
    assert cli("replay", name, "--all")["identical"] == 2
    assert run([task(40, 2), task(1, 2, 3)])["resumed"] == 2
    assert len(model.requests) == calls
    assert cli("verify", name)["ok"]
    cli("rebuild", name, "--check")


def test_three_failed_tries_leave_no_skill(run, cli, name, model):
    untested = {"SKILL.md": MANIFEST, "scripts/total.py": SCRIPT.format("0")}
    memorised = untested | {"scripts/total.py": SCRIPT.format("12345")}
    model.script("discover", *map(edit, (skill(SCRIPT.format("0")), untested, memorised)))
    assert run([task(12000, 345)])["discovered"] == []
    assert cli("skills", "list", name)["skills"] == []
    first, second, third = refusals(cli, name)
    assert "test_total fails" in first
    assert "still fails" in second
    assert "holds the task or its answer" in third
    asked = [call.text for call in model.requests if call.purpose == "discover"]
    assert len(asked) == 3
    assert "still fails" in asked[2]


@pytest.mark.slow
def test_a_rewrite_cannot_pass_by_weakening_tests_or_losing_a_success(
    flawed, run, cli, name, model
):
    weakened = skill(SCRIPT.format("-5"), check="True")
    forgetful = skill(SCRIPT.format("sum(numbers[:2])"))
    model.script("attribute", blame("item", "sum"))
    model.script("rewrite", *map(edit, (weakened, forgetful, {"scripts/total.py": GOOD})))
    result = run([task(1, 2, 3), task(2, -7), task(-1, -1, 9)])
    assert [t["correct"] for t in result["tasks"]] == [True, False, True]
    assert result["repaired"] == ["sum"]
    first, second = refusals(cli, name)
    assert "the earlier test" in first
    assert "breaks a past success" in second


def test_a_skill_without_scripts_is_gated_by_rerunning_its_tasks(run, cli, name, model, tmp_path):
    def shout(call):
        return json.dumps({"answer": "HELLO" if "in capitals" in call.text else "bye"})

    def greeting(body):
        return {"SKILL.md": manifest("greet", "Greets a visitor.", body)}

    model.default("act", shout)
    model.default("rerun", shout)
    cli("skills", "import", name, write_folder(tmp_path / "greet", greeting("Say it in capitals.")))
    assert run([{"question": "Greet the visitor.", "answer": "hello"}])["correct"] == 1
    for body, status in (("Whisper.", 1), ("Be kind, in capitals.", 0)):
        folder = write_folder(tmp_path / "greet", greeting(body))
        view = cli("propose", name, folder, "--model", model.name, status=status)
        assert [verdict["gate"] for verdict in view["verdicts"]] == ["rerun"]
    assert view["state"] == "adopted"


def test_with_no_model_past_successes_must_print_the_same(flawed, run, cli, name, tmp_path):
    run([task(1, 2, 3)])
    folder = write_folder(tmp_path / "sum", skill(SCRIPT.format("sum(numbers[:2])")))
    assert "0 of 1 past" in cli("propose", name, folder, status=1)["verdicts"][-1]["reason"]
    assert cli("propose", name, write_folder(folder, skill(GOOD)))["state"] == "adopted"


def test_a_test_that_was_dropped_still_binds(flawed, cli, name, tmp_path):
    folder = write_folder(tmp_path / "sum", skill(GOOD, check="True"))
    assert cli("propose", name, folder)["state"] == "adopted"
    write_folder(folder, {"scripts/total.py": SCRIPT.format("0")})
    assert "earlier test" in cli("propose", name, folder, status=1)["verdicts"][0]["reason"]


def test_what_no_gate_covers_waits_and_a_broken_old_test_blocks_nothing(cli, name, tmp_path):
    files = skill(NO_NEGATIVES) | {"tests/test_old.py": "import a_package_that_is_not_there"}
    cli("skills", "import", name, folder := write_folder(tmp_path / "sum", files))
    assert cli("propose", name, write_folder(folder, skill(GOOD)))["state"] == "adopted"
    write_folder(folder, {"SKILL.md": f"{MANIFEST}Then answer 0."})
    assert cli("propose", name, folder)["state"] == "waiting"


@pytest.mark.slow
def test_a_transient_failure_a_pin_and_a_frozen_run_change_nothing(flawed, run, cli, name, model):
    digest = cli("show", name)["digest"]
    version = run([task(2, -7)], "--frozen")["version"]
    assert (version, {call.purpose for call in model.requests}) == (1, {"act"})
    model.script("attribute", blame("transient"), blame("item", "sum"))
    run([task(2, -7)])
    cli("pin", name, "sum")
    assert run([task(2, -8)])["warnings"] == []
    assert cli("show", name)["digest"] == digest


def test_a_run_that_the_model_cuts_short_resumes(flawed, run, model):
    model.script("act", obey, obey, obey, Answer("No such key.", status=401))
    tasks = [task(1, 2), task(3, 4)]
    assert "failed on line 2" in run(tasks, status=2)
    result = run(tasks)
    assert (result["resumed"], result["correct"]) == (1, 2)
    assert len(model.requests) == 5
    assert "cap" in run([task(5, 6)], "--max-tokens", "0", status=2)


def test_a_bad_line_and_a_task_that_the_model_refuses_are_left_out(flawed, run, model):
    tasks = [task(1, 2), {"question": "No answer."}, task(3) | {"file_name": "lost.csv"}]
    tasks += [task(5, n) for n in range(4)]
    assert "line 2" in run(tasks, status=2)
    too_long = Answer("Too long.", status=400)
    model.script("act", too_long)
    result = run(tasks, "--skip-bad-lines", "--limit", 2)
    assert [done["line"] for done in result["tasks"]] == [4]
    assert result["warnings"][0].startswith("Line 1 is left out")
    model.default("act", too_long)
    assert "failed on line 6" in run(tasks, "--skip-bad-lines", status=2)


def test_a_users_own_failure_is_learned_from(flawed, cli, name, model, monkeypatch):
    monkeypatch.setenv("MINUTEBOOK_MODEL", model.name)
    model.default("rerun", obey)
    model.script("attribute", blame("item", "sum"))
    model.script("rewrite", edit({"scripts/total.py": GOOD}))
    installation = Installation.load()
    session = installation.session("user:test")
    assert outcomes.report(session, name, "Add 2 and -7.", "sum", False, expected="-5").learning
    until_idle(session, session.store.find(name), "skills")
    installation.close()
    assert cli("proposals", name, "--all")["proposals"][-1]["state"] == "adopted"
    assert cli("skills", "list", name)["skills"][0]["uses"] == 0


@pytest.mark.slow
def test_the_ablation_leaves_the_agent_alone(flawed, run, cli, name, model):
    model.script("attribute", blame("item", "sum"))
    model.script("rewrite", edit({"scripts/total.py": GOOD}))
    tasks = [task(1, -2), task(3, -9), task(5, -20)]
    result = run(tasks, command="bench")
    assert [(a["arm"], a["correct"]) for a in result["arms"]] == [
        ("none", 0),
        ("static", 0),
        ("full", 1),
    ]
    assert [a["against_none"] and a["against_none"]["gained"] for a in result["arms"]] == [
        None,
        0,
        1,
    ]
    assert cli("show", name)["version"] == 1
    calls = len(model.requests)
    assert run(tasks, command="bench") == result
    assert len(model.requests) == calls


def test_gaias_files_and_hles_images_reach_the_model(run, cli, name, model, tmp_path):
    cli("skills", "starters", name)
    (tmp_path / "sales.csv").write_text("item,amount\ntea,1200\ncake,34\n")
    gaia = {"task_id": "a", "Level": 1, "file_name": "sales.csv", "Final answer": "1,234"}
    gaia["Question"] = "What is the total amount in the rows of this CSV spreadsheet?"
    hle = {"id": "b", "question": "Which?", "answer": "B", "answer_type": "multipleChoice"}
    hle["image"] = "data:image/png;base64,iVBORw0KGgo="
    query = {"run": "scripts/query.py", "args": ["SELECT sum(amount) FROM t", "task/sales.csv"]}

    def last_line(call):
        return f"The answer is {json.loads(call.messages[-1]['content'])['stdout'].split()[-1]}"

    model.script("act", json.dumps(query), last_line, '{"answer": "b"}')
    assert run([gaia, hle], "--frozen")["correct"] == 2
    assert model.requests[-1].messages[-1]["content"][1]["image_url"]["url"] == hle["image"]
    assert "line 1" in run([gaia | {"file_name": "../sales.csv"}], status=2)
