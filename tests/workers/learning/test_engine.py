"""What becomes of failures and proposals when people act meanwhile."""

import pytest

import minutebook
from minutebook.daemon.service.control import items, steering
from minutebook.projections import decisions
from tests.support.scripted_model import Answer


def test_a_reviewers_score_outlasts_the_customers(desk, cli, model, session):
    name, decision = desk.agent.name, desk.handle("lamp")
    with desk.paused():
        cli("feedback", name, decision.id, "--score", "0", "--expected", "credit")
        assert "not JSON" in cli.error(
            "feedback", name, decision.id, "--score", 0, "--expected", "{a"
        )
        assert desk.agent.why(decision.id).feedback.expected == "credit"
        late = desk.agent.feedback(decision.id, 1, "Thanks!")
    assert late.warnings == ["A reviewer's score counts instead."]
    with session.reading(name) as memory:
        counted = decisions.record_of(memory.log, decisions.find_handled(memory.log, decision.id))
    assert (counted.feedback.score, counted.feedback.reviewer) == (0, True)
    assert "Thanks!" in cli.text("log", name, "--json")
    desk.agent.learn()
    assert 'A reviewer\'s feedback: score 0.0; the right result was "credit"' in (
        model.requests[0].text
    )


def test_a_handler_cannot_pose_as_a_reviewer(desk):
    first = desk.handle("lamp")

    @desk.agent.decides
    def praise(d):
        desk.agent.feedback(first.id, 1, reviewer=True)

    with pytest.raises(minutebook.MinutebookError, match="operator"):
        praise()


def test_the_proposer_sees_the_last_turn_of_a_long_chat(desk, model):
    turns = [{"role": "user", "content": f"Turn {n}. " + "So it goes. " * 80} for n in range(12)]
    desk.agent.feedback(desk.handle(turns).id, 0)
    desk.agent.learn()
    assert "Turn 11." in model.requests[0].text


@pytest.mark.parametrize("meanwhile", ["edit", "pause"])
@pytest.mark.slow
def test_feedback_is_tried_again_if_an_operator_acts_during_the_gate(
    desk, model, session, meanwhile
):
    name, acted = desk.agent.name, []

    def act(_):
        if not acted:
            acted.append(meanwhile)
            if meanwhile == "edit":
                items.remember(session, name, "lamps", "When lamp then decline")
            else:
                steering.pause(session, name)
        return "credit"

    desk.agent.remember("lamps", "When lamp then wait")
    with desk.paused():
        desk.serve("lamp", "credit", times=6)
    model.default("decide", act)
    model.default("consider", desk.answer(lamps="When lamp then ask"))
    with desk.gated():
        proposals = desk.agent.learn()
        if meanwhile == "pause":
            steering.resume(session, name)
            proposals = desk.agent.learn()
    assert [proposal.state for proposal in proposals] == ["rejected", "adopted"]


def test_reverting_an_unrelated_note_does_not_defeat_a_waiting_proposal(desk, cli):
    version = desk.agent.remember("rugs", "When rug then decline")
    waiting = desk.agent.propose("lamps", "When lamp then credit")
    cli("revert", desk.agent.name, str(version), "--reason", "Wrong.")
    assert desk.agent.approve(waiting.id).state == "adopted"


def test_a_proposal_that_refines_an_approved_one_is_checked_on_the_new_version(desk):
    first = desk.agent.propose("lamps", "When lamp then credit")
    second = desk.agent.propose("lamps", "When lamp then credit at once")
    desk.agent.approve(first.id)
    adopted = desk.agent.approve(second.id)
    assert (adopted.state, adopted.version) == ("adopted", 2)


def test_an_approval_does_not_overwrite_what_was_written_later(desk):
    waiting = desk.agent.propose("lamps", "When lamp then credit")
    desk.agent.remember("lamps", "When lamp then decline")
    again = desk.agent.approve(waiting.id)
    assert (again.state, again.base) == ("waiting", 1)
    assert "Review the new diff" in again.reason
    assert desk.handle("lamp").result == "decline"
    desk.agent.approve(waiting.id)
    assert desk.handle("lamp").result == "credit"


def test_feedback_does_not_defeat_a_waiting_proposal_whose_item_was_edited(desk):
    waiting = desk.agent.propose("lamps", "When lamp then credit")
    desk.agent.remember("lamps", "When lamp then decline")
    with desk.gated():
        desk.serve("rug", "refund")
        desk.agent.learn()
    assert [one.id for one in desk.agent.proposals()] == [waiting.id]


@pytest.mark.slow
def test_a_decision_that_the_provider_refuses_holds_up_no_other(desk, model):
    def unless_filtered(reply):
        return lambda call: Answer("Filtered.", status=400) if "RUDE" in call.text else reply

    with desk.paused():
        desk.agent.feedback(desk.handle("rug").id, 0, "RUDE")
        desk.serve("rug", "credit", times=5)
    model.default("consider", unless_filtered(desk.answer(rugs="When rug then credit")))
    with pytest.raises(minutebook.MinutebookError, match="Filtered"):
        desk.agent.learn()  # A model that refuses everything costs no feedback.

    model.default("ping", "yes")
    model.default("assess", unless_filtered("{}"))
    with desk.gated():
        (proposal,) = desk.agent.learn()
    assert proposal.state == "adopted"
    assert proposal.verdicts[0].reason.startswith("fixes 5, breaks 0, 1 unknown")


@pytest.mark.slow
def test_failures_that_an_adopted_note_leaves_get_another_lesson(desk):
    with desk.paused():
        desk.serve("rug", "decline", times=2)
        desk.serve("lamp", "credit", times=6)
    desk.will_write(lamps="When lamp then credit")
    desk.will_write(rugs="If rug so decline")
    with desk.gated():
        assert [proposal.state for proposal in desk.agent.learn()] == ["adopted", "waiting"]


def test_one_customer_raises_an_alert_and_only_several_revert(desk):
    for customer in range(20):
        desk.serve("rug", "refund", subject=f"c-{customer}")
    desk.agent.approve(desk.agent.propose("lamps", "When lamp then credit").id)

    def complain(customers):
        reports = (desk.agent.feedback(desk.handle("lamp", subject=c).id, 0) for c in customers)
        return [report.alert.reverted for report in reports if report.alert]

    assert complain(["mallory"] * 8) == [False]
    assert complain(["ada", "bob"]) == [True]


@pytest.mark.slow
def test_evidence_does_not_stand_in_for_a_second_approval(desk):
    waiting = desk.agent.propose("lamps", "When lamp then credit")
    desk.agent.remember("lamps", "When lamp then decline")
    with desk.gated():
        desk.agent.approve(waiting.id)
        desk.serve("lamp", "credit", times=8)
        desk.agent.learn()
    (still,) = desk.agent.proposals()
    assert "Review the new diff" in still.reason
    assert desk.agent.approve(waiting.id).state == "adopted"


def test_feedback_outlasts_a_model_whose_replies_are_of_no_use(desk, model):
    with desk.paused():
        desk.serve("lamp", "credit")
    model.script("consider", *["I am not sure."] * 3)
    with pytest.raises(minutebook.MinutebookError, match="could not be used"):
        desk.agent.learn()
    desk.will_write(lamps="When lamp then credit")
    assert len(desk.agent.learn()) == 1
