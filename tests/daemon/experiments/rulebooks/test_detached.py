"""Detached runs. The driver runs in this process, where a world can cut it off at any step."""

import sys

import pytest

from minutebook.daemon.experiments.rulebooks import detached_run
from minutebook.daemon.service.rulebooks import detached
from minutebook.daemon.service.rulebooks.run_request import RunRequest
from minutebook.ops.embedded.processes import wait_until
from tests.support.corridor import corridor


def die():
    raise KeyboardInterrupt


class TestWhatRemains:
    @pytest.fixture
    def start(self, session, name, monkeypatch):
        monkeypatch.setattr(type(session.facilities), "drive", lambda *_: None)
        monkeypatch.setattr("sys.path", list(sys.path))

        def start(at_step=None, event=None, **request):
            steps = iter(range(1, 10_000))
            world = corridor(on_step=lambda: next(steps) == at_step and event())
            return detached_run.detach(session, name, RunRequest(world, frozen=True, **request)).id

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
