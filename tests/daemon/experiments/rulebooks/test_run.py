"""`run`, in the corridor."""

import json
import threading
from collections import Counter

import pytest

from minutebook.events.types import Event
from minutebook.events.types.acting import DecisionMade, ObservationMade, PredictionMade
from minutebook.events.types.learning import AdoptionMade, ReflectionMade
from minutebook.ops.embedded.processes import wait_until
from tests.support.corridor import CORRIDOR, SOURCE, corridor
from tests.support.lessons import RULES, compiled, knows_the_corridor, reflection
from tests.support.odd_values import ODD


@pytest.fixture
def run(cli, name):
    return lambda *options, env=CORRIDOR: cli("run", name, "--env", env, *options)


def actions(report):
    return [episode["actions"] for episode in report["episodes"]]


def test_it_learns_and_then_wins_by_the_shortest_path(run):
    learned = run("--max-actions", 40)
    assert sum(actions(learned)) == 40
    frozen = run("--frozen", "--episodes", 4, "--seed", 100)
    assert (actions(frozen), frozen["version"]) == ([4, 3, 2, 1], learned["version"])
    assert {(e["won"], e["reward"], e["mispredictions"]) for e in frozen["episodes"]} == {
        (True, 1, 0)
    }


@pytest.mark.parametrize(
    ("options", "episodes"),
    [((), 1), (("--episodes", 3), 3), (("--episodes", 3, "--max-actions", 1), 1)],
)
def test_a_run_ends_at_whichever_bound_comes_first(run, options, episodes):
    assert len(run("--frozen", *options)["episodes"]) == episodes


def test_a_frozen_run_learns_nothing_and_needs_no_model(run, pupil, monkeypatch):
    monkeypatch.setenv("MINUTEBOOK_MODEL", "no-such-model")
    assert run("--frozen")["episodes"][0]["mispredictions"]
    pupil.waits()
    assert (pupil.version, pupil.events(ReflectionMade)) == (0, [])


def test_a_seeded_run_is_repeatable(cli, name):
    def history(agent):
        cli("run", agent, "--env", CORRIDOR, "--max-actions", 6, "--seed", 5)
        decisions = cli("decisions", agent)["decisions"]
        return [(d["id"], d["action"]) for d in decisions], cli("show", agent)["digest"]

    assert history(name) == history(f"{name}-twin")


def test_a_prediction_is_committed_before_its_action(run, pupil):
    latest = []
    world = corridor(on_step=lambda: latest.append(type(pupil.events(Event)[-1])))
    run("--frozen", "--max-actions", 3, env=world)
    assert latest == [PredictionMade] * 3


@pytest.mark.slow
def test_odd_values_are_learned_from_replayed_verified_and_rebuilt(run, cli, pupil, name, model):
    report = run("--max-actions", 6, env=corridor(extras=ODD))
    assert (report["version"] > 0, report["warnings"]) == (True, [])
    knows_the_corridor(model)
    extras = f"__import__('json').loads({json.dumps(ODD)!r})"
    model.default("compile", compiled(SOURCE.replace('{"at": at}', f"dict({extras}, at=at)")))
    run("--max-actions", 6, "--model", model.name, env=corridor(extras=ODD))
    observed = pupil.events(ObservationMade)
    assert observed[-1].match == "right"
    assert repr({key: observed[-1].observation[key] for key in ODD}) == repr(ODD)
    assert cli("replay", name, "--all")["identical"] == 12
    assert cli("verify", name)["ok"]
    assert cli("rebuild", name, "--check")["ok"]
    last = cli("decisions", name)["decisions"][-1]["id"]
    for command in (("show", name, "--code"), ("why", name, last), ("log", name)):
        assert b"\0" not in cli.text(*command).encode()


def test_a_plainly_different_world_opens_an_epoch(run, cli, name):
    run("--max-actions", 1)
    report = run("--max-actions", 1, env=corridor(extras={"lamp": 1}))
    assert "A new epoch is open" in report["warnings"][0]
    assert len(cli.log(name, "epoch")) == 1


def test_a_paused_agent_acts_and_learns_nothing_until_it_is_resumed(run, cli, agent, name):
    cli("pause", name)
    report = run("--max-actions", 3)
    assert (sum(actions(report)), report["version"]) == (3, 0)
    assert f"minutebook resume {name}" in report["warnings"][0]
    cli("resume", name)
    assert run("--max-actions", 1)["version"] == 1


def test_misses_that_learning_cannot_mend_are_asked_about_less_and_less(run, model):
    model.default("reflect", reflection("keep"))
    run("--max-actions", 20, "--model", model.name)
    assert len(model.requests) == len([1, 3, 7, 15, "the last"])


def test_with_no_wait_actions_go_on_and_the_adoption_lands_later(run, cli, pupil, name, model):
    steps, replied = [], threading.Event()

    def slow_reflection(call):
        replied.wait(120)
        return reflection(rules=RULES)

    def on_step():
        steps.append(1)
        if len(steps) == 10:
            assert wait_until(lambda: model.requests, 60)
            replied.set()
            assert wait_until(lambda: pupil.version, 60)

    knows_the_corridor(model)
    model.script("reflect", slow_reflection)
    run("--no-wait", "--model", model.name, "--max-actions", 20, env=corridor(on_step=on_step))
    pupil.waits()
    assert Counter(decision.version for decision in pupil.events(DecisionMade)) == {0: 10, 1: 10}
    assert len(pupil.events(AdoptionMade)) == 1
    assert cli("replay", name, "--all")["identical"] == 20


@pytest.mark.slow
def test_one_process_drives_an_agent_and_a_kill_frees_it(run, cli, pupil, name, request):
    endless = "run", name, "--env", CORRIDOR, "--frozen", "--max-actions", 10**9
    with cli.spawn(*endless, cwd=request.config.rootpath) as driver:
        try:
            assert wait_until(lambda: pupil.events(DecisionMade), 60)
            assert "Another process is driving" in cli.error("run", name, "--env", CORRIDOR)
        finally:
            driver.kill()
    assert sum(actions(run("--max-actions", 2))) == 2
    assert cli("replay", name, "--all")["identical"] == len(pupil.events(DecisionMade))
    assert cli("verify", name)["ok"]
