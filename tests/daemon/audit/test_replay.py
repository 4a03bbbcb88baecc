"""Replay computes each decision again, so it can agree with the record or fail to."""

import pytest

from minutebook.events.types.acting import PolicyFailed
from minutebook.memory.rulebook import programs
from tests.support.corridor import CORRIDOR, LEFT, SOURCE
from tests.support.lessons import compiled, knows_the_corridor


def replayed_one_by_one(cli, name):
    ids = [decision["id"] for decision in cli("decisions", name)["decisions"]]
    return [cli.run("replay", name, identifier).status for identifier in ids]


@pytest.mark.slow
def test_each_decision_alone_agrees_with_all_together(cli, name):
    for options in (("--max-actions", 5), ("--max-actions", 10, "--seed", 2), ("--frozen",)):
        cli("run", name, "--env", CORRIDOR, *options)
    statuses = replayed_one_by_one(cli, name)
    assert statuses == [0] * cli("replay", name, "--all")["identical"]
    assert len(statuses) > 15


@pytest.fixture
def played(cli, pupil, name):
    pupil.believes(SOURCE)
    cli("run", name, "--env", CORRIDOR, "--frozen")


@pytest.mark.usefixtures("played")
def test_an_altered_planner_diverges_while_the_recorded_one_still_agrees(cli, name, monkeypatch):
    modules = programs.policy()
    assert cli("replay", name, "--all", "--code", "current")["identical"] == 4
    modules["search"] += (
        "\n_find_goal = find_goal\n"
        "def find_goal(experience, state, tried, *rest, **options):\n"
        "    tried = tried.without(tried.usual[1:])\n"
        "    return _find_goal(experience, state, tried, *rest, **options)\n"
    )
    monkeypatch.setattr(programs, "policy", lambda: modules)
    assert cli("replay", name, "--all", "--code", "current", status=1)["diverged"] == 4
    assert cli("replay", name, "--all")["identical"] == 4


@pytest.mark.usefixtures("played")
def test_a_policy_that_cannot_run_is_unreplayable(cli, name, monkeypatch):
    monkeypatch.setattr(programs, "policy", lambda: {"policy": "import lost_dependency"})
    assert cli("replay", name, "--all", "--code", "current", status=1)["unreplayable"] == 4


@pytest.mark.usefixtures("played")
def test_replay_writes_nothing(cli, name):
    log = cli.log(name)
    cli("replay", name, "--all")
    assert cli.log(name) == log


def test_an_executable_that_kills_the_sandbox_after_its_adoption_still_replays(
    cli, pupil, name, model
):
    knows_the_corridor(model)
    fatal = 'def init(seen):\n    return seen["at"] or __import__("os").abort()\n'
    model.script("compile", compiled(SOURCE + fatal))
    pupil.walks(2, [LEFT])
    pupil.learns(model.name)
    assert pupil.version == 1

    # The first episode starts in the fatal cell. The last starts beside the win.
    report = cli("run", name, "--env", CORRIDOR, "--frozen", "--episodes", 4)
    assert pupil.events(PolicyFailed)[0].fault == "crash"
    assert report["episodes"][-1]["mispredictions"] == 0
    total = sum(episode["actions"] for episode in report["episodes"])
    assert cli("replay", name, "--all")["identical"] == total
    last = cli("decisions", name)["decisions"][-1]["id"]
    assert cli("replay", name, last)["identical"] == 1
