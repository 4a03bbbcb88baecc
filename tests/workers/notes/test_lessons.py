"""From bad feedback to a change, through real workers. The scripted model proves plumbing."""

import json

import pytest

import minutebook
from minutebook.daemon.service.learning import feedback
from tests.support.handlers_worker import handlers_worker

BOT = """
import os
import minutebook

agent = minutebook.connect().agent(os.environ["AGENT"])

@agent.decides
def handle(d, amount):
    limits = [int(hit.text.split()[-1]) for hit in d.recall("refund limit")]
    if amount == 1 and limits:
        raise KeyError("limit")
    if amount == 2:
        print(amount, end="", file=open("paid", "a"))
    return "escalate" if amount > min(limits, default=10**9) else "refund"

@handle.scorer
def score(case):
    return case.result.lower() == case.feedback.expected
"""


def says(text, name="limit", attribution="gap", **more):
    changes = [{"name": name, "text": text, **more}]
    return json.dumps({"reasoning": "Because.", "attribution": attribution, "changes": changes})


@pytest.fixture
def bot(load_app, model, monkeypatch):
    monkeypatch.setenv("MINUTEBOOK_MODEL", model.name)
    return load_app("limits", BOT)


def serve(bot, cli, amounts, subject=None):
    """Decide, and give all the feedback in one batch. The true limit is 50."""
    decisions = [bot.handle(amount, subject=subject) for amount in amounts]
    cli("pause", bot.agent.name)
    for amount, decision in zip(amounts, decisions, strict=True):
        right = "escalate" if amount > 50 else "refund"
        bot.agent.feedback(decision.id, float(decision.result == right), expected=right)
    cli("resume", bot.agent.name)
    return decisions


def test_the_gate_refuses_a_harmful_change_and_adopts_its_correction(bot, cli, model, session):
    model.script("consider", says("The refund limit is 0"), says("The refund limit is 50"))
    decisions = serve(bot, cli, [10, 20, 30, 40, 71, 82, 93, 64, 3, 4])
    with handlers_worker(session, bot.agent.name, "limits"):
        refused, adopted = bot.agent.learn()
        useless = bot.agent.propose("other", "Another refund limit is 45")
        harmful = bot.agent.propose("other", "Another refund limit is 15")

    assert refused.state == "rejected"
    assert refused.verdicts[0].reason.startswith("fixes 4, breaks 6, 0 unknown")
    assert adopted.state == "adopted"
    assert adopted.verdicts[0].figures == {"fixes": 4, "breaks": 0, "unknown": 0, "reruns": 10}
    first, second = (request.text for request in model.requests)
    assert "Input: 71" in first
    assert "Input: 93" not in first + second
    assert "fixes 4, breaks 6" in second
    assert (useless.state, harmful.state) == ("waiting", "rejected")
    assert bot.handle(60).result == "escalate"
    assert bot.agent.why(decisions[4].id).learned == adopted.version
    cli("rebuild", bot.agent.name, "--check")


def test_a_change_that_makes_the_handler_raise_breaks_that_decision(bot, cli, model, session):
    model.script("consider", says("The refund limit is 50"))
    serve(bot, cli, [1, 71, 82, 93])
    with handlers_worker(session, bot.agent.name, "limits"):
        (proposal,) = bot.agent.learn()
    assert proposal.state == "waiting"
    assert proposal.verdicts[0].reason.startswith("fixes 3, breaks 1, 0 unknown")


def test_a_rerun_that_bypasses_the_recorder_is_unknown(bot, cli, model, session, tmp_path):
    model.script("consider", says("The refund limit is 50"))
    serve(bot, cli, [2, 71, 82, 93])
    with handlers_worker(session, bot.agent.name, "limits"):
        (proposal,) = bot.agent.learn()
    assert proposal.verdicts[0].reason.startswith("fixes 3, breaks 0, 1 unknown")
    assert (tmp_path / "paid").read_text() == "2"


def test_without_the_handlers_a_proposal_waits_for_a_person(bot, cli, model):
    name = bot.agent.name
    bot.agent.remember("limit", "The refund limit is 500")
    model.script("consider", "No idea.", says("The refund limit is 50", attribution="item"))
    report = bot.agent.feedback(bot.handle(80).id, 0, "Too much.")
    assert report.learning
    bot.agent.learn()

    (waiting,) = cli("proposals", name)["proposals"]
    assert "No gate can check it" in waiting["reason"]
    assert "+The refund limit is 50" in cli.text("proposals", name)
    assert "could not be used" in model.requests[1].text
    assert bot.handle(80).result == "refund"
    assert cli("approve", name, waiting["id"])["version"] == 2
    assert bot.handle(80).result == "escalate"
    assert "does not wait" in cli.error("reject", name, waiting["id"], status=1)


def test_a_frozen_agent_keeps_feedback_for_later(bot, cli, model):
    cli("policy", bot.agent.name, "frozen")
    assert not bot.agent.feedback(bot.handle(80).id, 0).learning
    assert bot.agent.learn() == model.requests == []
    cli("policy", bot.agent.name, "approve")
    model.script("consider", says("The refund limit is 50"))
    assert [proposal.state for proposal in bot.agent.learn()] == ["waiting"]


def test_a_lesson_about_one_person_is_recalled_only_for_them(bot, cli, model):
    (decision,) = serve(bot, cli, [80], subject="ada")
    model.script("consider", says("Her refund limit is 50", only_for=decision.id))
    bot.agent.approve(bot.agent.learn()[0].id)
    assert bot.handle(80, subject="ada").result == "escalate"
    assert bot.handle(80, subject="bob").result == "refund"
    cli("erase", bot.agent.name, "--subject", "ada")
    assert "Her refund" not in cli.text("log", bot.agent.name, "--json")


def test_a_tool_that_fails_once_teaches_nothing_and_one_that_keeps_failing_does(bot, model):
    def fetch(up):
        if not up:
            raise RuntimeError("503 Service Unavailable")

    @bot.agent.decides
    def check(d, up):
        try:
            return d.tool("fetch", fetch, up)
        except RuntimeError:
            return "Sorry."

    model.default("consider", says("Avoid the fetch tool"))
    bot.agent.feedback(check(False).id, 0, "No answer.")
    check(True)
    assert bot.agent.learn() == model.requests == []
    bot.agent.feedback([check(False) for _ in range(3)][-1].id, 0, "No answer.")
    bot.agent.learn()
    assert len(bot.agent.proposals()) == 1


@pytest.mark.parametrize(("policy", "reverted"), [("automatic", True), ("approve", False)])
def test_worse_outcomes_raise_one_alert(bot, cli, session, monkeypatch, policy, reverted):
    name = bot.agent.name
    cli("policy", name, policy)
    for _ in range(8):
        feedback.give(session, name, bot.handle(20).id, 1)
    version = bot.agent.approve(bot.agent.propose("limit", "The refund limit is 5").id).version
    for decision in [bot.handle(20) for _ in range(8)]:
        feedback.give(session, name, decision.id, 0)

    (alert,) = cli("alerts", name)["alerts"]
    assert (alert["version"], alert["reverted"]) == (version, reverted)
    assert "5 of 5 decisions went badly with it, against 0 of 8" in alert["reason"]
    assert bot.handle(20).result == ("refund" if reverted else "escalate")


@pytest.mark.parametrize("score", [-1, 2, float("nan"), "bad"])
def test_a_score_outside_the_scale_is_refused(bot, score):
    with pytest.raises(minutebook.MinutebookError, match="from 0"):
        bot.agent.feedback(bot.handle(1).id, score)
