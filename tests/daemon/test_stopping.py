"""SIGTERM in the middle of an action. tests/ops/test_in_service.py sends it to real processes."""

import signal
import sys
from itertools import count

import pytest

from minutebook.daemon import stopping
from minutebook.daemon.experiments.rulebooks import detached_run
from minutebook.daemon.service.rulebooks import detached
from minutebook.daemon.service.rulebooks.run_request import RunRequest
from tests.support.corridor import corridor


@pytest.fixture(autouse=True)
def unheeded():
    """The signals that met the usual handler, which would have ended this process."""
    seen = []
    usual = signal.signal(signal.SIGTERM, lambda number, _: seen.append(number))
    yield seen
    signal.signal(signal.SIGTERM, usual)


def told_at(step):
    steps = count(1)
    return corridor(on_step=lambda: next(steps) == step and signal.raise_signal(signal.SIGTERM))


def test_a_run_finishes_its_action_and_reports(cli, name):
    report = cli("run", name, "--env", told_at(3), "--frozen", "--max-actions", 50)
    assert (report["stopped"], sum(one["actions"] for one in report["episodes"])) == (True, 3)
    assert len(cli.log(name, "observation.made")) == 3
    assert cli("replay", name, "--all")["identical"] == 3


def test_a_detached_run_waits_to_be_taken_up(cli, session, name, monkeypatch):
    monkeypatch.setattr(type(session.facilities), "drive", lambda *_: None)
    monkeypatch.setattr("sys.path", list(sys.path))
    run = detached_run.detach(session, name, RunRequest(told_at(3), frozen=True, max_actions=8)).id
    cli.text("drive", run)
    assert len(cli.log(name, "decision.made")) == len(cli.log(name, "observation.made")) == 3
    cli.text("drive", run)
    (view,) = detached.runs(session, name).runs
    assert (view.state, view.actions) == ("finished", 8)


def test_a_second_signal_does_not_wait(unheeded):
    with stopping.on_request():
        signal.raise_signal(signal.SIGTERM)
        assert (stopping.requested(), unheeded) == (True, [])
        signal.raise_signal(signal.SIGTERM)
        assert unheeded == [signal.SIGTERM]
    assert not stopping.requested()
