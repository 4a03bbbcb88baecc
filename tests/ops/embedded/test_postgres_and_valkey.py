"""The embedded Postgres and Valkey, started for real."""

import os
import shutil
import stat
import subprocess

import kombu
import psutil
import psycopg
import pytest

from minutebook.ops.embedded import EmbeddedServices
from minutebook.ops.embedded.home import Home
from minutebook.ops.embedded.processes import wait_until
from minutebook.ops.embedded.programs import program
from minutebook.ops.errors import SetupError
from tests.ops.processes import command, family, kill, output_of, query, survivors
from tests.support.services import scratch_database


@pytest.fixture(scope="module")
def shared_home(tmp_path_factory):
    """A home with an awkward path, whose data folder is built once."""
    path = tmp_path_factory.mktemp("homes") / ("long" * 30) / """a b,'c' "d" $é%20雪"""
    query(EmbeddedServices(path).database(), "CREATE TABLE kept AS SELECT 42")
    yield path
    EmbeddedServices(path).stop()


@pytest.fixture
def shared(shared_home):
    embedded = EmbeddedServices(shared_home)
    embedded.database()
    return embedded


def enqueue(url, name="test"):
    """Add a message to a queue, and return its length."""
    with kombu.Connection(url) as connection, connection.SimpleQueue(name) as queue:
        queue.put("message")
        return queue.qsize()


def test_the_database_is_durable_unicode_and_has_vectors(shared):
    for setting in ("fsync", "synchronous_commit"):
        assert query(shared.database(), f"SHOW {setting}") == "on"
    with scratch_database(shared.database()) as url:
        query(url, "CREATE EXTENSION vector")
        assert query(url, "SELECT '[0,0]'::vector <-> '[3,4]'") == 5
        assert query(url, "SELECT lower('É')") == "é"
    with pytest.raises(psycopg.OperationalError, match="does not exist"):
        query(url, "SELECT 1")


def test_psql_takes_the_url_whatever_its_variables_say(shared):
    psql = [program("psql"), "-XAtc", "TABLE kept", shared.database()]
    assert output_of(psql, env={"PGPORT": "1", "PGUSER": "x", "PGDATABASE": "x"}) == "42"


@pytest.mark.parametrize(("name", "value"), [("PGHOSTADDR", "nowhere"), ("PGSSLMODE", "maybe")])
def test_variables_that_defeat_the_url_are_refused(embedded, monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    with pytest.raises(SetupError, match=r"PG.*nset"):
        embedded.database()


def test_only_the_owner_can_reach_the_servers(shared, shared_home):
    shared.broker()
    (shared_home / "run").chmod(0o755)
    assert query(shared.database(), "SHOW listen_addresses") == ""
    assert stat.S_IMODE((shared_home / "run").stat().st_mode) == 0o700
    assert family(shared, "valkey")[0].net_connections("inet") == []


def test_two_homes_are_apart(shared, embedded):
    assert query(embedded.database(), "SELECT to_regclass('kept')") is None
    assert enqueue(embedded.broker(), "apart") == enqueue(shared.broker(), "apart") == 1
    embedded.stop()
    assert shared.status()["postgres"].running
    assert shared.status()["valkey"].running


def test_status_and_stop_leave_an_unused_home_alone(embedded, home):
    assert [status.running for status in embedded.status().values()] == [False] * 3
    embedded.stop()
    assert not home.exists()


def test_stop_is_clean_and_leaves_nothing_even_with_a_client_connected(shared):
    shared.broker()
    with psycopg.connect(shared.database()):
        processes = family(shared, "postgres") + family(shared, "valkey")
        shared.stop()
    assert survivors(processes) == []
    assert "database system is shut down" in shared.status()["postgres"].log.read_text()


def test_racing_commands_start_one_of_each_and_are_not_held_by_them(home, embedded):
    code = """
        embedded.database(), embedded.broker(), embedded.workers(["sleep", "300"], os.environ, "a")
        print([status.pid for status in embedded.status().values()])
    """
    racers = [
        subprocess.Popen(
            command(home, code), stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        )
        for _ in range(4)
    ]
    # This returns only when every holder of the pipe has closed it.
    seen = {racer.communicate(timeout=200)[0].strip() for racer in racers}
    pids = [status.pid for status in embedded.status().values()]
    assert None not in pids
    assert seen == {str(pids)}
    assert [os.getsid(pid) for pid in pids] == pids
    assert psutil.Process(pids[1]).cwd() == psutil.Process(pids[2]).cwd() == str(home / "run")


def test_a_killed_postmaster_is_replaced_despite_a_busy_backend(shared):
    query(shared.database(), "CREATE TABLE before_the_kill AS SELECT 7")
    with psycopg.connect(shared.database(), autocommit=True) as connection:
        backend = psutil.Process(connection.info.backend_pid)
        connection.pgconn.send_query(b"DO $$ BEGIN FOR i IN 1..2e9 LOOP END LOOP; END $$")
        assert wait_until(lambda: "DO" in " ".join(backend.cmdline()), 30)
        kill(family(shared, "postgres")[0])
        assert not shared.status()["postgres"].running
        assert query(shared.database(), "TABLE before_the_kill") == 7
        assert survivors([backend]) == []
        connection.close()


def test_a_killed_backend_is_waited_out(shared):
    main, *others = family(shared, "postgres")
    kill(next(other for other in others if "checkpointer" in " ".join(other.cmdline())))
    assert wait_until(lambda: not survivors(others), 30)
    assert query(shared.database(), "TABLE kept") == 42
    assert shared.status()["postgres"].pid == main.pid


def test_a_killed_broker_is_replaced(embedded):
    enqueue(embedded.broker())
    kill(family(embedded, "valkey")[0])
    assert enqueue(embedded.broker()) == 1


def test_a_reused_pid_is_neither_believed_nor_signalled(shared, shared_home):
    shared.stop()
    with subprocess.Popen(["sleep", "300"], cwd=shared_home / "postgres/data") as bystander:
        try:
            for name in ("postgres/data/postmaster.pid", "run/.s.PGSQL.5432.lock"):
                (shared_home / name).write_text(f"{bystander.pid}\n")
            for name in shared.status():
                (shared_home / f"run/{name}.pid").write_text(str(bystander.pid))
            assert not any(status.running for status in shared.status().values())
            assert query(shared.database(), "TABLE kept") == 42
            shared.stop()
            assert bystander.poll() is None
        finally:
            bystander.kill()


def test_a_wiped_temporary_folder_costs_no_restart(shared, shared_home):
    shared.broker()
    before = shared.status()
    Home(shared_home).sockets.unlink()
    assert query(shared.database(), "TABLE kept") == 42
    assert enqueue(shared.broker()) == 1
    assert shared.status() == before


def test_a_second_server_never_starts_on_data_in_use(shared, shared_home):
    moved = shared_home.rename(shared_home.with_name("moved"))
    try:
        (moved / "run/.s.PGSQL.5432").unlink()
        with pytest.raises(SetupError, match="in use by a Postgres"):
            EmbeddedServices(moved).database()
        assert (moved / "postgres/data/postmaster.pid").exists()
    finally:
        Home(moved).remove_link()
        moved.rename(shared_home)
        shared.stop()


def test_an_interrupted_initdb_is_done_again(home, embedded):
    with subprocess.Popen(command(home, "embedded.database()")) as first:
        assert wait_until((home / "postgres/draft/global/pg_control").exists, 200)
        doomed = psutil.Process(first.pid).children()
        first.kill()
        for process in doomed:
            kill(process)
    assert not (home / "postgres/data").exists()
    assert query(embedded.database(), "SELECT current_database()") == "minutebook"


def test_a_failed_start_gives_the_cause_from_the_log(shared, shared_home):
    shared.stop()
    overrides = shared_home / "postgres/data/postgresql.auto.conf"
    overrides.write_text("shared_preload_libraries = 'no_such_library'")
    try:
        with pytest.raises(SetupError, match=r"^Cannot start postgres: .*no_such_library.*See "):
            shared.database()
    finally:
        overrides.write_text("")


def test_a_damaged_data_folder_is_reported_and_kept(home, embedded):
    (home / "postgres/data/base").mkdir(parents=True)
    with pytest.raises(SetupError, match="Restore it from a backup"):
        embedded.database()
    assert (home / "postgres/data/base").exists()


def test_services_of_a_deleted_home_can_still_be_stopped(home, embedded):
    embedded.broker()
    processes = family(embedded, "valkey")
    shutil.rmtree(home)
    embedded.stop()
    assert survivors(processes) == []


def test_a_home_that_is_not_a_folder_is_explained(home, embedded):
    home.touch()
    with pytest.raises(SetupError, match=r"^Cannot use .*MINUTEBOOK_HOME"):
        embedded.database()
