"""Readies a database to take a backup, and makes what was restored its own."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

import sqlalchemy as sa

from minutebook.events.errors import MinutebookError
from minutebook.events.storage.database import ROLE
from minutebook.migrations.upgrade import LOCK, is_current, sql, upgrade

_OTHERS = sa.text("""
    SELECT count(*) FROM pg_stat_activity
    WHERE datname = current_database() AND application_name LIKE 'minutebook%'
        AND pid <> pg_backend_pid()
""")
_ROLE_HAS_ACCESS = sa.text(
    "SELECT has_schema_privilege(oid, 'minutebook', 'USAGE') FROM pg_roles WHERE rolname = :role"
).bindparams(role=ROLE)
_TABLES = sa.text("""
    SELECT string_agg(oid::regclass::text, ', ') FROM pg_class
    WHERE relnamespace = 'minutebook'::regnamespace AND relkind = 'r'
""")
_TRIES, _PAUSE_SECONDS = 20, 0.1


@contextmanager
def vacated(owner: sa.Engine) -> Iterator[bool]:
    """Remove an unused schema, and keep others from making one. Yield whether `ROLE` exists."""
    with owner.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
        _require_unused(connection)
        if not is_current(connection):
            upgrade(owner)  # For what a backup leaves out: the extension and the role.
        connection.execute(sa.select(sa.func.pg_advisory_lock(LOCK)))
        _require_alone(connection)
        _require_unused(connection)
        has_role = connection.scalar(_ROLE_HAS_ACCESS) is not None
        connection.exec_driver_sql("DROP SCHEMA minutebook CASCADE")
        yield has_role
        # A copy that shares a broker with its original must not be handed the original's jobs.
        connection.exec_driver_sql("UPDATE minutebook.installation SET id = gen_random_uuid()")
        if has_role and not connection.scalar(_ROLE_HAS_ACCESS):  # Its own server had no role.
            _grant_role(connection)
        connection.exec_driver_sql(f"ANALYZE {connection.scalar(_TABLES)}")


def _grant_role(connection: sa.Connection) -> None:
    # As one string, they are one transaction.
    connection.exec_driver_sql(sql("application_role") + sql("restored_role"))


def _require_unused(connection: sa.Connection) -> None:
    for table in ("minutebook.agents", "minutebook.keys"):
        exists = connection.scalar(sa.select(sa.func.to_regclass(table)))
        if exists and connection.scalar(sa.text(f"SELECT EXISTS (SELECT FROM {table})")):
            raise MinutebookError(
                "This database already has agents or keys, and a restore replaces nothing. "
                "Set MINUTEBOOK_HOME to a new folder, or MINUTEBOOK_DATABASE_URL to an empty one."
            )


def _require_alone(connection: sa.Connection) -> None:
    for _ in range(_TRIES):  # Postgres takes a moment to notice that a client has gone.
        if not connection.scalar(_OTHERS):
            return
        time.sleep(_PAUSE_SECONDS)
    raise MinutebookError(
        "A server or worker is using this database. Stop them, as with `minutebook down`, "
        "and restore again."
    )
