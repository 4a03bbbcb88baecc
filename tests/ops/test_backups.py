"""Backups, and the upgrades and changes of signing key that they go with."""

import os
import stat
import uuid
from types import SimpleNamespace

import psycopg
import pytest
from psycopg.conninfo import make_conninfo

from minutebook.daemon.bootstrap import Installation
from minutebook.daemon.experiments.rulebooks import detached_run
from minutebook.daemon.service.rulebooks.run_request import RunRequest
from minutebook.events.storage.database import ROLE
from minutebook.migrations.upgrade import revisions
from tests.golden import dumps
from tests.golden.dumps import migrate
from tests.golden.test_golden import LOGS
from tests.ops.processes import query
from tests.support.cli import Cli
from tests.support.corridor import CORRIDOR
from tests.support.desk import Desk
from tests.support.services import scratch_database, variables

cli = Cli()
QUEUE = "SELECT id FROM minutebook.installation"
SCHEMA = "SELECT version_num FROM minutebook.alembic_version"
RIGHTS = f"""
    SELECT array_agg(DISTINCT table_name || ' ' || privilege_type || ' ' || part) FROM (
        SELECT table_name, privilege_type, grantee, '' AS part
        FROM information_schema.table_privileges
        UNION SELECT table_name, privilege_type, grantee, column_name
        FROM information_schema.column_privileges
    ) AS rights WHERE grantee = '{ROLE}'
"""


@pytest.fixture(autouse=True)
def no_workers(monkeypatch):
    monkeypatch.setenv("MINUTEBOOK_EMBEDDER", "none")
    monkeypatch.setattr(Installation, "up", lambda _: None)


@pytest.fixture(scope="module")
def original(services, tmp_path_factory):
    """An installation that signed a checkpoint, went on working, was backed up, and is gone."""
    folder = tmp_path_factory.mktemp("original")
    kept = SimpleNamespace(backup=folder / "it's a backup", checkpoint=folder / "checkpoint")
    with scratch_database(services.database_url) as url, pytest.MonkeyPatch.context() as patch:
        for variable, value in variables(url, services.broker_url, folder / "home").items():
            patch.setenv(variable, value)
        patch.setenv("MINUTEBOOK_EMBEDDER", "none")
        patch.setenv("MINUTEBOOK_WORKERS", "0")
        patch.setattr(Installation, "drive", lambda *_: None)
        installation = Installation.load()
        desk = Desk(session := installation.session(), "desk")
        desk.limit(50)
        desk.refund(20), desk.refund(80, subject="ada")
        kept.key = cli("checkpoint", "desk", "-o", kept.checkpoint)["public_key"]
        desk.limit(100)
        desk.refund(80)
        cli("erase", "desk", "--subject", "ada")
        cli("fork", "desk", "twin")
        cli("run", "walker", "--env", CORRIDOR, "--frozen", "--max-actions", 5)
        detached_run.detach(session, "walker", RunRequest(CORRIDOR, frozen=True))
        cli("keys", "create", "shop", "--agent", "desk")
        kept.log, kept.queue = cli.log("desk"), query(url, QUEUE)
        assert cli("backup", "-o", kept.backup)["bytes"] == kept.backup.stat().st_size
        installation.close()
    return kept


@pytest.mark.slow
def test_a_backup_restored_on_a_fresh_home_verifies_replays_and_goes_on(
    original, home, monkeypatch
):
    for setting in ("DATABASE_URL", "BROKER_URL"):
        monkeypatch.delenv(f"MINUTEBOOK_{setting}", raising=False)
    for variable, value in {"HOME": home, "CONFIG": os.devnull, "WORKERS": 0}.items():
        monkeypatch.setenv(f"MINUTEBOOK_{variable}", str(value))
    restored = cli("restore", original.backup)
    assert (restored["ok"], restored["agents"], restored["runs"]) == (True, 3, ["walker"])

    earlier = ("verify", "desk", "--checkpoint", original.checkpoint)
    assert "--key" in cli.error(*earlier)  # The signing key is in no backup.
    proof = cli(*earlier, "--key", original.key)
    assert 0 < proof["signed"] < proof["events"]
    assert cli.log("desk") == original.log
    replays = cli("replay", "desk", "--all")
    assert (replays["identical"], replays["erased"]) == (2, 1)
    assert cli("replay", "walker", "--all")["identical"] == 5
    assert cli("rebuild", "twin", "--check")["ok"]
    assert [key["name"] for key in cli("keys", "list")["keys"]] == ["shop"]

    assert cli("remember", "newcomer", "hours", "Nine to five.")["version"] == 1
    url = cli("status")["database_url"]
    assert query(url, QUEUE) != original.queue
    for statement in ("DELETE FROM minutebook.events", f"SET ROLE {ROLE}; TABLE pg_authid"):
        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            query(url, statement)
    assert "replaces nothing" in cli.error("restore", original.backup)
    assert cli("show", "newcomer")["version"] == 1


def test_a_backup_is_its_owners_alone(original):
    assert stat.S_IMODE(original.backup.stat().st_mode) == 0o600


@pytest.mark.slow
def test_what_is_not_a_whole_backup_restores_nothing(original, elsewhere, tmp_path):
    url = elsewhere().database_url()
    assert "nothing to back up" in cli.error("backup", "-o", tmp_path / "file")
    assert "No such file" in cli.error("restore", tmp_path / "file")
    whole = original.backup.read_bytes()
    for data, cause in (
        (b"", "not a backup"),
        (original.checkpoint.read_bytes(), "not a backup"),
        (whole[:5] + b"\x09" + whole[6:], "newer Postgres"),
        (whole[:-2000], "Nothing was restored"),
    ):
        (tmp_path / "file").write_bytes(data)
        assert cause in cli.error("restore", tmp_path / "file")
    assert cli("agents")["agents"] == []
    with psycopg.connect(url, application_name="minutebook"):
        assert "Stop them" in cli.error("restore", original.backup)
    assert cli("restore", original.backup)["ok"]


def test_a_plain_owner_can_restore_and_damage_that_was_backed_up_shows(
    original, services, elsewhere, tmp_path, monkeypatch, request
):
    url, role = elsewhere().database_url(), f"tenant_{uuid.uuid4().hex}"
    query(url, f"CREATE ROLE {role}")
    request.addfinalizer(
        lambda: query(url, f"REASSIGN OWNED BY {role} TO CURRENT_USER; DROP ROLE {role}")
    )
    query(url, f"ALTER DATABASE {query(url, 'SELECT current_database()')} OWNER TO {role}")
    query(url, "CREATE EXTENSION vector")
    monkeypatch.setenv("MINUTEBOOK_DATABASE_URL", make_conninfo(url, options=f"-c role={role}"))
    assert cli("restore", original.backup)["ok"]

    walker = "(SELECT id FROM minutebook.agents WHERE name = 'walker')"
    damage = f"UPDATE minutebook.events SET actor = 'x' WHERE agent = {walker}"
    query(url, f"SET session_replication_role = replica; {damage}")
    cli("backup", "-o", tmp_path / "damaged")
    elsewhere()
    assert cli("restore", tmp_path / "damaged", status=1)["damaged"] == ["walker"]


def test_a_restore_gives_a_missing_role_its_usual_rights_and_pauses_retention(
    elsewhere, tmp_path, monkeypatch
):
    url = elsewhere().database_url()
    monkeypatch.setenv("MINUTEBOOK_WORKERS", "0")
    cli("remember", "shop", "stock", "Tea.")
    cli("retention", "shop", "90d")
    usual = query(url, RIGHTS)
    for objects in ("ALL TABLES IN SCHEMA", "ALL FUNCTIONS IN SCHEMA", "SCHEMA"):
        query(url, f"REVOKE ALL ON {objects} minutebook FROM {ROLE}")
    cli("backup", "-o", tmp_path / "backup")
    url = elsewhere().database_url()
    assert cli("restore", tmp_path / "backup")["ok"]
    assert set(query(url, RIGHTS)) == set(usual)
    assert cli("retention", "shop")["paused"]


def test_an_upgrade_is_announced_backed_up_first_and_keeps_every_proof(elsewhere, tmp_path):
    golden, url = dumps.read(LOGS[0]), elsewhere().database_url()
    older = min(golden["schema"], revisions()[-2])
    migrate(url, older)
    known = query(url, "SELECT array_agg(tablename::text) FROM pg_tables")
    dumps.restore(url, {name: rows for name, rows in golden["tables"].items() if name in known})
    (schema,) = [check for check in cli("doctor")["checks"] if check["name"] == "schema"]
    assert (schema["state"], "minutebook backup" in schema["detail"]) == ("warning", True)
    cli("backup", "-o", tmp_path / "before")
    assert query(url, SCHEMA) == older

    key = cli("checkpoint", "desk", "-o", tmp_path / "checkpoint")["public_key"]
    assert query(url, SCHEMA) == revisions()[-1]
    url = elsewhere().database_url()
    assert cli("restore", tmp_path / "before")["ok"]
    assert query(url, SCHEMA) == revisions()[-1]
    assert cli("verify", "desk", "--checkpoint", tmp_path / "checkpoint", "--key", key)["ok"]


def test_after_a_change_of_signing_key_each_checkpoint_has_its_own(elsewhere, tmp_path):
    home = elsewhere().settings.home
    old, new = tmp_path / "old", tmp_path / "new"
    cli("remember", "shop", "stock", "Tea.")
    old_key = cli("checkpoint", "shop", "-o", old)["public_key"]
    (home / "signing-key.pem").unlink()
    cli("remember", "shop", "stock", "Coffee.")
    assert cli("verify", "shop", "--checkpoint", old, "--key", old_key)["ok"]
    assert cli("checkpoint", "shop", "-o", new)["public_key"] != old_key
    assert cli("verify", "shop", "--checkpoint", new)["ok"]
    cli("verify", "shop", "--checkpoint", old, status=1)
    cli("verify", "shop", "--checkpoint", new, "--key", old_key, status=1)
