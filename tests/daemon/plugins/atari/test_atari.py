"""`atari:GAME`, on the real emulator."""

import sys

import numpy as np
import pytest

from minutebook.daemon.environments import open_environment
from minutebook.daemon.plugins.atari.observer import patches
from minutebook.events.errors import MinutebookError


@pytest.fixture(scope="module")
def pong():
    return open_environment("atari:Pong")


def game(env, seed):
    return [env.reset(seed), *(env.step(n // 3 % 6).observation for n in range(60))]


def test_objects_are_patches_that_stand_out_from_their_rows():
    picture = np.zeros((8, 12), dtype=np.uint8)
    picture[0] = 9  # A wall, which the next object touches.
    picture[1:3, 1] = 9
    picture[3:6, [4, 6]] = picture[5, 5] = 2  # A cup.
    picture[7, 10:] = 2
    assert patches(picture) == [(2, 4, 3, 7, 6), (2, 10, 7, 12, 8), (9, 1, 1, 2, 3)]


def test_a_seed_fixes_the_game_and_games_differ(pong):
    games = [game(pong, seed) for seed in (0, 1, 2, 3, 0)]
    assert games[0] == games[-1]
    assert len({str(played) for played in games}) == 4


def test_sticky_actions_change_the_game_and_are_seeded(pong):
    sticky = open_environment("atari:pong:sticky")
    assert game(sticky, 1) == game(sticky, 1) != game(pong, 1)


def test_an_episode_s_reward_is_the_score_with_the_opening_s_points(pong):
    for seed in range(3):
        pong.reset(seed)
        steps = [pong.step(0)]
        while not steps[-1].over:
            steps.append(pong.step(0))
        assert steps[-1].outcome == "lost"
        assert sum(step.reward for step in steps if step.reward < 0) == -21


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("atari:Ponk", "Did you mean pong"),
        ("atari:../pong", "no Atari game"),
        ("atari:Pong:fast", "Unknown option 'fast'"),
        ("atari:combat", "cannot play 'combat'"),
    ],
)
def test_a_bad_spec(spec, cause):
    with pytest.raises(MinutebookError, match=cause):
        open_environment(spec)


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "ale_py", None)
    with pytest.raises(MinutebookError, match="the `atari` extra"):
        open_environment("atari:Pong")


@pytest.mark.slow
def test_a_run_learns_seldom_and_every_decision_replays_after_a_rollback(cli, name):
    cli("run", name, "--env", "atari:Pong", "--max-actions", 200)
    assert len(cli.log(name, "reflection.made")) <= 10
    assert "drive-1" in [item["name"] for item in cli("show", name)["items"]]

    cli("rollback", name, "--to", 0, "--reason", "A test.")
    cli("run", name, "--env", "atari:Pong", "--frozen", "--max-actions", 5)
    latest = cli("decisions", name)["decisions"][-1]["id"]
    assert "says nothing" in cli.text("why", name, latest)
    assert cli("replay", name, "--all")["identical"] == 205
