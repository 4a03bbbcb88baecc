"""Bad input gets status 2 and one line, with the cause and a next step, and loses nothing."""

import socket
import subprocess
from contextlib import suppress

import pytest
from psycopg.conninfo import make_conninfo

from minutebook.daemon.bootstrap import Installation
from minutebook.events.errors import MinutebookError
from tests.support.cli import Cli
from tests.support.corridor import CORRIDOR, corridor


@pytest.fixture
def closed_port():
    """A loopback port that is ours, and on which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


def exists(cli, name):
    return cli.run("show", name).status == 0


@pytest.mark.parametrize(
    "command",
    [
        *("show", "log", "versions", "decisions", "why d1", "replay --all", "verify", "rebuild"),
        *("pause", "resume", "rollback --to 0 --reason r", "epoch --reason r"),
    ],
)
def test_an_unknown_agent(cli, name, command):
    verb, *rest = command.split()
    assert f"no agent named {name!r}. `minutebook agents`" in cli.error(verb, name, *rest)
    assert not exists(cli, name)


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("show --at 1", "no version 1. Choose one from 0 to 0"),
        ("show --at -1", "no version -1"),
        ("show --at yesterday", "neither a version nor a time"),
        (f"show --at {10**30}", "neither a version nor a time"),
        ("rollback --to 7 --reason r", "no version 7"),
        ("rollback --to 0 --reason=", "A reason is required"),
        ("rollback --to 0", "--reason"),
        ("why d1", "no decision 'd1'"),
        (f"replay d{10**30}", "no decision"),
        ("replay", "either a decision's id or --all"),
        ("log --type nonsense", "no event type 'nonsense'"),
        ("policy never", "'POLICY': 'never' is not one of"),
        ("decisions --last -1", "0. See `minutebook decisions --help`."),
        ("remember a b --kind domain", "Use `minutebook bank --domain`"),
        ("quarantine 5-9 --reason r", "no positions 5 to 9"),
    ],
)
def test_something_that_an_agent_does_not_have(cli, agent, name, command, cause):
    verb, *rest = command.split()
    assert cause in cli.error(verb, name, *rest)
    assert len(cli.log(name)) == 1


@pytest.mark.parametrize("command", ["decisions --last", "counterexamples --limit", "log --after"])
def test_a_count_may_be_of_any_size(cli, agent, name, command):
    verb, option = command.split()
    assert cli.run(verb, name, option, 10**30).status == 0


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--env DoorKey", "Unknown environment"),
        ("--env gym:Nowhere-v0", "Cannot open Nowhere-v0"),
        ("--env gym:no_such_module:World-v0", "No module named"),
        ("--env gym:Pendulum-v1", "Discrete actions"),
        (f"--env {CORRIDOR} --model no-such-model", "Unknown model"),
        (f"--env {CORRIDOR} --model relay:", "names no folder"),
        (f"--env {CORRIDOR} --subject=", "The subject is empty"),
        (f"--env {CORRIDOR} --episodes -1", "--episodes"),
        (f"--env {CORRIDOR} --max-cost nan", "--max-cost"),
    ],
)
def test_a_run_that_cannot_start_creates_no_agent(cli, name, options, cause):
    assert cause in cli.error("run", name, *options.split())
    assert not exists(cli, name)


@pytest.mark.parametrize("bad", ["", " ", "a\0b", "a\nb", "\ud83d", "x" * 200], ids=ascii)
def test_a_name_that_no_agent_may_have(cli, bad):
    assert "cannot name an agent" in cli.error("run", bad, "--env", CORRIDOR, "--frozen")
    assert "no agent named" in cli.error("show", bad)


def test_an_environment_that_raises_loses_nothing(cli, name):
    world = corridor(on_step=lambda: 1 / 0)
    assert "division by zero" in cli.error("run", name, "--env", world, "--frozen")
    assert cli("replay", name, "--all")["identical"] == 1


@pytest.mark.parametrize(
    ("variable", "url"),
    [
        ("MINUTEBOOK_DATABASE_URL", "postgresql://ann:hunter2@127.0.0.1:{}/memory"),
        ("MINUTEBOOK_BROKER_URL", "redis://:hunter2@127.0.0.1:{}/0"),
    ],
    ids=["database", "broker"],
)
def test_a_service_out_of_reach(cli, name, closed_port, monkeypatch, variable, url):
    with monkeypatch.context() as patch:
        patch.setenv(variable, url.format(closed_port))
        line = cli.error("run", name, "--env", CORRIDOR)
    assert "is out of reach" in line
    assert variable in line
    assert "hunter2" not in line
    assert not exists(cli, name)


def test_a_database_url_that_is_none(cli, monkeypatch):
    monkeypatch.setenv("MINUTEBOOK_DATABASE_URL", "hunter2")
    assert "Write it as postgresql://" in cli.error("agents")


def test_a_read_only_database_can_be_read_and_says_why_not_written(
    cli, agent, name, installation, monkeypatch
):
    url = make_conninfo(installation.database_url(), options="-c default_transaction_read_only=on")
    monkeypatch.setenv("MINUTEBOOK_DATABASE_URL", url)
    assert cli("show", name)["version"] == 0
    assert "read-only" in cli.error("pause", name)


@pytest.fixture
def small_disk(tmp_path, monkeypatch):
    """Commands get an embedded database of their own, on a file system of 128 MB."""
    mount = ["mount", "-t", "tmpfs", "-o", "size=128m", "tmpfs", tmp_path]
    if subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("a tmpfs cannot be mounted here")
    monkeypatch.delenv("MINUTEBOOK_DATABASE_URL", raising=False)
    monkeypatch.setenv("MINUTEBOOK_HOME", str(tmp_path / "home"))
    yield tmp_path
    with suppress(MinutebookError):
        Installation.load().down()
    subprocess.run(["umount", "--lazy", tmp_path], check=True)


def test_a_full_disk(small_disk):
    cli, filler = Cli(), small_disk / "filler"
    cli("remember", "shop", "stock", "Tea.")
    with filler.open("wb", buffering=0) as file, suppress(OSError):
        while True:
            file.write(bytes(1 << 20))
    line = cli.error("run", "shop", "--env", CORRIDOR, "--frozen", "--max-actions", 10_000)
    assert "disk is full" in line
    filler.unlink()
    assert cli("verify", "shop")["ok"]
    assert cli("remember", "shop", "hours", "From 9.")["version"] == 2
