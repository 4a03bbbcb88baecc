"""The checker can fail. Each mishap passes with its safeguard, and breaches a property without."""

import os
import random
import signal
from contextlib import nullcontext, suppress
from dataclasses import dataclass, replace
from datetime import timedelta
from unittest import mock

import pytest

from minutebook.daemon.api import idempotency
from minutebook.daemon.client.agent import Agent
from minutebook.daemon.experiments.rulebooks import running
from minutebook.daemon.service.control import items, steering, undoing
from minutebook.daemon.service.decisions import calls, recording
from minutebook.daemon.service.integrity import losses, proofs, rebuilding
from minutebook.daemon.service.rulebooks.run_request import RunRequest
from minutebook.events.errors import ConflictError, DatabaseError, MinutebookError
from minutebook.events.storage import database
from minutebook.events.storage.locks import Lock
from minutebook.events.storage.statements import autocommitting
from minutebook.projections.store import Store
from minutebook.workers import jobs
from minutebook.workers.app import STAGES
from minutebook.workers.execution import execute
from minutebook.workers.rulebook import compile as compiling
from minutebook.workers.work import Worker
from tests.chaos import checker, safeguards
from tests.chaos.faults import BLANK_SUBJECTS
from tests.chaos.infrastructure.cluster import Cluster
from tests.chaos.infrastructure.supervised import send
from tests.chaos.rewinding import lose_events
from tests.chaos.traffic import desk
from tests.support.corridor import RIGHT, corridor, source_with
from tests.support.lessons import Pupil


@dataclass
class Scene:
    """One agent, whose jobs are delivered by hand."""

    cluster: Cluster
    name: str

    def __post_init__(self):
        self.session, self.post = self.cluster.session, []
        self.pupil = Pupil(self.session, self.session.store.find_or_create(self.name, "user:test"))
        sandbox = self.session.facilities.sandbox
        self.worker = Worker(self.session.store, self, sandbox, timedelta(minutes=5))

    def publish(self, stage, job_id):
        self.post.append((stage, job_id))

    def asks(self):
        self.pupil.walks(0, [RIGHT])
        self.pupil.asks(self)

    def works(self, *, until=None):
        while self.post and self.post[0][0] != until:
            stage, job_id = self.post.pop(0)
            execute(self.worker, STAGES[stage], job_id)

    def sweeps_an_hour_later(self):
        age = "UPDATE minutebook.jobs SET due = due - interval '1h' WHERE agent = %s RETURNING id"
        ours = {job_id for (job_id,) in self.cluster.postgres.query(age, self.pupil.agent.id)}
        with autocommitting(self.session.store.engine) as connection:
            self.post += [
                job for job in jobs.sweep(connection, self.worker.lease) if job[1] in ours
            ]

    def session_with(self, options=""):
        engine = database.connect(self.cluster.database_url(options=options), pooled=False)
        return replace(self.session, store=Store(engine))


def postgres_dies_after_a_commit(scene):
    postgres = scene.cluster.services["postgres"]
    writers = scene.cluster.postgres.query(
        "SELECT pid FROM pg_stat_activity WHERE backend_type = 'walwriter'"
    )
    send(signal.SIGSTOP, [child for child in postgres.children() if (child.pid,) in writers])
    steering.open_epoch(scene.session_with(), scene.name, "Order 1.")
    scene.cluster.journal.note("ordered", agent=scene.name, reason="Order 1.")
    with postgres.killed():
        scene.session.store.engine.dispose()
    scene.cluster.postgres.await_ready()


def a_request_is_sent_twice(scene):
    def write(store):
        steering.open_epoch(replace(scene.session, store=store), scene.name, "Order 1.")
        return b"{}"

    claim = idempotency.Claim.of("secret", scene.name, scene.name, b"")
    for _ in range(2):
        idempotency.once(scene.session.store.engine, claim, write)


def a_worker_wakes_after_its_job_is_done(scene):
    def stalls(work):
        scene.sweeps_an_hour_later()
        scene.works(until="compile")
        STAGES["reflect"](work)

    scene.asks()
    execute(scene.worker, stalls, scene.post.pop()[1])
    scene.works()


def a_run_loses_its_lock_to_another(scene):
    def play(on_step):
        request = RunRequest(corridor(on_step=on_step), max_actions=1, frozen=True)
        running.run(scene.session, scene.name, request)

    def cut_and_replace():
        cut = "SELECT pg_terminate_backend(pid, 5000) FROM pg_locks WHERE classid = %s"
        assert scene.cluster.postgres.query(cut, Lock.DRIVING.value) == [(True,)]
        play(lambda: None)

    with suppress(DatabaseError):
        play(cut_and_replace)


def a_lesson_fails_its_gate(scene):
    scene.asks()
    scene.works(until="compile")
    with mock.patch.object(compiling, "compile_with", return_value=source_with("return 9")):
        scene.works()


def a_rollback_overtakes_a_lesson(scene):
    items.remember(scene.session, scene.name, "hours", "Open at 9.")
    scene.asks()
    scene.works(until="verify")
    undoing.rollback(scene.session, scene.name, 0, undoing.UndoOptions("Order 1."))
    scene.works()


def the_broker_loses_a_message(scene):
    scene.asks()
    scene.post.clear()
    scene.sweeps_an_hour_later()
    scene.works()


def a_write_fails_between_its_event_and_the_fold(scene):
    impatient = scene.session_with("options=-clock_timeout%3D100")
    with database.connect(scene.cluster.database_url(), pooled=False).begin() as blocker:
        blocker.exec_driver_sql("LOCK minutebook.marks IN SHARE MODE")
        with pytest.raises(DatabaseError, match="lock timeout"):
            steering.pause(impatient, scene.name)


def draws_twice(d):
    return [d.effect("draw", random.random), d.random()]


def a_call_cannot_be_recorded(scene):
    original, outages = calls.record_call, [MinutebookError("The call is refused.")] * 2

    def record_call(*arguments):
        if outages:
            raise outages.pop()
        return original(*arguments)

    decide = Agent.of(scene.session, scene.name).decides(draws_twice)
    with mock.patch.object(calls, "record_call", record_call):
        while True:
            with suppress(MinutebookError):
                return decide(key="T-1")


def pays(d, ticket, agent):
    return {"ticket": ticket, "receipt": d.effect("pay", desk.pay, ticket, agent)}


def postgres_is_away_after_a_payment(scene):
    journal, attempt, outages = (
        scene.cluster.journal,
        Store.write_optimistically,
        [DatabaseError("It is away.")],
    )

    def away_once(*arguments):
        if journal.entries("paid", agent=scene.name) and outages:
            raise outages.pop()
        return attempt(*arguments)

    decide = Agent.of(scene.session, scene.name).decides(pays)
    with (
        mock.patch.dict(os.environ, CHAOS_JOURNAL=str(journal.path)),
        mock.patch.object(Store, "write_optimistically", away_once),
        suppress(DatabaseError),
    ):
        journal.decided(scene.name, "T-1", decide("T-1", scene.name, key="T-1"))


def a_failover_gives_a_decisions_id_to_another(scene):
    journal, close = scene.cluster.journal, recording.close_decision
    decide = Agent.of(scene.session, scene.name).decides(desk.greet)

    def overtaken(*arguments):
        patch.stop()
        with scene.cluster.postgres.connect() as owner:
            lose_events(scene.session, owner, scene.name, 1)
        journal.decided(scene.name, "T-2", decide("T-2", key="T-2"))
        return close(*arguments)

    (patch := mock.patch.object(recording, "close_decision", overtaken)).start()
    with suppress(ConflictError):
        journal.decided(scene.name, "T-1", decide("T-1", key="T-1"))


def looks_up(d, ticket):
    return {"ticket": ticket, "recalled": [hit.text for hit in d.recall("account")]}


def a_subject_is_blanked_in_the_index(scene):
    bot, journal = Agent.of(scene.session, scene.name), scene.cluster.journal
    bot.remember("account", "Pay account 7.", subject="ann")
    journal.note("noted", agent=scene.name, subject="ann", text="Pay account 7.")
    assert bot.recall("account", subject="ann")
    assert scene.cluster.postgres.query(BLANK_SUBJECTS, scene.name)
    decision = bot.decides(looks_up)("T-1", key="T-1", subject="bob")
    journal.decided(scene.name, "T-1", decision, "bob")
    rebuilding.rebuild(scene.session, scene.name)


MISHAPS = {
    "durable_commits": (postgres_dies_after_a_commit, "nothing_lost"),
    "idempotency_keys": (a_request_is_sent_twice, "nothing_doubled"),
    "lease_check": (a_worker_wakes_after_its_job_is_done, "nothing_doubled"),
    "driver_fence": (a_run_loses_its_lock_to_another, "nothing_doubled"),
    "verdict_check": (a_lesson_fails_its_gate, "adoptions_have_verdicts"),
    "rollback_check": (a_rollback_overtakes_a_lesson, "no_adoption_across_a_rollback"),
    "sweeper": (the_broker_loses_a_message, "jobs_ended"),
    "atomic_fold": (a_write_fails_between_its_event_and_the_fold, "projections_equal_a_rebuild"),
    "halt_on_a_gap": (a_call_cannot_be_recorded, "decisions_replay"),
    "outcome_patience": (postgres_is_away_after_a_payment, "no_outcome_lost"),
    "decision_nonce": (a_failover_gives_a_decisions_id_to_another, "nothing_misdelivered"),
    "hit_check": (a_subject_is_blanked_in_the_index, "nothing_misdelivered"),
}


@pytest.mark.parametrize("safeguard", safeguards.REMOVALS)
@pytest.mark.slow
def test_the_checker_fails_without(cluster, safeguard):
    mishap, breached = MISHAPS[safeguard]

    def breaches(name, removal):
        scene = Scene(cluster, name)
        with removal:
            mishap(scene)
        return checker.check([checker.History(cluster, name)])

    assert breaches(f"with-{safeguard}", nullcontext()) == {}
    assert breached in breaches(f"without-{safeguard}", safeguards.REMOVALS[safeguard]())


def test_a_failover_excuses_only_what_the_replica_lacked(cluster, name):
    def order(reason):
        steering.open_epoch(cluster.session, name, reason)
        cluster.journal.note("ordered", agent=name, reason=reason)

    def lost():
        return checker.check([checker.History(cluster, name)]).get("nothing_lost", [])

    cluster.session.store.find_or_create(name, "user:test")
    order("Replicated.")
    with cluster.failing_over([name]):
        order("Lacked.")
        checkpoint = proofs.sign(cluster.session, name)
    cluster.postgres.await_ready()
    assert len(lost()) == 1, "the kept checkpoint shows the loss, until it is accepted"
    assert losses.accept(cluster.session, name, "Failover.").events == {name: 1}
    assert [loss.point for loss in cluster.losses[name]] == [checkpoint.events - 1]
    assert lost() == []

    with cluster.postgres.connect() as owner:
        lose_events(cluster.session, owner, name, 2)
    losses.accept(cluster.session, name, "Tampering.")
    assert lost() == [f"{name}: ('ordered', 'Replicated.') is not on record"]
