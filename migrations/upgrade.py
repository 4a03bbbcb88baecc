"""Brings a database to the schema of this release. Safe to run from many processes at once."""

from pathlib import Path

import sqlalchemy as sa
from psycopg.errors import InsufficientPrivilege

from minutebook.events.errors import DatabaseError
from minutebook.events.storage.database import ROLE

_FOLDER = Path(__file__).parent
LOCK = 0x6D696E757465  # "minute"
_LACKING_USAGE = sa.text("""
    SELECT pg_roles.oid::regrole::text, extnamespace::regnamespace::text,
        has_schema_privilege(extnamespace, 'USAGE WITH GRANT OPTION')
    FROM pg_roles, pg_extension
    WHERE extname = 'vector' AND rolname IN (current_user, :role)
        AND pg_has_role(pg_roles.oid, 'MEMBER')
        AND NOT has_schema_privilege(pg_roles.oid, extnamespace, 'USAGE')
""").bindparams(role=ROLE)


def revisions() -> list[str]:
    return sorted(path.name.partition("_")[0] for path in (_FOLDER / "versions").glob("[0-9]*.py"))


def sql(name: str) -> str:
    """A script from `sql/`, escaped for `exec_driver_sql`."""
    return (_FOLDER / "sql" / f"{name}.sql").read_text(encoding="utf-8").replace("%", "%%")


def is_current(connection: sa.Connection) -> bool:
    if connection.scalar(sa.text("SELECT to_regclass('minutebook.alembic_version')")) is None:
        return False
    revision = connection.scalar(sa.text("SELECT version_num FROM minutebook.alembic_version"))
    if revision not in revisions():
        raise DatabaseError(
            f"The database has schema {revision}, from a newer Minutebook. Upgrade Minutebook."
        )
    return bool(revision == revisions()[-1])


def upgrade(owner: sa.Engine) -> None:
    """Apply every migration that the database lacks, in one transaction."""
    from alembic import command
    from alembic.config import Config

    with owner.begin() as connection:
        connection.execute(sa.select(sa.func.pg_advisory_xact_lock(LOCK)))
        prepare_server(connection)
        connection.exec_driver_sql("CREATE SCHEMA IF NOT EXISTS minutebook")
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", str(_FOLDER).replace("%", "%%"))
        command.upgrade(config, "head")
        _grant_pgvector(connection)  # Again, since the role may be new.


def prepare_server(connection: sa.Connection) -> str:
    """Make pgvector usable, in the caller's transaction, or raise. Return the versions in words."""
    if (encoding := connection.scalar(sa.text("SHOW server_encoding"))) != "UTF8":
        raise DatabaseError(f"The database's encoding is {encoding}. Create it with UTF8.")
    vector = connection.scalar(
        sa.text(
            "SELECT coalesce(installed_version, default_version) "
            "FROM pg_available_extensions WHERE name = 'vector'"
        )
    )
    if not vector:
        raise DatabaseError("The database server lacks pgvector. Install pgvector 0.8 or later.")
    if tuple(map(int, vector.split(".")[:2])) < (0, 8):
        raise DatabaseError(
            f"The database has pgvector {vector}. "
            "Install 0.8 or later, and run `ALTER EXTENSION vector UPDATE`."
        )
    _create_extension(connection)
    _grant_pgvector(connection)
    postgres = connection.execute(sa.text("SHOW server_version")).scalar_one().split()[0]
    return f"Postgres {postgres} with pgvector {vector}"


def _grant_pgvector(connection: sa.Connection) -> None:
    for role, schema, may_grant in connection.execute(_LACKING_USAGE).all():
        grant = f"GRANT USAGE ON SCHEMA {schema} TO {role}"
        if not may_grant:
            raise DatabaseError(
                f"pgvector is in a schema that {role} may not use. Have its owner run `{grant}`."
            )
        connection.exec_driver_sql(grant.replace("%", "%%"))


def _create_extension(connection: sa.Connection) -> None:
    """The one step for which owning the database may not be enough."""
    try:
        connection.exec_driver_sql("CREATE EXTENSION IF NOT EXISTS vector")
    except DatabaseError as error:
        if not isinstance(error.__cause__, InsufficientPrivilege):
            raise
        raise DatabaseError(
            "This role may not add pgvector to the database. "
            "Have a superuser run `CREATE EXTENSION vector` in it."
        ) from error
