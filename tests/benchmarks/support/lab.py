"""Where benchmarks run: durable databases, and installations on them."""

import os
import uuid
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

import psycopg
from psycopg import sql
from psycopg.conninfo import conninfo_to_dict

from minutebook.daemon.bootstrap import Installation
from minutebook.daemon.session import Session
from tests.support.services import Services, scratch_database, variables, with_database

ACTOR = "benchmark"


@dataclass(frozen=True)
class Lab:
    """Where benchmarks run, and at what fraction of their full size."""

    services: Services
    folder: Path
    scale: float = 1.0
    keeps: bool = True
    """False on a server that others share: no database is left on it."""

    def sized(self, full, least=1):
        return max(least, round(full * self.scale))

    @contextmanager
    def database(self):
        """Yield the URL of a new database whose commits wait for the disk."""
        with scratch_database(self.services.database_url) as url:
            with psycopg.connect(url, autocommit=True) as owner:
                owner.execute(
                    sql.SQL("ALTER DATABASE {} RESET synchronous_commit").format(_name(url))
                )
            yield url

    @contextmanager
    def kept(self, name, fill):
        """Yield the URL of a database that `fill(url)` has filled, now or in an earlier run."""
        server = self.services.database_url
        if not self.keeps:
            with self.database() as url:
                fill(url)
                yield url
            return
        with psycopg.connect(server, autocommit=True) as owner:
            if not owner.execute("SELECT 1 FROM pg_database WHERE datname = %s", [name]).fetchone():
                with self.database() as url:
                    fill(url)
                    analyse(url)
                    rename = sql.SQL("ALTER DATABASE {} RENAME TO {}")
                    owner.execute(rename.format(_name(url), sql.Identifier(name)))
        yield with_database(server, name)

    @contextmanager
    def copy_of(self, url):
        with self.database() as copy:
            with psycopg.connect(self.services.database_url, autocommit=True) as owner:
                owner.execute(sql.SQL("DROP DATABASE {}").format(_name(copy)))
                create = sql.SQL("CREATE DATABASE {} TEMPLATE {} STRATEGY file_copy")
                owner.execute(create.format(_name(copy), _name(url)))
            yield copy

    @contextmanager
    def session(self, url, **settings):
        with self.installation(url, **settings) as installation:
            yield Session(installation.store, ACTOR, installation)

    @contextmanager
    def installation(self, url, **settings):
        """Yield an `Installation` on a database. Meanwhile, the environment leads to it."""
        home = self.folder / "homes" / uuid.uuid4().hex[:8]
        chosen = {f"MINUTEBOOK_{name.upper()}": value for name, value in settings.items()}
        with patch.dict(os.environ, variables(url, self.services.broker_url, home) | chosen):
            installation = Installation.load()
            try:
                yield installation
            finally:
                installation.down()
                installation.close()


def _name(url):
    return sql.Identifier(conninfo_to_dict(url)["dbname"])


def analyse(url):
    """Do now what autovacuum would otherwise do in the middle of a measurement."""
    with psycopg.connect(url, autocommit=True) as owner:
        owner.execute("VACUUM ANALYZE")
