"""A command that needs the model says so when its account has no credit."""

import pytest

import minutebook
from tests.support.chat_server import Answer
from tests.support.skills import write_library


@pytest.fixture(autouse=True)
def paid_for(installation, model, monkeypatch):
    """The replies that there is still credit for."""
    replies, refusal = [], Answer("Insufficient Balance", status=402)
    monkeypatch.setenv("MINUTEBOOK_MODEL", model.name)
    monkeypatch.setattr(model, "answer", lambda _: Answer(replies.pop()) if replies else refusal)
    return replies


@pytest.mark.parametrize("answers", [0, 1], ids=["answering", "learning"])
@pytest.mark.parametrize("command", ["solve", "skills run"])
def test_tasks_stop(cli, name, tmp_path, paid_for, command, answers):
    paid_for += ["The answer is 3."] * answers
    cli("skills", "import", name, write_library(tmp_path / "in", {"sums": "Add numbers."}))
    (path := tmp_path / "sums.csv").write_text("question,answer\nAdd 1 and 1.,2\n")
    assert "has no credit" in cli.error(*command.split(), name, path)


def test_learning_from_transitions_stops(cli, name, tmp_path):
    (path := tmp_path / "log.csv").write_text("before,action,after\n0,go,1\n")
    cli("ingest", name, path)
    assert "has no credit" in cli.error("learn", name)


def test_learning_from_feedback_stops(cli, name):
    with minutebook.connect() as client:
        agent = client.agent(name)
        agent.feedback(agent.decides(lambda d: "Yes.")().id, score=0, note="Say no.")
    assert "has no credit" in cli.error("learn", name)
