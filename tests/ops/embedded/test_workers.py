"""The embedded workers' process group, with shell commands standing in for Celery."""

import os
import signal

import pytest

from minutebook.ops.embedded.home import Home
from minutebook.ops.embedded.processes import wait_until
from minutebook.ops.embedded.workers import Workers
from minutebook.ops.errors import SetupError
from tests.ops.processes import command, family, kill, output_of, survivors


def start(embedded, script, identity="a", **variables):
    """Run `script` as the workers, and return their processes once it prints "ready"."""
    embedded.workers(["sh", "-c", script], {"PATH": os.environ["PATH"], **variables}, identity)
    assert wait_until(lambda: "ready" in log(embedded), 30)
    return family(embedded, "workers")


def log(embedded):
    return embedded.status()["workers"].log.read_text()


def test_the_same_identity_keeps_the_group_and_another_replaces_it(embedded):
    script = 'sleep 300 & echo "ready $WORD"; wait'
    first = start(embedded, script, WORD="one")
    assert start(embedded, script, WORD="two") == first
    start(embedded, script, identity="b", WORD="three")
    assert survivors(first) == []
    assert log(embedded) == "ready three\n"
    assert embedded.status()["workers"].log.with_suffix(".log.1").read_text() == "ready one\n"


def test_orphans_of_a_killed_group_are_cleared(embedded):
    script = "sleep 300 & sleep 300 & echo ready; wait"
    main, *orphans = start(embedded, script)
    kill(main)
    assert not embedded.status()["workers"].running
    assert len(survivors(orphans)) == 2
    assert len(start(embedded, script)) == 3
    assert survivors(orphans) == []


def test_stop_asks_first_and_reaches_children_without_the_mark(embedded, home):
    processes = start(embedded, "trap 'echo bye; exit' TERM; env -i sleep 300 & echo ready; wait")
    embedded.broker()
    Workers(Home(home)).stop()
    assert "bye" in log(embedded)
    assert survivors(processes) == []
    assert embedded.status()["valkey"].running


def test_stop_insists(embedded, monkeypatch):
    monkeypatch.setattr(Workers, "grace_seconds", 0.1)
    processes = start(embedded, "trap '' TERM; sleep 300 & echo ready; wait")
    embedded.stop()
    assert survivors(processes) == []


def test_a_server_that_a_worker_restarted_outlives_the_workers(embedded, home):
    worker = command(home, "embedded.broker(); print('ready', flush=True); os.system('sleep 300')")
    embedded.workers(worker, os.environ, "a")
    assert wait_until(lambda: "ready" in log(embedded), 200)
    Workers(Home(home)).stop()
    assert embedded.status()["valkey"].running


def test_the_group_outlives_a_hangup_of_its_starters_group(embedded, home):
    code = """
        import signal
        embedded.workers(["sleep", "300"], os.environ, "a")
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
        os.killpg(0, signal.SIGHUP)
    """
    output_of(command(home, code), start_new_session=True)
    assert embedded.status()["workers"].running


def test_signals_that_the_starter_ignores_still_reach_the_group(embedded):
    previous = signal.signal(signal.SIGTERM, signal.SIG_IGN)
    try:
        start(embedded, "trap 'echo bye; exit' TERM; sleep 300 & echo ready; wait")
    finally:
        signal.signal(signal.SIGTERM, previous)
    embedded.stop()
    assert "bye" in log(embedded)


def test_a_missing_command_is_explained(embedded):
    with pytest.raises(SetupError, match=r"^Cannot start workers: .*no-such-program"):
        embedded.workers(["no-such-program"], os.environ, "a")
