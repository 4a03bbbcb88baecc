"""The demo, and what an auditor can then do with the agent that it leaves behind."""

import shlex
from pathlib import Path

import httpx
import pytest

from minutebook.daemon.environments import DEMO
from minutebook.ops.embedded import api_servers
from minutebook.ops.embedded.home import Home

pytestmark = pytest.mark.plugins


@pytest.fixture(scope="module")
def output(module_cli):
    yield module_cli.text("demo")
    # The server that it starts would take up the detached runs of other tests.
    api_servers.stop_all(Home(Path(module_cli("status")["home"])))


@pytest.fixture(scope="module")
def suggestions(output):
    lines = section(output, "Try next").strip().splitlines()
    return [shlex.split(line.partition("minutebook ")[2]) for line in lines]


@pytest.fixture
def name(suggestions):
    return suggestions[0][1]


def section(output, heading):
    return output.partition(heading)[2].partition("── ")[0]


def test_it_wins_layouts_that_it_has_not_seen(output):
    assert "Won 10 of 10 episodes" in section(output, "layouts that it has not seen")


def test_it_prints_rules_and_replays_a_decision(output):
    rulebook = " ".join(section(output, "Its rulebook").split())
    assert rulebook.count(" rule ") >= 5
    assert "the episode is won" in rulebook
    assert "how to win" not in rulebook
    assert "1 identical, 0 diverged" in section(output, "computed again")


def test_memory_is_what_wins(output):
    assert "Won 0 of" in section(output, "Rolled back to empty memory")


def test_the_restored_rulebook_wins_a_larger_world(cli, name):
    larger = DEMO.replace("8x8", "16x16")
    report = cli("run", name, "--env", larger, "--frozen", "--episodes", 2, "--seed", 77)
    assert [episode["won"] for episode in report["episodes"]] == [True, True]


def test_every_command_that_it_suggests_works(cli, suggestions):
    *commands, down = suggestions
    assert (len(commands), down) == (6, ["down"])
    for command in commands:
        assert cli.text(*command)


def test_its_log_and_its_memory_check_out(cli, name):
    assert cli("verify", name)["ok"]
    assert cli("rebuild", name, "--check")["ok"]


def test_its_link_opens_the_console(output, name):
    link = section(output, "web console").split()[0]
    page = httpx.get(link, follow_redirects=True, trust_env=False, timeout=60)
    assert page.status_code == 200
    assert name in page.text
