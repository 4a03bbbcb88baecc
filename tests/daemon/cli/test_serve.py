"""`serve` and `mcp` as real processes, and the examples in the docs that need them."""

import json
import socket
from contextlib import contextmanager

import httpx
import psutil
import pytest

from minutebook.ops.embedded.processes import is_alive, wait_until
from tests.support.cli import Cli
from tests.support.corridor import CORRIDOR
from tests.support.doc_examples import ROOT, blocks, run


@contextmanager
def served(cli):
    with cli.spawn("serve", "--port", 0, "--json") as process:
        try:
            process.url = json.loads(process.stdout.readline())["api_url"]
            yield process
        finally:
            process.kill()


def driver_of(installation, run_id):
    pid_file = installation.settings.home / "run" / f"run-{run_id}.background.pid"
    return psutil.Process(int(pid_file.read_text()))


@pytest.mark.slow
def test_the_curl_examples_work_and_down_ends_the_server_gracefully(elsewhere, tmp_path):
    elsewhere()
    cli = Cli()
    with served(cli) as server:
        assert cli("status")["api_url"] == server.url
        assert server.url.startswith("http://127.0.0.1:")
        printed = run(blocks("docs/reference/http.md", "sh"), tmp_path)
        assert "+Refunds above 50 need a manager." in printed
        assert 'data: {"position":9,"type":"feedback.given"' in printed

        key = cli("keys", "create", "watcher", "--role", "auditor", "--all-agents")["key"]
        url = f"{server.url}/v1/agents/support/events/stream"
        with httpx.stream("GET", url, headers={"Authorization": f"Bearer {key}"}) as stream:
            assert cli("down")["api_url"] is None
            stream.read()
        assert server.wait() == 0
        assert "Traceback" not in server.stderr.read()


@pytest.mark.slow
def test_the_mcp_example_works(installation, tmp_path):
    summary, state = run(blocks("docs/reference/http.md", "python"), tmp_path).splitlines()
    assert "ops/run" in summary
    assert state == "waiting"


def test_a_port_in_use_is_one_line(cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "already in use" in cli.error("serve", "--port", taken.getsockname()[1])


@pytest.mark.slow
def test_serve_takes_up_a_run_whose_driver_was_killed(cli, installation, name, monkeypatch):
    def state():
        return cli("runs", name)["runs"][0]

    monkeypatch.chdir(ROOT)
    endless = ("run", name, "--env", CORRIDOR, "--frozen", "--max-actions", 10**6)
    run_id = cli(*endless, "--detach")["id"]
    try:
        assert wait_until(lambda: state()["actions"] > 0, 120)
        assert "driving" in cli.error(*endless)
        driver_of(installation, run_id).kill()
        assert wait_until(lambda: state()["state"] == "waiting", 30)
        done = state()["actions"]
        with served(cli):
            assert wait_until(lambda: state()["actions"] > done, 120)
        assert cli("status")["api_url"] is None  # It was killed, and the run goes on.
        second = driver_of(installation, run_id)
        assert is_alive(second)
    finally:
        assert cli("stop", name)["state"] == "stopped"
    assert not is_alive(second)
    assert "no detached run" in cli.error("stop", name)
