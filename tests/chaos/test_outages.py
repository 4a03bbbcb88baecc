"""Outages at the one moment that matters, which a random run would seldom hit."""

import sys
from unittest import mock

import pytest

from minutebook.daemon.acting import detached_run
from minutebook.daemon.bootstrap import Installation
from minutebook.daemon.service.decisions import after_the_fact
from minutebook.daemon.service.learning import feedback
from minutebook.daemon.service.rulebooks import detached
from minutebook.daemon.service.rulebooks.running import RunRequest
from minutebook.events.errors import BrokerError
from minutebook.ops.embedded.processes import wait_until
from minutebook.workers import jobs
from tests.support.corridor import CORRIDOR


@pytest.fixture
def restarted(cluster):
    """Call this for the session of a process that has just started."""
    started = []

    def session(**settings):
        settings["broker_url"] = cluster.environment["MINUTEBOOK_BROKER_URL"]
        started.append(Installation(cluster.installation.settings.model_copy(update=settings)))
        return started[-1].session("user:test")

    yield session
    for installation in started:
        installation.close()


def test_feedback_that_is_sent_again_after_a_crash_starts_its_lesson(restarted, name, tmp_path):
    session = restarted(model=f"relay:{tmp_path}")
    decision = after_the_fact.report(session, name, "Refund 80?", "Refunded.").id
    with mock.patch.object(jobs, "request", side_effect=SystemExit), pytest.raises(SystemExit):
        feedback.give(session, name, decision, 0)
    assert feedback.give(session, name, decision, 0).learning
    with session.reading(name) as memory:
        assert jobs.states(memory.connection, memory.agent.id) == {"ready": 1}


def test_a_detached_run_waits_for_a_broker_that_is_away(cluster, restarted, name, monkeypatch):
    monkeypatch.setattr(Installation, "drive", lambda installation, run: None)
    monkeypatch.setattr(sys, "path", list(sys.path))
    run = detached.detach(restarted(), name, RunRequest(CORRIDOR))
    with cluster.services["broker"].killed():
        for _ in range(detached_run.MOST_FALSE_STARTS + 1):
            with pytest.raises(BrokerError):
                detached_run.drive(restarted(), run.id)
    assert detached.runs(cluster.session, name).runs[0].state in ("waiting", "running")
    assert wait_until(lambda: cluster.command("PING"), 30)
