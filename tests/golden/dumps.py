"""A golden log: raw rows as one release stored them, and what that release read from them."""

import gzip
import json
from collections import Counter
from pathlib import Path

import psycopg
from alembic import command
from alembic.config import Config

from minutebook import migrations
from minutebook.events.storage import database

FOLDER = Path(__file__).parent
_TABLES = """
    SELECT tablename FROM pg_tables
    WHERE schemaname = 'minutebook' AND tablename NOT IN ('alembic_version', 'installation')
    ORDER BY tablename
"""
_IDENTITIES = """
    SELECT table_name, column_name FROM information_schema.columns
    WHERE table_schema = 'minutebook' AND is_identity = 'YES'
"""
_OUTCOMES = ("identical", "diverged", "erased", "unreplayable")


def dump(url):
    """Each table in COPY's text form, under a line of column names."""
    tables = {}
    with psycopg.connect(url) as connection:
        for (table,) in connection.execute(_TABLES).fetchall():
            with connection.cursor().copy(f"COPY minutebook.{table} TO STDOUT (HEADER)") as copy:
                tables[table] = b"".join(copy).decode()
    return tables


def restore(url, tables):
    with psycopg.connect(url) as connection:
        connection.execute("SET session_replication_role = replica")  # So any order will do.
        for table, rows in tables.items():
            statement = f"COPY minutebook.{table} FROM STDIN (HEADER MATCH)"
            with connection.cursor().copy(statement) as copy:
                copy.write(rows)
        for table, column in connection.execute(_IDENTITIES).fetchall():
            sequence = f"pg_get_serial_sequence('minutebook.{table}', '{column}')"
            connection.execute(f"SELECT setval({sequence}, max({column})) FROM minutebook.{table}")


def migrate(url, revision):
    with database.connect(url, owner=True, pooled=False).begin() as connection:
        connection.exec_driver_sql("CREATE SCHEMA minutebook")
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", str(Path(migrations.__file__).parent))
        command.upgrade(config, revision)


def load(url, golden):
    """Fill an empty database as the release left it."""
    migrate(url, golden["schema"])
    restore(url, golden["tables"])


def write(release, golden):
    text = json.dumps(golden, indent=1).encode()
    (FOLDER / f"{release}.json.gz").write_bytes(gzip.compress(text, mtime=0))


def read(path):
    return json.loads(gzip.decompress(path.read_bytes()))


def types(cli, agent):
    return dict(Counter(event["type"] for event in cli.log(agent)))


def digests(cli, agent):
    """By version."""
    latest = cli("show", agent)["version"]
    return [cli("show", agent, "--at", version)["digest"] for version in range(latest + 1)]


def replays(cli, agent):
    report = cli("replay", agent, "--all", "--code", "recorded")
    return {outcome: report[outcome] for outcome in _OUTCOMES}
