"""Leases and lanes. No worker runs here: each test delivers its jobs by hand."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import timedelta

import pytest

from minutebook.daemon.bootstrap import Installation
from minutebook.events.types import Event
from minutebook.events.types.control import LearningPaused
from minutebook.events.types.housekeeping import JobFailed
from minutebook.events.types.learning import AdoptionMade, ProposalMade, ReflectionMade
from minutebook.ops.embedded.processes import wait_until
from minutebook.workers import handlers, jobs
from minutebook.workers.app import STAGES, sweep
from minutebook.workers.execution import MAX_ATTEMPTS, execute
from minutebook.workers.tables import jobs as table
from minutebook.workers.work import Worker
from tests.support.corridor import RIGHT
from tests.support.lessons import Pupil
from tests.support.services import scratch_database


class Post(list):
    """Stands where the broker would, and keeps the messages."""

    def publish(self, stage, job_id):
        self.append((stage, job_id))


@pytest.fixture(scope="module")
def installation(services, module_cli):
    with scratch_database(services.database_url) as url:
        made = Installation(Installation.load().settings.model_copy(update={"database_url": url}))
        yield made
        made.close()


@pytest.fixture
def post():
    return Post()


@pytest.fixture
def worker(installation, pupil, post):
    """One job is ready, and its message is in the post."""
    pupil.walks(0, [RIGHT])
    pupil.asks(post)
    yield Worker(installation.store, post, installation.sandbox, timedelta(minutes=5))
    with installation.store.engine.begin() as connection:
        connection.execute(table.delete())


def an_hour_later(worker):
    """Sweep as if an hour had passed. Return what would be published."""
    with worker.store.engine.begin() as connection:
        connection.execute(table.update().values(due=table.c.due - timedelta(hours=1)))
        return jobs.sweep(connection, worker.lease)


def lease(worker, job_id):
    with worker.store.engine.begin() as connection:
        return jobs.lease(connection, job_id, worker.lease)


def states(worker):
    with worker.store.engine.connect() as connection:
        return jobs.states(connection)


def finishes(work):
    with work.finishing() as tx:
        tx.append(LearningPaused(reason=f"Attempt {work.job.attempts}"))


def test_jobs_delivered_twice_at_once_and_again_later_give_one_version(worker, post, pupil):
    with ThreadPoolExecutor(2) as pool:
        for stage, job_id in post:  # Each stage posts the next.
            twice = [pool.submit(execute, worker, STAGES[stage], job_id) for _ in range(2)]
            assert [delivery.result() for delivery in twice] == [None, None]
    assert [stage for stage, _ in post] == ["reflect", "compile", "verify"]
    learned = [type(e) for e in pupil.events(ReflectionMade, ProposalMade, AdoptionMade)]
    assert learned == [ReflectionMade, ProposalMade, AdoptionMade]

    log = pupil.records(Event)
    assert an_hour_later(worker) == []
    for stage, job_id in post:
        execute(worker, STAGES[stage], job_id)
    assert pupil.records(Event) == log


def test_a_job_is_not_enqueued_unless_its_cause_commits(worker, post, pupil):
    def request_and_give_up():
        with pupil.writing() as tx:
            jobs.request(tx, post, "other", "reflect", 1, LearningPaused())
            raise InterruptedError

    with pytest.raises(InterruptedError):
        request_and_give_up()
    assert (len(post), states(worker)) == (1, {"ready": 1})


def test_a_lost_message_is_published_again(worker, post):
    assert an_hour_later(worker) == post


def test_a_worker_that_has_lost_its_lease_writes_nothing(worker, post, pupil):
    def stalls(work):
        an_hour_later(worker)
        assert lease(worker, work.job.id).attempts == 2
        finishes(work)

    execute(worker, stalls, post[0][1])
    assert pupil.events(LearningPaused, JobFailed) == []
    assert states(worker) == {"leased": 1}
    with worker.store.engine.begin() as connection:
        assert jobs.sweep(connection, worker.lease) == [], "the new holder's lease was cut short"


def test_a_slow_job_keeps_renewing_its_lease(worker, post, pupil):
    def due():
        with worker.store.engine.connect() as connection:
            return connection.execute(table.select()).one().due

    def outlasts(work):
        first = due()
        assert wait_until(lambda: due() > first + work.worker.lease, 30)
        finishes(work)

    execute(replace(worker, lease=timedelta(seconds=0.1)), outlasts, post[0][1])
    assert [event.reason for event in pupil.events(LearningPaused)] == ["Attempt 1"]


def test_a_job_that_keeps_failing_ends_in_an_event_and_logs_no_secret(worker, post, pupil, caplog):
    def fails(work):
        raise RuntimeError("no route to postgresql://ann:hunter2@db")

    while an_hour_later(worker):
        execute(worker, fails, post[0][1])
    (failure,) = pupil.events(JobFailed)
    assert (failure.stage, failure.attempts) == ("reflect", MAX_ATTEMPTS)
    assert failure.error.startswith("RuntimeError: no route to postgresql://ann:[redacted]@db (")
    assert caplog.text.count(failure.error) == MAX_ATTEMPTS
    assert "hunter2" not in caplog.text


def test_a_job_that_kills_every_worker_ends_in_an_event(worker, post, pupil):
    for _ in range(MAX_ATTEMPTS):
        lease(worker, post[0][1])
        an_hour_later(worker)
    execute(worker, finishes, post[0][1])
    assert [type(event) for event in pupil.events(JobFailed, LearningPaused)] == [JobFailed]
    assert not states(worker)


def test_counterexamples_join_a_job_that_waits(worker, post, pupil):
    for _ in range(3):
        pupil.asks(post)
    assert (len(post), states(worker)) == (1, {"ready": 1})


def test_counterexamples_during_a_job_share_one_that_starts_after_it(worker, post, pupil):
    during = []

    def is_interrupted(work):
        for _ in range(3):
            pupil.asks(post)
        during.append((len(post), states(worker)))
        finishes(work)

    execute(worker, is_interrupted, post[0][1])
    assert during == [(1, {"leased": 1, "held": 1})]
    assert (len(post), states(worker)) == (2, {"ready": 1})


def flood(pupil, post, count, stage="reflect"):
    with pupil.writing() as tx:
        for lane in range(count):
            jobs.follow(tx, post, f"proposal:{lane}", stage, 1, LearningPaused())


def test_an_agent_with_many_jobs_takes_turns_with_the_others(worker, post, pupil, session):
    flood(pupil, post, 20)
    other = Pupil(session, session.store.find_or_create(f"{pupil.agent.name}-2", session.actor))
    flood(other, post, 3)
    served = []

    def notes(work):
        served.append(work.agent)
        finishes(work)

    for _, job_id in post:
        execute(worker, notes, job_id)
    assert served == [pupil.agent, other.agent] * 3 + [pupil.agent] * 18


def test_a_lone_agent_gets_every_worker(worker, post, pupil):
    flood(pupil, post, 2)
    at_once = []

    def calls_the_next_worker(work):
        at_once.append(states(worker)["leased"])
        execute(worker, calls_the_next_worker, post[-1][1])
        finishes(work)

    execute(worker, calls_the_next_worker, post[0][1])
    assert at_once == [1, 2, 3]


def test_jobs_that_wait_for_a_handlers_worker_hold_up_no_others(worker, post, pupil):
    staged = handlers.stage("rerun", pupil.agent.id)
    flood(pupil, post, 5, staged)
    flood(pupil, post, 5)
    assert [stage for stage, _ in post] == ["reflect", staged]
    assert sorted(an_hour_later(worker)) == sorted(post)


def test_sweeps_do_not_pile_up_messages_while_workers_are_behind(installation, worker, pupil):
    broker, engine = installation.broker, worker.store.engine
    flood(pupil, broker, 20)
    for _ in range(10):
        with engine.begin() as connection:
            connection.execute(table.update().values(due=table.c.due - timedelta(hours=1)))
        sweep(broker, engine, timedelta(minutes=5))
    assert broker.backlog() == 2
    broker.app.control.purge()
