"""Acting in a user's own world: declarations, approval and shadow mode."""

import io
import uuid

import pytest

from tests.support import tills

TILL, STAFFED = "py:tests.support.tills:Till", "py:tests.support.tills:Staffed"


@pytest.fixture(scope="module")
def learned(module_cli):
    name = f"till-{uuid.uuid4().hex[:8]}"
    module_cli("run", name, "--env", TILL, "--allow", "refund", "--max-actions", 40)
    return name


@pytest.fixture
def play(cli, learned, name):
    """Plays one frozen episode with a copy of what was learned."""
    cli("fork", learned, name)
    tills.done.clear()
    return lambda *flags, env=TILL: cli("run", name, "--env", env, "--frozen", *flags)["episodes"][
        0
    ]


def test_it_learns_to_win_and_is_excused_what_was_declared(cli, name, play):
    episode = play("--allow", "refund", "--seed", 99)
    assert (episode["won"], episode["actions"], episode["mispredictions"]) == (True, 3, 0)
    assert cli("why", name, cli("decisions", name)["decisions"][-1]["id"])["approval"] == "allowed"


def test_a_plan_stops_at_an_action_that_nobody_approves(cli, name, play):
    (withheld,) = play()["withheld"]
    assert tills.done == ["check"]
    assert (withheld["action"]["name"], withheld["ground"]) == ("refund", "unasked")
    assert "nobody was there to ask" in cli.text("why", name, withheld["decision"])


def test_a_person_at_a_terminal_is_asked_each_time(cli, name, play, monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    monkeypatch.setattr("sys.stdin", Terminal("y\nn\n"))
    assert [one["ground"] for one in play()["withheld"]] == ["refused"]
    assert len(tills.done) == 2
    assert cli.log(name, "action.approved")[-1]["body"] == {"beforehand": False}


def test_an_experiment_that_is_withheld_is_skipped_and_replays(cli, name):
    tills.done.clear()
    episodes = cli("run", name, "--env", TILL, "--frozen", "--max-actions", 12)["episodes"]
    assert tills.done == ["check"] * 10
    assert [len(episode["withheld"]) for episode in episodes] == [1, 1]
    assert cli("replay", name, "--all")["identical"] == 12


def test_shadow_mode_predicts_and_does_nothing(cli, name, play):
    (withheld,) = play("--shadow", "--allow", "refund")["withheld"]
    story = cli("why", name, withheld["decision"])
    assert story["predicted"]["observation"]["checked"] is True
    assert (story["withheld"], story["followed"], tills.done) == ("shadow", None, [])


def test_shadow_mode_is_scored_on_what_others_do(cli, name, play):
    episode = play("--shadow", env=STAFFED)
    counts = [episode[key] for key in ("actions", "watched", "agreed", "mispredictions")]
    assert (counts, tills.done) == ([0, 2, 1, 0], [])
    assert cli("replay", name, episode["withheld"][-1]["decision"])["identical"] == 1


def test_shadow_mode_learns_from_what_others_do(cli, name):
    tills.done.clear()
    report = cli("run", name, "--env", STAFFED, "--shadow", "--episodes", 4)
    missed = [episode["mispredictions"] for episode in report["episodes"]]
    assert (missed[0], missed[-1], tills.done) == (2, 0, [])
