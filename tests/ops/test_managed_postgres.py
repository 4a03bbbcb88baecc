"""Postgres as others run it: pgvector in a schema of its own, and PgBouncer in front."""

import shutil
from contextlib import ExitStack

import psycopg
import pytest
from psycopg.conninfo import make_conninfo

from minutebook.events.storage.database import ROLE
from tests.ops.processes import as_ordinary_user, query
from tests.ops.test_doctor import failed, findings
from tests.support.cli import Cli
from tests.support.servers import free_port, serving

cli = Cli()
SESSION = "SELECT current_user || current_setting('enable_seqscan')"


@pytest.fixture
def empty(elsewhere, model, monkeypatch):
    """Call this to switch to a new database, with pgvector in the schema given, if one is."""

    def switch(schema=None):
        url = elsewhere().database_url()
        monkeypatch.setenv("MINUTEBOOK_EMBEDDER", model.name)
        monkeypatch.setenv("MINUTEBOOK_WORKERS", "0")
        if schema:
            query(url, f"CREATE SCHEMA {schema}; CREATE EXTENSION vector SCHEMA {schema}")
        return url

    return switch


@pytest.fixture
def pgbouncer(empty, tmp_path, monkeypatch):
    """Call this to put a new database behind a pooler with these settings. It returns the URL."""
    program = shutil.which("pgbouncer") or pytest.skip("needs pgbouncer")
    with ExitStack() as stack:

        def start(*settings):
            with psycopg.connect(empty()) as direct:
                names = "host", "port", "dbname", "user", "password"
                given = {name: value for name in names if (value := getattr(direct.info, name))}
            port, file = free_port(), tmp_path / "pgbouncer.ini"
            lines = "[databases]", f"pooled = {make_conninfo(**given)}", "[pgbouncer]", *settings
            listen = "listen_addr = 127.0.0.1", f"listen_port = {port}", "unix_socket_dir ="
            file.write_text("\n".join([*lines, *listen, "auth_type = any", ""]))
            stack.enter_context(serving([*as_ordinary_user(), program, file], port))
            url = f"postgresql://anyone@127.0.0.1:{port}/pooled"
            monkeypatch.setenv("MINUTEBOOK_DATABASE_URL", url)
            return url

        yield start


def recalled():
    result = cli("recall", "shop", "tea")
    assert result["warnings"] == []
    return [hit["text"] for hit in result["hits"]]


@pytest.mark.slow
def test_pgvector_may_be_in_any_schema_and_a_backup_moves_between_them(empty, tmp_path):
    text = "Tea is sold by the public.halfvec"
    url = empty("extensions")
    assert not failed(findings())
    cli("remember", "shop", text, text)
    assert recalled() == [text]
    cli("backup", "-o", tmp_path / "0")
    query(url, f"REVOKE USAGE ON SCHEMA extensions FROM {ROLE}")
    assert "USAGE on pgvector's schema" in findings(status=1)["schema"]

    for step, schema in enumerate([None, '"Their Extensions"']):
        url = empty(schema)
        assert cli("restore", tmp_path / str(step))["ok"]
        assert query(url, "SELECT count(*) FROM minutebook.search_vectors") == 1
        assert recalled() == [text]
        cli("backup", "-o", tmp_path / str(step + 1))


def test_a_schema_that_we_may_not_use_is_named_with_the_grant(empty, installation, monkeypatch):
    assert installation.store  # It has made the role.
    url = empty("extensions")
    monkeypatch.setenv("MINUTEBOOK_DATABASE_URL", make_conninfo(url, options=f"-c role={ROLE}"))
    assert f"`GRANT USAGE ON SCHEMA extensions TO {ROLE}`" in cli.error("agents")


def test_doctor_tries_what_the_first_migration_will_need(empty, installation, monkeypatch):
    assert installation.store
    url = empty()
    assert not failed(findings())
    assert query(url, "SELECT to_regtype('vector')") is None
    monkeypatch.setenv("MINUTEBOOK_DATABASE_URL", make_conninfo(url, options=f"-c role={ROLE}"))
    assert "`CREATE EXTENSION vector`" in findings(status=1)["database"]
    query(url, "CREATE EXTENSION vector")
    assert "permission denied" in findings(status=1)["schema"]


def test_a_pooler_in_session_mode_works(pgbouncer, tmp_path):
    url = pgbouncer("pool_mode = session")
    cli("remember", "shop", "stock", "Tea.")
    assert not failed(findings())
    assert ROLE not in query(url, SESSION)
    cli("backup", "-o", tmp_path / "backup")
    pgbouncer("pool_mode = session")
    assert cli("restore", tmp_path / "backup")["ok"]
    assert recalled() == ["Tea."]


@pytest.mark.parametrize(
    ("mode", "rotates"), [("transaction", 0), ("transaction", 1), ("statement", 0)]
)
def test_a_pooler_that_shares_connections_is_refused_and_left_clean(pgbouncer, mode, rotates):
    url = pgbouncer(f"pool_mode = {mode}", f"server_round_robin = {rotates}")
    if rotates:
        with psycopg.connect(url) as one, psycopg.connect(url) as other:
            assert one.execute(SESSION).fetchone() == other.execute(SESSION).fetchone()
    before = query(url, SESSION)
    assert "use session mode" in cli.error("remember", "shop", "stock", "Tea.")
    assert "use session mode" in findings(status=1)["database"]
    assert {query(url, SESSION) for _ in range(4)} == {before}
    assert query(url, "SELECT count(*) FROM pg_prepared_statements") == 0
