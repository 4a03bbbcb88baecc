"""Decisions that version 0.1 recorded must still replay, repeat and finish."""

from pathlib import Path

import pytest

from minutebook.events.redaction import REDACTED
from tests.golden import dumps
from tests.golden.dumps import migrate
from tests.golden.handlers import setting
from tests.support.cli import Cli
from tests.support.services import scratch_database, variables

GOLDEN = dumps.read(Path(__file__).with_name("0.1.0.json.gz"))
READINGS = GOLDEN["readings"]
"""By key: the decision's `id`, how it came out at `first`, and how it did when called `again`."""
FINISHED = {key: each for key, each in READINGS.items() if "result" in each["first"]}
each_code = pytest.mark.parametrize("code", ["current", "recorded"])


@pytest.fixture(scope="class")
def cases(services, tmp_path_factory):
    """The project's module `cases`, on an old database that holds the log. It upgrades that."""
    folder = tmp_path_factory.mktemp("handlers")
    with scratch_database(services.database_url) as url:
        migrate(url, GOLDEN["schema"])
        dumps.restore(url, GOLDEN["tables"])
        settings = variables(url, services.broker_url, folder / "home")
        with setting.project(folder / "project", settings) as module:
            yield module


def state():
    """Memory's digest, and the length of the log."""
    return Cli()("show", "shop")["digest"], Cli()("verify", "shop")["events"]


def named(*prefixes):
    return [key for key in READINGS if key.startswith(prefixes)]


class TestReplaying:
    @pytest.fixture(autouse=True)
    def _nothing_changes(self, cases):
        before = state()
        yield
        assert state() == before

    @each_code
    def test_all_are_identical_from_the_command_line(self, code):
        report = Cli()("replay", "shop", "--all", "--code", code)
        assert report["identical"] == len(READINGS) + 1  # One handler calls another.

    @each_code
    def test_each_is_identical_from_python(self, cases, code):
        replay = cases.outside.agent.replay
        reruns = {key: replay(each["id"], code=code) for key, each in READINGS.items()}
        assert {key: rerun.detail for key, rerun in reruns.items() if not rerun.identical} == {}


class TestCallingAgain:
    def test_a_finished_key_returns_what_it_did_and_calls_nothing(self, cases):
        kept = [key for key, each in FINISHED.items() if REDACTED not in each["again"]["result"]]
        expected = {key: FINISHED[key]["first"] | {"calls": []} for key in kept}
        assert {key: cases.attempt(key) for key in kept} == expected

    def test_a_finished_key_does_not_return_a_placeholder(self, cases):
        lost = [key for key, each in FINISHED.items() if REDACTED in each["again"]["result"]]
        refusals = {cases.attempt(key).get("message") for key in lost}
        assert refusals == {"Its result held a secret that was not kept. Finish the work by hand."}

    def test_an_effect_that_was_cut_off_keeps_its_key_however_often_it_fails(self, cases):
        keys = [key for key, faults in cases.FAULTS.items() if "pay" in faults]
        expected = {key: READINGS[key]["first"]["calls"][-1:] for key in keys}
        outage = {"pay": TimeoutError("The bank is still slow.")}
        assert {key: cases.attempt(key, outage)["calls"] for key in keys} == expected
        assert {key: cases.attempt(key) for key in keys} == {k: READINGS[k]["again"] for k in keys}
        replay = cases.outside.agent.replay
        assert [key for key in keys if not replay(READINGS[key]["id"]).identical] == []

    def test_an_effect_that_is_not_idempotent_waits_to_be_settled(self, cases):
        stopped = cases.attempt("killed/mails")
        assert (stopped["error"], stopped["calls"]) == ("OutcomeUnknownError", [])
        Cli()("settle", "shop", READINGS["killed/mails"]["id"], "--did-not-happen")
        assert cases.attempt("killed/mails") == {"result": "'sent'", "calls": [["mail", None]]}

    def test_an_effect_that_was_made_is_not_made_again(self, cases):
        assert cases.attempt("timed-out/pays_twice") == READINGS["timed-out/pays_twice"]["again"]

    def test_a_new_effect_gets_no_placeholder_and_keeps_its_key(self, cases):
        """A tool whose result was redacted is called again."""
        for key in named("timed-out/reads/"):
            *_, payment = cases.attempt(key, {"pay": TimeoutError()})["calls"]
            assert cases.attempt(key) == {"result": "{'paid': 30}", "calls": [payment]}, key
            assert REDACTED not in str(cases.outside.payments[-1]), key

    def test_an_effect_whose_result_was_redacted_stops_the_retry(self, cases):
        stopped = cases.attempt("timed-out/signs_in")
        assert (stopped["error"], stopped["calls"]) == ("RestoreError", [])
        assert "effect 'sign_in', was made. Its result held a secret" in stopped["message"]

    def test_a_handler_that_raised_raises_the_same(self, cases):
        keys = named("lets_through/", "raises_itself")
        assert {key: cases.attempt(key) for key in keys} == {k: READINGS[k]["again"] for k in keys}
