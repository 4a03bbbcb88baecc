"""A lesson on more evidence than a proposer is given."""

import pytest

from minutebook.daemon.service.rulebooks import transitions
from minutebook.events.types.learning import VerdictGiven
from minutebook.memory.rulebook.evidence import BATCH


def flips(action, count, episode):
    """`flip` turns a switch over, and `wait` leaves it alone."""
    for number in range(count):
        was = number % 2 if action == "flip" else 0
        now = 1 - was if action == "flip" else was
        yield {"episode": episode, "before": {"on": was}, "action": action, "after": {"on": now}}


@pytest.mark.slow
def test_the_inducer_goes_on_to_evidence_that_it_was_not_given_at_first(pupil, session, name):
    rows = [*flips("flip", BATCH, 0), *flips("wait", 5, 1)]
    rows += [*flips("flip", BATCH, 2), *flips("flip", BATCH, 3)]
    transitions.ingest(session, name, rows)
    pupil.learns()
    replays = [v.figures for v in pupil.events(VerdictGiven) if v.gate == "replay"]
    assert [figures["transitions"] for figures in replays] == [len(rows)] * 2
    assert [figures["right"] for figures in replays] == [len(rows) - 5, len(rows)]


@pytest.mark.slow
def test_two_distant_records_that_contradict_each_other_do_not_keep_it_going(pupil, session, name):
    transitions.ingest(session, name, [*flips("flip", BATCH, 0), *flips("wait", 1, 1)])
    pupil.learns()
    stray = {"episode": 2, "before": {"on": 0}, "action": "wait", "after": {"on": 1}}
    transitions.ingest(session, name, [stray, *flips("flip", BATCH, 3)])
    pupil.learns()
    assert len([v for v in pupil.events(VerdictGiven) if v.gate == "replay"]) == 2
