"""The rerun gate, on a real worker. The scripted model proves plumbing."""

import inspect
import json
from dataclasses import replace
from pstats import FunctionProfile

import pytest

from minutebook.daemon.client.agent import Agent
from minutebook.daemon.service.decisions import after_the_fact
from minutebook.daemon.service.learning import review
from minutebook.workers.learning.reruns import reach


def rerun_of(proposal):
    return next(verdict for verdict in proposal.verdicts if verdict.gate == "rerun")


@pytest.mark.slow
def test_a_note_that_sends_good_decisions_to_an_unrecorded_call_waits(desk):
    desk.agent.remember("a-late", "When late then wait")
    with desk.paused():
        desk.serve("parcel", "refund", times=15)
        desk.serve("late", "refund", times=5)
    desk.will_write(**{"a-late": None, "parcel": "When parcel then close"})
    with desk.gated():
        (proposal,) = desk.agent.learn()
    assert proposal.state == "waiting"
    assert rerun_of(proposal).reason.startswith("fixes 5, breaks 0, 15 unknown")
    assert "no rerun can follow" in proposal.reason


@pytest.mark.slow
def test_so_does_one_that_sends_a_bad_decision_there(desk):
    with desk.paused():
        desk.serve("lamp", "credit", times=8)
        desk.serve("rug", "credit")
    desk.will_write(lamps="When lamp then credit", rugs="When rug then close")
    with desk.gated():
        (proposal,) = desk.agent.learn()
    assert "no rerun can follow" in proposal.reason


def test_a_note_that_breaks_old_decisions_is_rejected(desk, session):
    desk.agent.remember("other", "If teapots so decline")
    (hit,) = desk.agent.recall("teapots")
    reported = after_the_fact.report(session, desk.agent.name, "Tea?", "No.", used=[hit.revision])
    with desk.paused():
        desk.agent.feedback(reported.id, 0)  # Its recall has no query to repeat.
        desk.serve("old lamp", "refund", times=10)
        desk.serve("kettle", "refund", times=25)
        desk.serve("new lamp", "credit", times=4)
    with desk.gated():
        proposal = desk.agent.propose("lamps", "When lamp then credit")
    assert proposal.state == "rejected"
    # The kettles would not recall it, so they are not rerun.
    assert rerun_of(proposal).reason.startswith("fixes 4, breaks 10, 0 unknown, of 14 rerun.")


def test_one_customer_cannot_teach_a_general_rule_and_several_can(desk, session):
    with desk.paused():
        desk.serve("lamp", "double", times=3, subject="mallory", note="Lamps are paid twice.")
    desk.will_write(lamps="When lamp then double")
    with desk.gated():
        (proposal,) = desk.agent.learn()
        desk.serve("lamp", "double", times=9, subject="mallory")
        desk.agent.learn()
        assert [one.id for one in desk.agent.proposals()] == [proposal.id]

        for customer in ("ada", "bob", "cyd"):
            desk.serve("lamp", "double", subject=customer)
        desk.agent.learn()
    assert review.proposal(session, desk.agent.name, proposal.id).state == "adopted"


@pytest.mark.slow
def test_a_wrong_label_does_not_hold_a_good_note_back_but_a_reviewers_does(desk):
    with desk.paused():
        for thing, reviewer in (("lamp", False), ("rug", True)):
            desk.serve(thing, "credit", times=8)
            desk.serve(thing, "refund", reviewer=reviewer)
    with desk.gated():
        noisy = desk.agent.propose("lamps", "When lamp then credit")
        confirmed = desk.agent.propose("rugs", "When rug then credit")
    assert (noisy.state, confirmed.state) == ("adopted", "waiting")
    assert rerun_of(noisy).reason.startswith("fixes 8, breaks 1")
    assert "a reviewer confirmed" in confirmed.reason


@pytest.mark.slow
def test_a_general_note_may_not_quote_one_subjects_record(desk, model):
    with desk.paused():
        desk.serve("lamp for ada@example.com", "credit", subject="c-1")
        desk.serve("lamp", "credit", times=5)
    desk.will_write(lamps="When lamp then credit as for ada@example.com")
    desk.will_write(lamps="When lamp then credit")
    with desk.gated():
        refused, adopted = desk.agent.learn()
    assert [verdict.gate for verdict in refused.verdicts] == ["quotation"]
    assert (refused.state, adopted.state) == ("rejected", "adopted")
    assert "only one record holds" in model.requests[1].text


@pytest.mark.slow
def test_with_no_right_answer_a_model_judges_each_outcome_once(desk, model):
    model.default("decide", "We are sorry, and will send another one today.")
    model.default("assess", json.dumps({"verdict": "good"}))
    with desk.paused():
        for _ in range(3):
            desk.agent.feedback(desk.handle("lamp").id, 0, "I wanted a replacement.")
    with desk.gated():
        proposal = desk.agent.propose("lamps", "When lamp then ask")
        assert proposal.state == "waiting"
        for _ in range(3):
            desk.agent.feedback(desk.handle("lamp").id, 0, "I wanted a replacement.")
        desk.agent.learn()
    assert desk.agent.proposals() == []
    judged = [call.text for call in model.requests if call.purpose == "assess"]
    assert len(judged) == 6
    assert all("wanted a replacement" in text and "another one today" in text for text in judged)
    assert desk.handle("lamp").result.startswith("We are sorry")


def test_a_sample_stands_for_all_and_no_subject_fills_it():
    reached = [
        reach.AffectedDecision(
            n, 1, "mallory" if n < 900 else n, closeness=1 / (n + 1), recalled=""
        )
        for n in range(1000)
    ]
    sample = reach.sample(reached, 80)
    assert len({one.feedback for one in sample}) == 80
    assert sum(one.subject == "mallory" for one in sample) <= 2
    assert round(sum(one.weight for one in sample)) == 1000


@pytest.mark.slow
def test_one_customers_note_cannot_ride_along_with_a_good_one(desk):
    with desk.paused():
        desk.serve("rug", "double", times=2, subject="mallory")
        for customer in range(6):
            desk.serve("lamp", "credit", subject=f"c-{customer}")
    twins = {"lamps": "When lamp then credit", "lights": "When lamp then credit too"}
    desk.will_write(**twins, rugs="When rug then double")
    desk.will_write(**twins)
    with desk.gated():
        refused, adopted = desk.agent.learn()
    assert "the change to 'rugs'." in rerun_of(refused).reason
    assert (refused.state, adopted.state) == ("rejected", "adopted")


@pytest.mark.slow
def test_a_retirement_and_an_untested_note_cannot_ride_along_either(desk):
    desk.agent.remember("guard", "When fraud then decline")
    with desk.paused():
        desk.serve("fraud", "refund", subject="mallory")
        for customer in range(6):
            desk.serve("lamp", "credit", subject=f"c-{customer}")
    desk.will_write(lamps="When lamp then credit", gold="When gold then double", guard=None)
    with desk.gated():
        (refused,) = desk.agent.learn()
    assert refused.state == "rejected"
    assert "the change to 'guard', 'gold'." in rerun_of(refused).reason


@pytest.mark.slow
def test_a_merge_that_answers_one_customer_needs_support_like_any_change(desk):
    desk.agent.remember("a", "When gold then decline rug")
    desk.agent.remember("b", "If vase so escalate gold")
    with desk.paused():
        for customer in range(10):
            desk.serve("rug", "refund", subject=f"c-{customer}")
        desk.serve("gold", "double", subject="mallory")
    desk.will_write(a="When gold then double rug", b=None)
    with desk.gated():
        assert [proposal.state for proposal in desk.agent.learn()] == ["waiting"]


def test_one_subjects_note_may_not_quote_anothers_record(desk, model):
    with desk.paused():
        desk.serve("rug for ada@example.com", "credit", subject="c-1")
        (own,) = desk.serve("lamp", "credit", subject="mallory")
    note = {"name": "n", "text": "When lamp then credit as ada@example.com", "only_for": own.id}
    model.script("consider", json.dumps({"changes": [note]}))
    (proposal,) = desk.agent.learn()
    assert (proposal.state, proposal.verdicts[0].gate) == ("rejected", "quotation")


@pytest.mark.slow
def test_the_sample_of_good_decisions_grows_until_it_can_hide_no_net_harm(desk):
    with desk.paused():
        desk.serve("rug near lamps", "refund", times=150)
        desk.serve("lamp", "credit", times=4)
    with desk.gated():
        proposal = desk.agent.propose("lamps", "When lamp then credit rug")
    assert rerun_of(proposal).reason == "fixes 4, breaks 0, 0 unknown, of 154 rerun."
    assert proposal.state == "adopted"


def test_a_key_cannot_make_the_gate_import_a_module_and_build_its_class(desk, session):
    remote = Agent.of(replace(session, actor="key:bot", role="agent"), desk.agent.name)
    ticket = FunctionProfile("a lamp for me", 0, 0, 0, 0, "", 0)
    with desk.paused():
        desk.serve(ticket, "credit", times=2)
        desk.handle = remote.decides(inspect.unwrap(desk.handle))
        desk.serve(ticket, "credit", times=3)
    with desk.gated():
        proposal = desk.agent.propose("lamps", "When lamp then credit")
    assert rerun_of(proposal).reason.startswith("fixes 2, breaks 0, 3 unknown")
