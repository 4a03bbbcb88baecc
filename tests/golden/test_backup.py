"""A backup and a checkpoint that release 0.1.0 wrote. The decisions are those of `till.py`."""

import pytest

from tests.golden.dumps import FOLDER
from tests.ops.processes import query
from tests.support.cli import Cli

KEY = "minutebook+08634a78+AQm1xPMEoMIahIocmEerQWCkxAYLuD8aH4MmC+P52VWJ"
cli = Cli()


def test_it_opens_whole_verifies_against_its_checkpoint_and_replays(elsewhere, monkeypatch):
    url = elsewhere().database_url()
    if int(query(url, "SHOW server_version_num")) < 180_000:
        pytest.skip("the backup is from PostgreSQL 18")
    monkeypatch.setenv("MINUTEBOOK_EMBEDDER", "none")
    restored = cli("restore", FOLDER / "0.1.0.dump")
    assert (restored["ok"], restored["agents"], restored["retention_paused"]) == (True, 2, [])

    report = cli("verify", "till", "--checkpoint", FOLDER / "0.1.0.checkpoint", "--key", KEY)
    assert (report["signed"], report["restored"]) == (18, [])
    assert report["kept"]["events"] == report["events"] == len(cli.log("till"))
    replays = cli("replay", "till", "--all")
    assert (replays["identical"], replays["erased"], replays["diverged"]) == (2, 1, 0)
    assert cli("rebuild", "twin", "--check")["ok"]
    assert cli("recall", "twin", "tea")["hits"][0]["text"] == "The tea is green."
