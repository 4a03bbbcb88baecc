"""Erasure on a schedule, by the real workers."""

import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest
import sqlalchemy as sa

from minutebook.daemon.bootstrap import maintenance
from minutebook.daemon.health import vitals
from minutebook.daemon.service.control import retention, retention_job
from minutebook.daemon.tables import retention_runs
from minutebook.events.types.control import RetentionSet
from minutebook.events.types.handling import DecisionOpened
from minutebook.ops.embedded.processes import wait_until
from minutebook.workers import jobs
from tests.support.cli import Cli


@pytest.fixture
def run(session, agent, installation):
    """Call this to bring the next run forward, once all that is written is over a second old."""

    def bring_forward():
        earlier = retention.retention(session, agent.name).last_run
        time.sleep(1.1)
        make_due(session, agent)
        if earlier:  # The first is left to the workers. Then others race with them.
            with ThreadPoolExecutor() as pool:
                list(
                    pool.map(
                        retention_job.start_due, [session.store] * 3, [installation.broker] * 3
                    )
                )
        assert wait_until(lambda: retention.retention(session, agent.name).last_run != earlier, 60)
        return retention.retention(session, agent.name).last_run

    yield bring_forward
    retention.set_retention(session, agent.name, "off")


def make_due(session, agent, ago=timedelta()):
    with session.store.engine.begin() as connection:
        own = retention_runs.update().where(retention_runs.c.agent == agent.id)
        connection.execute(own.values(due=sa.func.now() - ago))


def decide(session, name, subject):
    with session.writing(name) as tx:
        opened = DecisionOpened(version=0, code=None, key_hash=None, input="A secret wish.")
        return tx.append(opened, subject=subject).position


def is_erased(session, name, position):
    with session.reading(name) as memory:
        return memory.log.get(position, DecisionOpened).erased


def test_the_workers_erase_a_family_by_age_and_respect_holds(cli, session, agent, name, run):
    fork, ada, bob = f"{name}-fork", decide(session, name, "ada"), decide(session, name, "bob")
    cli("hold", name, "--subject", "bob", "--reason", "Case 7.")
    cli("hold", name, "--reason", "Case 8.")
    first_run = datetime.fromisoformat(cli("retention", name, "2w")["next_run"])
    assert first_run > datetime.now(UTC) + timedelta(minutes=50)
    assert run().outcome == "held"
    assert "erased nothing, because of a legal hold" in cli.text("retention", name)
    cli("fork", name, fork)
    cy = decide(session, fork, "cy")
    assert [cli("retention", fork)[key] for key in ("age", "set_on")] == ["14d", name]
    assert f"Set retention on {name!r}" in cli.error("retention", fork, "1d")

    cli("hold", name, "--release", "--reason", "Closed.")
    with session.writing(name) as tx:
        tx.append(RetentionSet(seconds=1))  # Shorter than the command allows.
    assert run().bodies > 0
    assert [is_erased(session, fork, one) for one in (ada, bob, cy)] == [True, False, True]
    assert "passes over 1 subject" in cli.text("retention", name)
    assert len(cli.log(name, "erasure.made")) == 1

    before = cli.log(name), cli.log(fork)
    assert (run().bodies, cli.log(name), cli.log(fork)) == (0, *before)
    assert cli("verify", fork)["ok"]
    cli("retention", name, "off")
    assert [cli("retention", fork)[key] for key in ("age", "next_run")] == [None, None]


def test_a_clock_that_jumps_ahead_pauses_it(cli, session, agent, name, installation):
    cli("retention", name, "90d")
    make_due(session, agent, ago=timedelta(days=-365))  # By a clock that was then set back.
    retention_job.start_due(session.store, installation.broker)
    assert retention.retention(session, name).next_run < datetime.now(UTC) + timedelta(days=2)

    make_due(session, agent, ago=timedelta(days=365))
    retention_job.start_due(session.store, installation.broker)
    assert f"Retention is paused for {name}." in cli.text("retention", name)
    assert not cli("retention", name, "90d")["paused"]
    assert not cli("retention", name, "off")["paused"]


@pytest.mark.slow
def test_nothing_is_erased_after_a_restore_or_a_loss_until_it_is_set_again(elsewhere, tmp_path):
    def finish_jobs():
        with session.store.engine.connect() as connection:
            assert wait_until(lambda: not jobs.states(connection, lane=retention_job.STAGE), 60)
        return retention.retention(session, "shop")

    cli, original = Cli(), elsewhere()
    session = original.session("user:test")
    with session.writing("shop", create=True) as tx:
        tx.append(RetentionSet(seconds=1))
        tx.connection.execute(retention_runs.insert().values(agent=tx.agent.id, due=sa.func.now()))
    ada = decide(session, "shop", "ada")
    retention_job.start_due(session.store, original.broker)  # No worker runs, so the job waits.
    cli("backup", "-o", tmp_path / "backup")

    restored = elsewhere()
    assert cli("restore", tmp_path / "backup")["retention_paused"] == ["shop"]
    session = restored.session("user:test")
    restored.up()
    assert (finish_jobs().last_run, is_erased(session, "shop", ada)) == (None, False)
    assert vitals.read(session.store.engine).paused_retention == ["shop"]

    assert not cli("retention", "shop", "1d")["paused"]
    cli("backup", "-o", tmp_path / "lagging")
    cli("hold", "shop", "--reason", "Case 7.")
    cli("verify", "shop")

    replica = elsewhere()  # It lacks the hold, and nothing has told it so.
    maintenance.restore(replica, tmp_path / "lagging")
    replica.settings.home.mkdir(exist_ok=True)
    for file in restored.settings.home.glob("checkpoints.db*"):
        shutil.copy(file, replica.settings.home)
    session = replica.session("user:test")
    make_due(session, session.store.find("shop"))
    replica.up()
    assert wait_until(lambda: retention.retention(session, "shop").last_run, 60)
    assert finish_jobs().last_run.outcome == "failed"
    cli("accept-loss", "--reason", "Failover.")
    assert cli("retention", "shop")["paused"]


def test_an_age_that_is_surely_a_slip_is_refused(cli, agent, name):
    slips = {"6m": "For months", "90": "not an age", "0d": "from 1d", "2h": "from 1d"}
    for age, said in (slips | {"9999w": "to 36500d"}).items():
        assert said in cli.error("retention", name, age)
    assert "no agent named" in cli.error("retention", f"{name}-typo", "90d")
    assert cli.log(name, "retention.set") == []


def test_an_imported_agent_erases_nothing_unasked(cli, session, agent, name, elsewhere, tmp_path):
    with session.writing(name) as tx:
        tx.append(RetentionSet(seconds=86_400))
    assert cli("retention", name)["age"] == "1d"
    cli("export", name, "-o", tmp_path / "bundle")
    elsewhere()
    cli("import", tmp_path / "bundle")
    assert cli("retention", name)["age"] is None
