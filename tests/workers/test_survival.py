"""Each service is killed in the middle of a lesson, and the lesson still gives one version."""

from contextlib import suppress

import psutil
import pytest
import redis

from minutebook.daemon.bootstrap import Installation
from minutebook.events.types.learning import AdoptionMade
from minutebook.ops.embedded.processes import wait_until
from tests.ops.processes import kill
from tests.support.cli import Cli
from tests.support.corridor import CORRIDOR, SOURCE, corridor
from tests.support.lessons import RULES, compiled, judged, reflection

REPLIES = {"reflect": reflection(rules=RULES), "compile": compiled(), "judge": judged()}


@pytest.fixture(scope="module")
def installation(tmp_path_factory):
    """Embedded services of this module's own, since it kills them."""
    with pytest.MonkeyPatch.context() as patch:
        for variable in ("DATABASE_URL", "BROKER_URL", "MODEL", "CONFIG"):
            patch.delenv(f"MINUTEBOOK_{variable}", raising=False)
        patch.setenv("MINUTEBOOK_HOME", str(tmp_path_factory.mktemp("doomed")))
        patch.setenv("MINUTEBOOK_WORKERS", "1")
        patch.setenv("MINUTEBOOK_LEASE_SECONDS", "2")
        made = Installation.load()
        yield made
        made.close()
        made.down()


def main_process(installation, service):
    return psutil.Process(installation.services()[service].pid)


def kill_the_busy_worker(installation):
    for child in main_process(installation, "workers").children():
        kill(child)


def kill_all_workers(installation):
    main = main_process(installation, "workers")
    for process in (main, *main.children()):
        kill(process)


def kill_the_broker(installation):
    kill(main_process(installation, "valkey"))


@pytest.mark.parametrize("mishap", [kill_the_busy_worker, kill_all_workers, kill_the_broker])
@pytest.mark.slow
def test_a_lesson_outlives_a_kill(installation, pupil, tmp_path, mishap):
    pupil.walks()
    pupil.asks(installation.ensure_workers(pupil.agent), f"relay:{tmp_path}")
    assert wait_until(lambda: any(tmp_path.glob("reflect-*")), 60)
    mishap(installation)
    for purpose, reply in REPLIES.items():
        for number in (1, 2):
            (tmp_path / f"{purpose}-{number:03}.reply.md").write_text(reply)
    pupil.waits()
    assert (pupil.version, pupil.edition.source) == (1, SOURCE)


@pytest.mark.slow
def test_a_lesson_outlives_a_wiped_broker(installation, pupil):
    pupil.walks()
    broker = installation.ensure_workers(pupil.agent)
    kill_all_workers(installation)
    pupil.asks(broker)
    with redis.Redis.from_url(installation.broker_url().replace("redis+socket", "unix")) as client:
        assert client.llen(broker.app.conf.task_default_queue)
        client.flushall()
    pupil.waits()
    assert len(pupil.events(AdoptionMade)) == 1


def test_a_run_that_loses_postgres_says_so_and_the_next_carries_on(installation, name):
    cli, steps = Cli(), []

    def on_step():
        steps.append(1)
        if len(steps) == 3:
            main = main_process(installation, "postgres")
            main.suspend()  # Or it would restart the children as they die.
            for process in main.children():
                with suppress(psutil.NoSuchProcess):
                    process.kill()
            kill(main)

    line = cli.error("run", name, "--env", corridor(on_step=on_step))
    assert "The database is out of reach" in line
    assert len(cli("decisions", name)["decisions"]) == 3

    learned = cli("show", name)["version"]
    assert cli("run", name, "--env", CORRIDOR, "--max-actions", 8)["version"] > learned
    assert cli("verify", name)["ok"]
    assert cli("replay", name, "--all")["identical"] == 3 + 8
