import pytest

from tests.support.corridor import CORRIDOR


@pytest.fixture
def run(cli, name):
    return lambda: cli("run", name, "--env", CORRIDOR, "--max-actions", 8)


def test_a_rollback_restores_memory_keeps_history_and_holds_until_resumed(run, cli, name):
    learned = run()["version"]
    assert learned > 1
    old, lesson, log = cli("show", name, "--at", 1), cli("show", name), cli.log(name)

    undone = cli("rollback", name, "--to", 1, "--reason", "A bad lesson.")
    assert undone["version"] == learned + 1
    assert cli("show", name)["digest"] == old["digest"] != lesson["digest"]
    assert cli("show", name, "--at", learned)["digest"] == lesson["digest"]
    assert cli.log(name)[:-1] == log
    assert "A bad lesson." in cli("versions", name)["versions"][-1]["summary"]
    assert cli("replay", name, "--all")["identical"] == 8
    assert cli("rebuild", name, "--check")["ok"]

    again = run()
    assert any(episode["mispredictions"] for episode in again["episodes"])
    assert again["version"] == undone["version"]

    cli("resume", name)
    assert run()["version"] > undone["version"]
    assert cli("replay", name, "--all")["identical"] == 24


def test_a_rollback_can_quarantine_what_taught_the_lesson(cli, pupil, name):
    taught = pupil.walks()
    pupil.learns()
    cli("rollback", name, "--to", 0, "--reason", "Poisoned.", "--quarantine")
    ((first, last),) = cli("resume", name)["quarantined"]
    assert first <= taught[0] <= taught[-1] <= last
    pupil.learns()
    assert cli("show", name)["items"] == []
