"""What any release has stored, this one must still verify, fold, read and replay."""

import pytest

from tests.golden import dumps, shapes
from tests.support.cli import Cli
from tests.support.odd_values import ODD
from tests.support.services import scratch_database, variables

LOGS = sorted(dumps.FOLDER.glob("*.json.gz"))
each_agent = pytest.mark.parametrize(
    "name", ["walker", "twin", "desk", "clerk", "librarian", "scholar"]
)


@pytest.fixture(scope="module", params=LOGS, ids=lambda path: path.name)
def readings(request, services, tmp_path_factory):
    """Commands now use an old database that holds the golden log. The first one upgrades it."""
    golden = dumps.read(request.param)
    with scratch_database(services.database_url) as url, pytest.MonkeyPatch.context() as patch:
        dumps.load(url, golden)
        home = tmp_path_factory.mktemp("golden")
        for variable, value in variables(url, services.broker_url, home).items():
            patch.setenv(variable, value)
        patch.setenv("MINUTEBOOK_WORKERS", "0")
        patch.setenv("MINUTEBOOK_EMBEDDER", "none")
        yield golden["readings"]


@pytest.fixture
def cli(readings):
    return Cli()


def test_there_is_a_golden_log():
    assert LOGS


def test_no_type_of_event_has_changed_its_shape():
    assert shapes.describe() == shapes.PINNED.read_text(encoding="utf-8"), (
        "The stored format has changed. If a released type must change, raise its version and "
        "write its upcast. Then run `ops/run python -m tests.golden`."
    )


@each_agent
def test_it_verifies_and_every_event_can_be_read(cli, readings, name):
    report = cli("verify", name)
    assert (report["ok"], report["events"]) == (True, sum(readings[name]["types"].values()))
    assert dumps.types(cli, name) == readings[name]["types"]


@each_agent
def test_it_folds_to_the_same_tables_and_digests(cli, readings, name):
    assert cli("rebuild", name, "--check")["differences"] == {}
    assert dumps.digests(cli, name) == readings[name]["digests"]


@each_agent
def test_its_decisions_replay_as_they_did(cli, readings, name):
    replays = dumps.replays(cli, name)
    assert replays == readings[name]["replays"]
    assert replays["diverged"] == replays["unreplayable"] == 0
    assert replays["identical"] or name == "clerk"  # It only read a file.


def test_odd_values_read_back_the_same_and_the_erased_stay_erased(cli):
    erased, kept = cli.log("desk", "decision.opened")
    assert repr(kept["body"]["input"]["args"][0]["odd"]) == repr(ODD)
    assert erased["erased"]
    assert "Elm Row" not in cli.text("log", "desk", "--json")


def test_it_can_be_carried_on(cli):
    cli("fork", "desk", "successor")
    cli("rollback", "successor", "--to", 1, "--all", "--reason", "To start again.")
    assert cli("show", "successor")["digest"] == cli("show", "desk", "--at", 1)["digest"]
    assert cli("verify", "successor")["ok"]


def test_its_index_and_keys_are_still_there(cli):
    assert cli("recall", "desk", "manager")["hits"][0]["name"] == "limit"
    assert cli("rebuild", "desk", "--check")["differences"] == {}
    assert [key["name"] for key in cli("keys", "list")["keys"]] == ["inspector"]
