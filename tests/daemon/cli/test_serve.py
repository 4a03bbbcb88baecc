"""The daemon as a real process, detached runs, and the examples in the docs that need them."""

import json
import socket
import sys
from contextlib import contextmanager

import httpx
import psutil
import pytest

from minutebook.daemon.acting import detached_run
from minutebook.daemon.service.rulebooks import detached
from minutebook.daemon.service.rulebooks.running import RunRequest
from minutebook.ops.embedded.processes import is_alive, wait_until
from tests.support.cli import Cli
from tests.support.corridor import CORRIDOR, corridor
from tests.support.doc_examples import ROOT, blocks, run


@contextmanager
def served(cli):
    with cli.spawn("serve", "--port", 0, "--json") as process:
        try:
            process.url = json.loads(process.stdout.readline())["api_url"]
            yield process
        finally:
            process.kill()


def die():
    raise KeyboardInterrupt


def driver_of(installation, run_id):
    pid_file = installation.settings.home / "run" / f"run-{run_id}.background.pid"
    return psutil.Process(int(pid_file.read_text()))


def test_the_curl_examples_work_and_down_ends_the_server_gracefully(elsewhere, tmp_path):
    elsewhere()
    cli = Cli()
    with served(cli) as server:
        assert cli("status")["api_url"] == server.url
        assert server.url.startswith("http://127.0.0.1:")
        printed = run(blocks("docs/api.md", "sh"), tmp_path)
        assert "+Refunds above 50 need a manager." in printed
        assert 'data: {"position":9,"type":"feedback.given"' in printed

        key = cli("keys", "create", "watcher", "--role", "auditor", "--all-agents")["key"]
        url = f"{server.url}/v1/agents/support/events/stream"
        with httpx.stream("GET", url, headers={"Authorization": f"Bearer {key}"}) as stream:
            assert cli("down")["api_url"] is None
            stream.read()
        assert server.wait() == 0
        assert "Traceback" not in server.stderr.read()


def test_the_mcp_example_works(installation, tmp_path):
    summary, state = run(blocks("docs/mcp.md", "python"), tmp_path).splitlines()
    assert "ops/run" in summary
    assert state == "waiting"


def test_a_port_in_use_is_one_line(cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "already in use" in cli.error("serve", "--port", taken.getsockname()[1])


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


class TestWhatRemains:
    """The driver runs in this process, where a world can cut it off at a chosen step."""

    @pytest.fixture
    def start(self, session, name, monkeypatch):
        monkeypatch.setattr(type(session.facilities), "drive", lambda *_: None)
        monkeypatch.setattr("sys.path", list(sys.path))

        def start(at_step=None, event=None, **request):
            steps = iter(range(1, 10_000))
            world = corridor(on_step=lambda: next(steps) == at_step and event())
            return detached.detach(session, name, RunRequest(world, frozen=True, **request)).id

        return start

    def cut_off_and_resumed(self, start, session, name, **request):
        run_id = start(14, die, **request)
        with pytest.raises(KeyboardInterrupt):
            detached_run.drive(session, run_id)
        assert wait_until(lambda: detached.runs(session, name).runs[0].state == "waiting", 10)
        detached_run.drive(session, run_id)
        (view,) = detached.runs(session, name).runs
        assert view.state == "finished"
        return view

    def test_of_the_episodes_is_played_with_their_own_seeds(self, start, session, cli, name):
        assert self.cut_off_and_resumed(start, session, name, episodes=8, seed=3).episodes == 8
        seeds = [event["body"]["seed"] for event in cli.log(name, "episode.started")]
        assert (len(seeds), sorted(set(seeds))) == (9, list(range(3, 11)))
        assert cli("replay", name, "--all")["diverged"] == 0

    def test_of_the_actions_is_taken(self, start, session, cli, name):
        self.cut_off_and_resumed(start, session, name, max_actions=20)
        assert len(cli("decisions", name)["decisions"]) == 20

    def test_is_left_once_another_host_stops_it(self, start, session, name, monkeypatch):
        monkeypatch.setattr(detached_run, "_CHECK_SECONDS", 0)
        detached_run.drive(session, start(3, lambda: detached.stop(session, name), max_actions=50))
        (view,) = detached.runs(session, name).runs
        assert (view.state, view.actions) == ("stopped", 3)

    def test_is_left_to_the_driver_that_has_it(self, start, session, name):
        run_id = start(2, lambda: detached_run.drive(session, run_id), max_actions=5)
        detached_run.drive(session, run_id)
        assert detached.runs(session, name).runs[0].actions == 5

    def test_is_given_up_when_the_world_fails(self, start, session, cli):
        detached_run.drive(session, start(2, lambda: 1 / 0, max_actions=5))
        assert "division by zero" in cli.text("runs")

    def test_is_given_up_when_its_subject_is_erased(self, start, session, cli, name, owner):
        run_id = start(2, die, max_actions=5, subject="ada-lovelace")
        with pytest.raises(KeyboardInterrupt):
            detached_run.drive(session, run_id)
        assert "lovelace" not in str(owner.execute("SELECT runs::text FROM runs").fetchall())
        cli("erase", name, "--subject", "ada-lovelace")
        detached_run.drive(session, run_id)
        assert detached.runs(session, name).runs[0].state == "failed"


def test_a_bad_request_is_refused_before_it_detaches(cli, name):
    assert "Nothing-v0" in cli.error("run", name, "--env", "gym:Nothing-v0", "--detach")
    assert name not in cli.text("runs")
