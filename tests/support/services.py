"""A real Postgres and broker for the tests: the user's, else containers, else the embedded ones."""

import os
import uuid
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from urllib.parse import parse_qsl, quote, urlencode, urlsplit

import psycopg
from psycopg import sql

from minutebook.ops.embedded import EmbeddedServices

POSTGRES_IMAGE = "pgvector/pgvector:0.8.1-pg18"
VALKEY_IMAGE = "valkey/valkey:9"


@dataclass(frozen=True)
class Services:
    database_url: str
    broker_url: str


@contextmanager
def backing_services(folder):
    """Yield `Services`, and stop whatever was started for them. `folder` is the embedded home."""
    database, broker = _configured("DATABASE_URL"), _configured("BROKER_URL")
    with ExitStack() as stack:
        if database and broker:
            yield Services(database, broker)
        elif _docker_answers():
            yield Services(
                database or stack.enter_context(_postgres_container()),
                broker or stack.enter_context(_valkey_container()),
            )
        else:
            embedded = EmbeddedServices(folder)
            stack.callback(embedded.stop)
            yield Services(database or embedded.database(), broker or embedded.broker())


@contextmanager
def scratch_database(url):
    """Yield the URL of a new, empty database on the server at `url`, and then drop it."""
    name = f"minutebook_test_{uuid.uuid4().hex}"
    _execute(url, "CREATE DATABASE {} TEMPLATE template0 ENCODING 'UTF8'", name)
    try:
        _execute(url, "ALTER DATABASE {} SET synchronous_commit = off", name)
        yield with_database(url, name)
    finally:
        _execute(url, "DROP DATABASE IF EXISTS {} WITH (FORCE)", name)


def variables(database_url, broker_url, home):
    """The settings that tests run under, as environment variables."""
    return {
        "MINUTEBOOK_HOME": str(home),
        "MINUTEBOOK_CONFIG": os.devnull,
        "MINUTEBOOK_DATABASE_URL": database_url,
        "MINUTEBOOK_BROKER_URL": broker_url,
        "MINUTEBOOK_MODEL": "none",
        "MINUTEBOOK_WORKERS": "2",
        "MINUTEBOOK_LEASE_SECONDS": "5",
    }


def _configured(name):
    return os.environ.get(f"MINUTEBOOK_TEST_{name}") or os.environ.get(f"MINUTEBOOK_{name}")


def _execute(url, statement, database):
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(sql.SQL(statement).format(sql.Identifier(database)))


def with_database(url, name):
    parts = urlsplit(url)
    options = [(key, value) for key, value in parse_qsl(parts.query) if key != "dbname"]
    query = urlencode(options, safe="/", quote_via=quote)
    return f"{parts.scheme}://{parts.netloc}/{name}?{query}".removesuffix("?")


def _docker_answers():
    import docker

    try:
        with closing(docker.from_env(timeout=5)) as client:
            return client.ping()
    except (docker.errors.DockerException, OSError):
        return False


@contextmanager
def _postgres_container():
    from testcontainers.community.postgres import PostgresContainer

    with PostgresContainer(POSTGRES_IMAGE, driver=None) as container:
        yield container.get_connection_url()


@contextmanager
def _valkey_container():
    from testcontainers.community.redis import RedisContainer

    with RedisContainer(VALKEY_IMAGE) as container:
        host, port = container.get_container_host_ip(), container.get_exposed_port(container.port)
        yield f"redis://{host}:{port}/0"


def set_variables(patch, values):
    for variable, value in values.items():
        patch.setenv(variable, value)
