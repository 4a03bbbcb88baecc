"""Memory stays small and consistent. The scripted model proves plumbing."""

import pytest


def names(desk):
    return sorted(hit.name for hit in desk.agent.recall("lamp"))


def test_two_notes_that_say_the_same_are_merged_once_the_gate_sees_no_harm(desk, model):
    desk.agent.remember("lamps", "When lamp then credit")
    second = desk.agent.remember("lights", "When lamp then credit always", report=True)
    assert [one.name for one in second.resembles] == ["lamps"]
    desk.serve("lamp", "credit", times=10)
    desk.will_write("reconcile", lights=None)
    with desk.gated():
        (proposal,) = desk.agent.learn()
        assert desk.agent.learn() == []
    assert (proposal.state, names(desk), len(model.requests)) == ("adopted", ["lamps"], 1)


def test_a_pair_that_is_meant_to_be_apart_is_brought_up_once(desk, model):
    desk.agent.remember("lamps", "When lamp then credit")
    desk.agent.remember("rugs", "When rug then credit")
    assert desk.agent.learn() == desk.agent.learn() == []
    assert [call.purpose for call in model.requests] == ["reconcile"]


def test_the_proposer_is_shown_a_note_that_its_draft_would_repeat(desk, model):
    desk.agent.remember("lights", "When light then credit at once")
    desk.will_write(lamps="When lamp then credit at once")
    desk.will_write(lights="When lamp then credit at once")
    with desk.paused():
        desk.agent.remember("other", "If rugs so decline")
        desk.serve("lamp", "credit")
    (proposal,) = desk.agent.learn()
    assert [change.name for change in proposal.changes] == ["lights"]
    assert ["When light" in call.text for call in model.requests[:2]] == [False, True]


@pytest.mark.slow
def test_a_note_that_keeps_hurting_is_retired(desk):
    desk.agent.remember("lamps", "When lamp then decline")
    with desk.paused():
        desk.serve("rug", "refund", times=10)
        desk.serve("lamp", "refund", times=6)
    with desk.gated():
        (proposal,) = desk.agent.learn()
    assert "6 of 6 decisions that recalled it went badly" in proposal.reasoning
    assert (proposal.state, names(desk)) == ("adopted", [])
