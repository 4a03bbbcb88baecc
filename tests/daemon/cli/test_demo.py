"""The demos, and what an auditor can then do with the agents that they leave behind."""

import json
import shlex
import subprocess
import sys
from pathlib import Path

import httpx
import pytest

from minutebook.daemon.environments import DEMO
from minutebook.ops.embedded import api_servers
from minutebook.ops.embedded.home import Home
from tests.test_extras import LIBRARIES

KEYS = {
    *("agent", "learning", "unseen", "decision", "replay", "without_memory", "version"),
    "console_url",
}
BASE_INSTALL = f"""
import sys
sys.modules.update(dict.fromkeys({(*LIBRARIES, "huggingface_hub", "litellm", "onnxruntime")}))
from minutebook.daemon.cli import main
sys.exit(main())
"""


def section(output, heading):
    return " ".join(output.partition(heading)[2].partition("── ")[0].split())


def suggestions(output):
    lines = output.partition("Try next")[2].partition("── ")[0].strip().splitlines()
    return [shlex.split(line.partition("minutebook ")[2]) for line in lines]


@pytest.fixture(scope="module")
def demo_cli(module_cli):
    yield module_cli
    # The server that a demo starts would take up the detached runs of other tests.
    api_servers.stop_all(Home(Path(module_cli("status")["home"])))


class EachDemo:
    @pytest.fixture
    def name(self, output):
        return suggestions(output)[0][1]

    def test_every_command_that_it_suggests_works_from_any_folder(
        self, cli, output, tmp_path, monkeypatch
    ):
        monkeypatch.chdir(tmp_path)
        monkeypatch.setenv("MINUTEBOOK_EMBEDDER", "none")
        *commands, down = suggestions(output)
        assert (len(commands), down) == (6, ["down"])
        for command in commands:
            done = cli.spawn(*command)
            out, err = done.communicate()
            assert (done.returncode, bool(out)) == (0, True), (command, out, err)

    def test_its_log_and_its_memory_check_out(self, cli, name):
        assert cli("verify", name)["ok"]
        assert cli("rebuild", name, "--check")["ok"]

    def test_its_link_opens_the_console(self, output, name):
        link = section(output, "web console").split()[0]
        page = httpx.get(link, follow_redirects=True, trust_env=False, timeout=60)
        assert page.status_code == 200
        assert name in page.text


class TestDesk(EachDemo):
    @pytest.fixture(scope="class")
    def output(self, demo_cli):
        return demo_cli.text("demo")

    @pytest.fixture(scope="class")
    def report(self, output, tmp_path_factory):
        """Of a second run, which can import no extra, embedder or model provider."""
        command = [sys.executable, "-c", BASE_INSTALL, "demo", "--json"]
        folder = tmp_path_factory.mktemp("elsewhere")
        done = subprocess.run(command, capture_output=True, text=True, cwd=folder)
        assert (done.returncode, done.stderr) == (0, "")
        return json.loads(done.stdout)

    def test_it_prints_a_rule_for_each_of_the_shops_refusals(self, output):
        rules = section(output, "from its own calls")
        for refusal in ("Too late", "Already refunded", "Not delivered", "More than was paid"):
            assert refusal in rules

    def test_it_avoids_the_calls_that_would_fail_and_no_others(self, report):
        before, after = report["without_memory"], report["unseen"]
        assert (before["declined"], after["failed"]) == (0, 0)
        assert after["declined"] == before["failed"] >= 10
        expected = [{"failed": "declined"}.get(one, one) for one in before["results"].values()]
        assert list(after["results"].values()) == expected

    def test_it_finds_the_wrong_note_and_reverts_it(self, cli, output, name):
        found = section(output, "Finding the cause")
        assert "Refunds above 1000" in found
        assert "escalated at version 2, and refunded from version 3" in found
        assert "would be escalated. The rulebook simulated" in section(output, "Mending it")
        items = {item["name"]: item["text"] for item in cli("show", name)["items"]}
        assert items["refund-limit"] == "Refunds above 100 need a manager."
        assert {"opening-hours", "executable"} <= items.keys()

    def test_a_second_run_has_an_agent_of_its_own(self, cli, report, name):
        assert report.keys() == KEYS
        assert report["agent"] != name
        assert report["replay"]["identical"] == 1
        assert cli("why", report["agent"], report["decision"])["ending"]["result"] == "refunded"

    def test_it_fits_two_screens(self, output):
        assert len(output.splitlines()) <= 60


@pytest.mark.plugins
@pytest.mark.slow
class TestDoorKey(EachDemo):
    @pytest.fixture(scope="class")
    def output(self, demo_cli):
        return demo_cli.text("demo", "doorkey")

    @pytest.mark.slow
    def test_it_wins_layouts_that_it_has_not_seen(self, output):
        assert "Won 10 of 10 episodes" in section(output, "layouts that it has not seen")

    @pytest.mark.slow
    def test_it_prints_rules_and_replays_a_decision(self, output):
        rulebook = section(output, "Its rulebook")
        assert rulebook.count(" rule ") >= 5
        assert "the episode is won" in rulebook
        assert "how to win" not in rulebook
        assert "1 identical, 0 diverged" in section(output, "computed again")

    @pytest.mark.slow
    def test_memory_is_what_wins(self, output):
        assert "Won 0 of" in section(output, "Rolled back to empty memory")

    @pytest.mark.slow
    def test_the_restored_rulebook_wins_a_larger_world(self, cli, name):
        larger = DEMO.replace("8x8", "16x16")
        report = cli("run", name, "--env", larger, "--frozen", "--episodes", 2, "--seed", 77)
        assert [episode["won"] for episode in report["episodes"]] == [True, True]


def test_an_unknown_demo_is_refused(cli):
    assert "doorkey" in cli.error("demo", "chess")
