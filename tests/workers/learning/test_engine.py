"""What becomes of failures and proposals when people act meanwhile."""

import pytest

import minutebook
from minutebook.daemon.service.control import items, steering
from minutebook.projections import decisions


def test_a_reviewers_score_outlasts_the_customers(desk, cli, model, session):
    name, decision = desk.agent.name, desk.handle("lamp")
    with desk.paused():
        cli("feedback", name, decision.id, "--score", "0", "--expected", '"credit"')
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
