"""Every try at a model is on record, paid for within the caps, and free of secrets."""

import json

import pytest

from minutebook.events.types.housekeeping import JobFailed
from minutebook.events.types.learning import ModelCalled
from tests.support.corridor import CORRIDOR, corridor
from tests.support.lessons import RULES, compiled, judged, knows_the_corridor, reflection
from tests.support.scripted_model import Answer
from tests.workers.models.test_vendors import OPENAI_NO_CREDIT

PRICED = "openai/gpt-4o"


@pytest.fixture
def run(cli, name, model):
    knows_the_corridor(model)

    def run(*options, env=CORRIDOR):
        return cli("run", name, "--env", env, "--model", PRICED, *options)

    return run


def finishes(pupil):
    return [call.finish for call in pupil.events(ModelCalled)]


def test_a_run_reports_what_it_spent(run, pupil, model):
    model.script("reflect", Answer(reflection(rules=RULES), tokens=(1000, 100)))
    model.script("compile", Answer(compiled(), tokens=(2000, 200)))
    model.script("judge", Answer(judged(), tokens=(3000, 300)))
    spent = run()["spending"]
    costs = [call.cost for call in pupil.events(ModelCalled)]
    assert costs == pytest.approx([costs[0], 2 * costs[0], 3 * costs[0]])
    assert spent == {"calls": 3, "input_tokens": 6000, "output_tokens": 600, "cost": sum(costs)}
    assert run()["spending"]["calls"] == 0


@pytest.mark.parametrize(("cap", "limit"), [("--max-cost", 0.1), ("--max-tokens", 100_000)])
def test_a_cap_stops_the_calls_and_not_the_agent(run, cli, name, pupil, model, cap, limit):
    model.script("reflect", Answer(reflection(rules=RULES), tokens=(100_000, 1)))
    report = run("--max-actions", 10, cap, limit)
    assert (len(model.requests), report["version"]) == (1, 0)
    assert sum(episode["actions"] for episode in report["episodes"]) == 10
    assert [failure.fault for failure in pupil.events(JobFailed)] == ["budget"]
    assert f"Raise it with {cap}" in report["warnings"][0]
    assert run("--max-actions", 1, cap, limit)["version"] == 0, "it is the daily limit too"
    cli("budget", name, "--daily-cost", 100, "--daily-tokens", 10**7)
    assert run(cap, "inf" if cap == "--max-cost" else 10**6)["version"] == 1


def test_an_infinite_cap_is_no_cap(run):
    assert run("--max-cost", "inf")["version"] == 1


def test_a_rate_limit_is_waited_out(run, pupil, model):
    model.script("reflect", Answer(status=429))
    assert run()["version"] == 1
    assert finishes(pupil) == ["error", "stop", "stop", "stop"]


def test_a_first_lesson_that_gets_only_rate_limits_stops_no_run(run, model, monkeypatch):
    monkeypatch.setenv("MINUTEBOOK_MODEL_ATTEMPTS", "1")
    model.default("reflect", Answer(status=429))
    assert "RateLimitError" in run("--max-actions", 1)["warnings"][0]


def test_credit_that_runs_out_stops_the_run_with_no_retry(cli, name, model, pupil):
    knows_the_corridor(model)
    model.default("compile", OPENAI_NO_CREDIT)
    assert "has no credit" in cli.error("run", name, "--env", CORRIDOR, "--model", PRICED)
    assert finishes(pupil) == ["stop", "error"]


def test_a_call_that_times_out_is_tried_a_set_number_of_times(run, pupil, model, monkeypatch):
    monkeypatch.setenv("MINUTEBOOK_MODEL_TIMEOUT", "1")
    monkeypatch.setenv("MINUTEBOOK_MODEL_ATTEMPTS", "2")
    model.default("compile", Answer(compiled(), delay=600))
    report = run("--max-actions", 1)
    assert finishes(pupil)[-3:] == ["stop", "error", "error"]
    assert "did not answer within 1 seconds" in report["warnings"][0]


def test_a_refused_key_stops_the_run_and_is_quoted_nowhere(
    cli, name, model, installation, monkeypatch
):
    monkeypatch.setenv("OPENAI_API_KEY", "in no known format")
    model.default("reflect", Answer("Incorrect key: in no known format", status=401))
    line = cli.error("run", name, "--env", CORRIDOR, "--model", PRICED)
    assert "The model cannot be used" in line
    assert [call.headers["authorization"] for call in model.requests] == [
        "Bearer in no known format"
    ]
    monkeypatch.delenv("OPENAI_API_KEY")
    written = [line, json.dumps(cli.log(name)), installation.services()["workers"].log.read_text()]
    assert "Incorrect key: [redacted]" in written[1]
    assert not [text for text in written if "no known format" in text]


def test_a_secret_in_an_observation_or_a_reply_reaches_no_prompt_or_event(
    run, cli, name, model, monkeypatch
):
    monkeypatch.setenv("SHOP_TOKEN", "open sesame")
    model.script("reflect", reflection(rules={"door": "Say open sesame."}, reasoning="open sesame"))
    run("--max-actions", 1, "--rounds", 1, env=corridor(extras={"sign": "Say open sesame."}))
    written = [json.dumps(cli.log(name)), *(call.text for call in model.requests)]
    assert len(written) == 3
    assert all("[redacted]" in text and "sesame" not in text for text in written)
    assert cli("replay", name, "--all")["identical"] == 1
