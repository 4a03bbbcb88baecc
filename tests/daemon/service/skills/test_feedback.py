"""Feedback on a user's own decisions reaches the skills that they used, with no other call."""

import json
import re
from contextlib import closing
from threading import Event

import pytest

from minutebook.daemon.bootstrap import Installation
from minutebook.daemon.client.agent import Agent
from tests.support.skills import blame, edit, manifest, write_library

DESCRIPTION = "Greets a visitor."


def handle(d, task):
    return [hit.name for hit in d.recall(task, k=1, by="router")]


def say(call):
    """Act by saying the word that the open skill names."""
    return json.dumps({"answer": re.search(r"Say (\w+)\.", call.text)[1]})


def discover(call):
    word = re.search(r"The right answer: (\w+)", call.text)[1]
    return edit({"SKILL.md": manifest(f"say-{word}", f"Says {word}.", f"Say {word}.")})


@pytest.fixture
def client(installation, model, name, monkeypatch):
    monkeypatch.setenv("MINUTEBOOK_MODEL", model.name)
    monkeypatch.setenv("MINUTEBOOK_EMBEDDER", "none")
    model.default("rerun", say)
    model.default("attribute", blame("item", "greet"))
    model.default("rewrite", edit({"SKILL.md": manifest("greet", DESCRIPTION, "Say hello.")}))
    with closing(Installation.load()) as configured:
        yield Agent.of(configured.session("user:test"), name)


@pytest.fixture
def greet(cli, client, name, tmp_path):
    cli("skills", "import", name, write_library(tmp_path / "library", {"greet": DESCRIPTION}))
    return lambda **options: client.decides(handle)("Greet the visitor.", **options).id


def rates(cli, name):
    listed = cli("skills", "list", name)["skills"]
    return {skill["name"]: (skill["uses"], skill["success_rate"]) for skill in listed}


def test_every_failure_of_a_burst_teaches_where_no_skill_fits(cli, client, model, name):
    words, scored = ["red", "green", "blue", "black"], Event()
    model.default("discover", lambda call: scored.wait(60) and discover(call))
    for number, word in enumerate(words):
        decision = client.decides(handle)(f"Name colour {number}.")
        assert client.feedback(decision.id, 0, expected=word, reviewer=True).learning
    scored.set()
    client.learn()
    assert rates(cli, name).keys() == {f"say-{word}" for word in words}


def test_feedback_alone_reaches_the_skill_and_its_learner(cli, client, greet, model, name):
    client.feedback(greet(), 1)
    assert rates(cli, name) == {"greet": (1, 1)}
    assert client.feedback(greet(), 0, expected="hello", reviewer=True).learning
    client.learn()
    assert "Say hello." in client.route("Greet the visitor.").hits[0].text
    assert [call.purpose for call in model.requests] == ["attribute", "rewrite", "rerun"]


def test_a_reviewers_score_replaces_a_customers(cli, client, greet, name):
    decision = greet(subject="ada")
    client.feedback(decision, 1)
    client.feedback(decision, 0, reviewer=True)
    client.feedback(decision, 0.9)
    assert rates(cli, name) == {"greet": (1, 0)}


@pytest.mark.parametrize(("reviewer", "state"), [(False, "waiting"), (True, "adopted")])
def test_one_customers_word_does_not_change_a_skill(cli, client, greet, name, reviewer, state):
    client.feedback(greet(subject="ada"), 0, expected="hello", reviewer=reviewer)
    client.learn()
    assert cli("proposals", name, "--all")["proposals"][-1]["state"] == state


@pytest.mark.parametrize("subjects", [("ada", "ada", "bob", "cyd"), (None, None, None)])
def test_the_third_customers_word_does(cli, client, greet, name, subjects):
    states = []
    for subject in subjects:
        client.feedback(greet(subject=subject), 0, expected="hello")
        client.learn()
        states.append(cli("proposals", name, "--all")["proposals"][-1]["state"])
    assert states == ["waiting"] * (len(subjects) - 1) + ["adopted"]


def test_a_success_on_one_customers_word_cannot_refuse_a_rewrite(client, greet):
    client.feedback(greet(subject="mallory"), 1, expected="junk")
    client.feedback(greet(), 0, expected="hello", reviewer=True)
    client.learn()
    (waiting,) = client.proposals()
    assert "only a customer's feedback calls right" in waiting.reason


def test_a_failure_that_a_reviewer_takes_back_teaches_nothing(cli, client, greet, model, name):
    decision = greet(subject="ada")
    cli("policy", name, "frozen")
    client.feedback(decision, 0, expected="hello")
    client.feedback(decision, 1, reviewer=True)
    cli("policy", name, "automatic")
    assert (client.learn(), model.requests) == ([], [])
