"""Outages at the one moment that matters, which a random run would seldom hit."""

import sys
from datetime import timedelta
from unittest import mock

import pytest

from minutebook.daemon.api import idempotency
from minutebook.daemon.bootstrap import Installation
from minutebook.daemon.experiments.rulebooks import detached_run
from minutebook.daemon.service.control import steering
from minutebook.daemon.service.decisions import after_the_fact
from minutebook.daemon.service.learning import feedback
from minutebook.daemon.service.rulebooks import detached
from minutebook.daemon.service.rulebooks.run_request import RunRequest
from minutebook.events.errors import BrokerError
from minutebook.events.storage.statements import autocommitting
from minutebook.events.types.control import LearningPaused
from minutebook.ops.embedded.processes import wait_until
from minutebook.workers import jobs
from minutebook.workers.learning.lessons import REFLECT, LearningConfig
from minutebook.workers.rulebook.learner import RuleLearner
from tests.chaos.traffic.workload import is_driven
from tests.support.corridor import CORRIDOR, corridor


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
    run = detached_run.detach(restarted(), name, RunRequest(CORRIDOR))
    with cluster.services["broker"].killed():
        for _ in range(detached_run.MAX_FALSE_STARTS + 1):
            with pytest.raises(BrokerError):
                detached_run.drive(restarted(), run.id)
    assert detached.runs(cluster.session, name).runs[0].state in ("waiting", "running")
    assert wait_until(lambda: cluster.command("PING"), 30)


def test_a_run_counts_as_driven_until_it_can_add_no_job(cluster, restarted, name, monkeypatch):
    monkeypatch.setattr(Installation, "drive", lambda installation, run: None)
    monkeypatch.setattr(sys, "path", list(sys.path))
    seen = []

    def look():
        with cluster.session.reading(name) as memory:
            waiting = jobs.states(memory.connection, memory.agent.id)
        seen.append((detached.runs(cluster.session, name).runs[0].state, waiting))

    def stop():
        detached.stop(cluster.session, name)
        look()
        assert is_driven(cluster)

    request = RunRequest(corridor(on_step=stop), wait=False)
    detached_run.drive(restarted(), detached_run.detach(restarted(), name, request).id)
    look()
    assert seen == [("stopped", {}), ("stopped", {"ready": 1})]
    assert wait_until(lambda: not is_driven(cluster), 30)


def leased_job(cluster, name, lease):
    publisher = mock.Mock()
    with cluster.session.writing(name, create=True) as tx:
        cause = tx.append(LearningPaused()).position
        jobs.follow(tx, publisher, "lane", REFLECT, cause, RuleLearner().lesson(LearningConfig()))
    with autocommitting(cluster.session.store.engine) as connection:
        return jobs.lease(connection, publisher.publish.call_args.args[1], lease)


def test_a_job_that_was_leased_while_the_clock_was_ahead_is_handed_out_again(cluster, name):
    lease = timedelta(minutes=1)
    with cluster.postgres.clock_moved(365):
        job = leased_job(cluster, name, lease)
    with autocommitting(cluster.session.store.engine) as connection:
        assert (REFLECT, job.id) not in jobs.sweep(connection, lease)
        with cluster.postgres.clock_moved(1):
            assert (REFLECT, job.id) in jobs.sweep(connection, lease)


def test_a_clock_that_is_ahead_drops_no_idempotency_key(cluster, name):
    engine, claim = cluster.session.store.engine, idempotency.Claim.of("secret", name, name, b"")
    idempotency.once(engine, claim, lambda store: b"first")
    with cluster.postgres.clock_moved(365):
        idempotency.expire(engine)
    assert idempotency.once(engine, claim, lambda store: b"second") == (b"first", True)


def test_a_result_that_rests_on_events_lost_in_a_failover_is_refused(cluster, name):
    job = leased_job(cluster, name, timedelta(minutes=1))
    with cluster.postgres.failing_over(look=lambda url: None):
        steering.open_epoch(cluster.session, name, "The worker may read this.")
    cluster.postgres.await_ready()
    with pytest.raises(jobs.LeaseLostError), cluster.session.writing(name) as tx:
        jobs.close(tx, job)
