import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from importlib import import_module

import psycopg
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from psycopg.conninfo import make_conninfo

from minutebook.events.storage import database
from minutebook.events.storage.tables import SCHEMA, metadata
from minutebook.migrations.upgrade import is_current
from tests.support.cli import Cli
from tests.support.services import scratch_database


@pytest.fixture
def empty(elsewhere):
    """The URL of an empty database, which commands now use."""
    return elsewhere().database_url()


@pytest.fixture
def tenant(services, installation, monkeypatch):
    """Call this to connect commands as a plain role that owns an empty database."""
    role = f"tenant_{uuid.uuid4().hex}"
    with psycopg.connect(services.database_url, autocommit=True) as server, ExitStack() as stack:
        server.execute(f"CREATE ROLE {role}")
        stack.callback(server.execute, f"DROP ROLE {role}")
        url = stack.enter_context(scratch_database(services.database_url))

        def move_in(*, extension):
            with psycopg.connect(url, autocommit=True) as connection:
                connection.execute(f"ALTER DATABASE {connection.info.dbname} OWNER TO {role}")
                if extension:
                    connection.execute("CREATE EXTENSION vector")
            limited = make_conninfo(url, options=f"-c role={role}")
            monkeypatch.setenv("MINUTEBOOK_DATABASE_URL", limited)
            return limited

        yield move_in


def test_migrations_yield_exactly_the_declared_schema(session, installation):
    for declaring in ("projections", "projections.search", "workers"):
        import_module(f"minutebook.{declaring}.tables")
    options = {
        "include_schemas": True,
        "include_name": lambda name, kind, _: kind != "schema" or name == SCHEMA,
        "version_table_schema": SCHEMA,
    }
    engine = database.connect(installation.database_url(), owner=True, pooled=False)
    with engine.connect() as connection:
        context = MigrationContext.configure(connection, opts=options)
        assert compare_metadata(context, metadata) == []


@pytest.mark.slow
def test_commands_that_start_at_once_on_an_empty_database_all_work(empty):
    commands = [Cli().spawn("remember", "shop", f"note-{n}", "Tea.") for n in range(3)]
    with ThreadPoolExecutor() as pool:
        assert [errors for _, errors in pool.map(lambda c: c.communicate(), commands)] == [""] * 3
    assert Cli()("show", "shop")["version"] == 3


def test_a_newer_schema_is_refused_and_left_alone(empty):
    assert Cli()("agents") == {"agents": []}
    with psycopg.connect(empty, autocommit=True) as connection:
        connection.execute("UPDATE minutebook.alembic_version SET version_num = '9999'")
    assert "schema 9999, from a newer Minutebook" in Cli().error("agents")


def test_an_owner_who_is_no_superuser_can_migrate_and_work(tenant):
    url = tenant(extension=True)
    assert Cli()("remember", "shop", "stock", "Tea.")["version"] == 1
    assert Cli()("verify", "shop")["ok"]
    with psycopg.connect(url) as connection, pytest.raises(psycopg.Error, match="append-only"):
        connection.execute("DELETE FROM minutebook.events")


def test_an_owner_who_may_not_create_the_extension_is_told_who_can(tenant):
    url = tenant(extension=False)
    assert "superuser run `CREATE EXTENSION vector`" in Cli().error("agents")
    with database.connect(url, pooled=False).connect() as connection:
        assert not is_current(connection)
