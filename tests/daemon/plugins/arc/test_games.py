"""`arc:`, on the real toolkit. The online tests meet the toolkit's own server, on loopback."""

import json
import logging
import os
import shutil
import threading
from contextlib import closing
from pathlib import Path

import pytest

from minutebook.daemon.environments import open_environment
from minutebook.daemon.environments.base import Play
from minutebook.daemon.files.ingesting import read_any
from minutebook.events.errors import MinutebookError
from tests.worlds.porch import LIFE, lamp

arc_agi = pytest.importorskip("arc_agi", reason="It needs Python 3.12 and the arc extra.")

GAMES = Path(__file__).parent / "games"
UP, DOWN, LEFT, RIGHT = (f"ACTION{number}" for number in (1, 2, 3, 4))
WINS = (
    [lamp(0), DOWN, DOWN, RIGHT, RIGHT],
    [lamp(1), RIGHT, RIGHT, UP, UP, RIGHT, RIGHT, RIGHT],
    [lamp(2), DOWN, DOWN, RIGHT, RIGHT, UP, UP, RIGHT, RIGHT],
)


def arcade(**options):
    offline, logger = arc_agi.OperationMode.OFFLINE, logging.Logger("toolkit")
    options = {"environments_dir": str(GAMES)} | options
    return arc_agi.Arcade(operation_mode=offline, logger=logger, **options)


def taken(game, action):
    from arcengine import GameAction

    fields = dict(action) if isinstance(action, dict) else {"name": action}
    return game.step(GameAction[fields.pop("name")], fields)


def played(environment, actions):
    """Return the transitions."""
    transitions, before = [], None
    for action in actions:
        before = before or environment.reset(0)
        step = environment.step(action)
        transitions.append((before, action, step.observation, step.outcome))
        before = None if step.over else step.observation
    return transitions


def summed_up(environment):
    score = environment.score()
    return score.levels, score.rhae


@pytest.fixture(autouse=True)
def server(monkeypatch):
    """Stands in for the real one in every test, so that nothing can reach that."""
    from arc_agi.server import create_app
    from flask import request
    from werkzeug.serving import make_server

    app, _ = create_app(arcade())
    app.paths, app.refusals = [], []

    @app.before_request
    def guard():
        app.paths.append(request.path)
        if request.headers.get("X-API-Key") != "right-key":
            return "", 401
        return ("", app.refusals.pop()) if app.refusals else None

    running = make_server("127.0.0.1", 0, app)
    threading.Thread(target=running.serve_forever, args=(0.01,)).start()
    monkeypatch.setenv("ARC_BASE_URL", f"http://127.0.0.1:{running.port}")
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    for variable in ("ARC_API_KEY", "MINUTEBOOK_ARC_GAMES"):
        monkeypatch.delenv(variable, raising=False)
    yield app
    running.shutdown()


def test_it_learns_the_game_and_what_wins_is_in_memory(cli, name, monkeypatch):
    def run(*options):
        return cli("run", name, "--env", "arc:mb01", *options)

    monkeypatch.setenv("MINUTEBOOK_ARC_GAMES", str(GAMES))
    learned = run("--max-actions", 200)
    frozen = run("--frozen", "--episodes", 4)
    assert (learned["levels"], frozen["levels"]) == (3, 3)
    assert [episode["won"] for episode in frozen["episodes"]] == [True] * 4
    assert frozen["rhae"] > 50

    # Only --episodes goes on past the game's end.
    (first,) = learned["plays"]
    assert sum(episode["won"] for episode in learned["episodes"]) == first["levels"] == 3
    assert (first["rhae"], first["human_actions"]) == (learned["rhae"], [5, 7, 12])
    assert [play["levels"] for play in frozen["plays"]] == [3, 1]
    assert frozen["plays"][0]["actions"] == [one["actions"] for one in frozen["episodes"][:3]]

    replayed = cli("replay", name, "--all")
    assert (replayed["identical"], replayed["diverged"]) == (
        sum(episode["actions"] for report in (learned, frozen) for episode in report["episodes"]),
        0,
    )
    cli("rollback", name, "--to", 0, "--reason", "To see what is left.")
    told = cli.text("run", name, "--env", "arc:mb01", "--frozen", "--max-actions", 30)
    assert "gives 0 levels" in told
    assert "5 7 12" in told


def test_a_run_takes_no_more_actions_than_allowed_by_the_scorecards_count(cli, name, monkeypatch):
    monkeypatch.setenv("MINUTEBOOK_ARC_GAMES", str(GAMES))
    report = cli("run", name, "--env", "arc:mb01", "--frozen", "--max-actions", 150)
    *ended, _ = episodes = report["episodes"]
    resets = sum(not episode["won"] for episode in ended)
    assert resets > 0
    assert sum(episode["actions"] for episode in episodes) + resets in (149, 150)


def test_scores_and_recordings_agree_with_the_toolkits(tmp_path):
    lost, restarted = [UP] * LIFE, [RIGHT, "RESET"]
    toolkit = arcade(recordings_dir=str(tmp_path))
    game = toolkit.make("mb01", save_recording=True)
    for action in (*WINS[0], *lost, "RESET", *restarted, *WINS[1], *WINS[2]):
        taken(game, action)
    card = toolkit.get_scorecard()

    environment = open_environment("arc:mb01", GAMES)
    transitions = played(environment, [*WINS[0], *lost, *restarted, *WINS[1], *WINS[2]])
    assert summed_up(environment) == (3, card.score)
    assert environment.score().plays == (Play(3, card.score, (5, 43, 9), (5, 7, 12)),)
    assert card.score == pytest.approx((100 + 2 * 100 * (7 / 43) ** 2 + 3 * 115) / 6)
    (recording,) = tmp_path.rglob("*.jsonl")
    rows = read_any(recording)[0]
    assert [(r["before"], r["action"], r["after"], r["outcome"]) for r in rows] == transitions


def test_a_win_shows_its_own_level_and_no_reset_restarts_the_game():
    environment = open_environment("arc:mb01", GAMES)
    *_, (before, _, after, outcome) = played(environment, WINS[0])
    assert (outcome, after["level"], after["frame"][:12]) == ("won", 1, before["frame"][:12])
    opening = environment.reset(0)
    for action in ("RESET", RIGHT, "RESET", "RESET"):
        step = environment.step(action)
    assert step.observation == opening == environment.reset(0)
    assert opening["level"] == 2


def test_offline_play_stays_offline_whatever_the_toolkit_is_told(server, monkeypatch):
    monkeypatch.setenv("OPERATION_MODE", "competition")
    monkeypatch.setenv("ONLY_RESET_LEVELS", "true")
    monkeypatch.setenv("ARC_API_KEY", "right-key")
    environment = open_environment("arc:mb01", GAMES)
    played(environment, WINS[0])
    assert (summed_up(environment), server.paths) == ((1, pytest.approx(100 / 6)), [])


def test_online_play_waits_out_a_rate_limit_and_closes_its_scorecard(server, monkeypatch):
    monkeypatch.setenv("ARC_API_KEY", "right-key")
    with closing(open_environment("arc:mb01")) as environment:
        environment.reset(0)
        server.refusals.append(429)
        played(environment, WINS[0])
        assert summed_up(environment) == (1, pytest.approx(100 / 6))
    assert server.paths.count("/api/scorecard/close") == 1


def test_a_failing_server_is_named_as_the_cause(server, monkeypatch):
    monkeypatch.setenv("ARC_API_KEY", "right-key")
    environment = open_environment("arc:mb01")
    environment.reset(0)
    server.refusals += [500, 500]
    with pytest.raises(MinutebookError, match=r"failed on ACTION1.*500"), closing(environment):
        environment.step(UP)


@pytest.mark.parametrize(
    ("game", "variables", "advice"),
    [
        ("mb01", {}, "MINUTEBOOK_ARC_GAMES to a folder of games to play offline, or ARC_API_KEY"),
        ("mb01", {"MINUTEBOOK_ARC_GAMES": __file__}, "is no folder"),
        ("mb01", {"MINUTEBOOK_ARC_GAMES": str(GAMES.parents[2] / "files")}, "holds no ARC game"),
        ("mb02", {"MINUTEBOOK_ARC_GAMES": str(GAMES)}, "Choose from: mb01-v1."),
        ("mb01", {"ARC_API_KEY": "wrong-key"}, "Check ARC_API_KEY"),
    ],
)
def test_what_is_missing_is_named(cli, name, server, monkeypatch, game, variables, advice):
    for variable, value in variables.items():
        monkeypatch.setenv(variable, value)
    assert advice in cli.error("run", name, "--env", f"arc:{game}")
    assert bool(server.paths) == ("ARC_API_KEY" in variables)


def test_a_game_that_cannot_be_loaded_says_why(tmp_path):
    (tmp_path / "metadata.json").write_text('{"game_id": "mb03"}')
    (tmp_path / "mb03.py").write_text("import no_such_module")
    with pytest.raises(MinutebookError, match=r"cannot be loaded.*no_such_module"):
        open_environment("arc:mb03", tmp_path).reset(0)


PUBLIC_GAMES = os.environ.get("MINUTEBOOK_ARC_GAMES")


@pytest.mark.skipif(not PUBLIC_GAMES, reason="needs the public games in MINUTEBOOK_ARC_GAMES")
def test_the_public_action_lists_score_as_the_toolkit_scores_them(data):
    games = Path(PUBLIC_GAMES)
    for listed in json.loads((data / "arc/winning_actions.json").read_text()).values():
        actions = [
            {"name": "ACTION6", "x": point[0], "y": point[1]} if point else f"ACTION{number}"
            for number, *point in listed["actions"]
        ]
        toolkit = arcade(environments_dir=str(games))
        game = toolkit.make(listed["game_id"])
        for action in actions:
            taken(game, action)
        environment = open_environment(f"arc:{listed['game_id']}", games)
        played(environment, actions)
        expected = (listed["levels_completed"], toolkit.get_scorecard().score)
        assert summed_up(environment) == expected


@pytest.mark.skipif(not PUBLIC_GAMES, reason="needs the public games in MINUTEBOOK_ARC_GAMES")
def test_a_recorded_model_finishes_a_public_game(cli, name, monkeypatch, tmp_path):
    monkeypatch.setenv("MINUTEBOOK_ARC_GAMES", PUBLIC_GAMES)
    replies = shutil.copytree(Path(__file__).parents[3] / "recordings" / "tu93", tmp_path / "relay")
    options = "--env", "arc:tu93", "--model", f"relay:{replies}", "--seed", 1, "--max-actions", 700
    (play,) = cli("run", name, *options)["plays"]
    assert (play["levels"], play["rhae"]) == (9, 100)
