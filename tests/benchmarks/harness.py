"""What benchmarks share: durable databases, a big log loaded in bulk, and timing in turns."""

import os
import subprocess
import sys
import time
import uuid
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from statistics import median
from unittest.mock import patch

import psycopg
from psycopg import sql
from psycopg.conninfo import conninfo_to_dict

from minutebook.daemon.bootstrap import Installation
from minutebook.daemon.session import Session
from minutebook.events import bulk
from minutebook.events.encoding import encode
from minutebook.events.envelope import SALT_BYTES, Envelope, body_hash
from minutebook.events.records import Body, Stored
from minutebook.events.storage.tables import heads
from minutebook.projections.folding.fold import fold
from minutebook.projections.folding.writes import apply
from tests.support.services import Services, scratch_database, variables, with_database

ACTOR = "benchmark"
_BATCH = 10_000
_TICK = timedelta(microseconds=10)


# A child's `ru_maxrss` starts from its parent's, so the child reports its own peak.
_WEIGHED = """
import pathlib, sys
from minutebook.daemon.cli import main
assert main(sys.argv[1:]) == 0
print(pathlib.Path("/proc/self/status").read_text())
"""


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


def peak_megabytes(*command):
    """The most memory that a `minutebook` command held."""
    done = subprocess.run(
        [sys.executable, "-c", _WEIGHED, *command], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return high_water(done.stdout)


def high_water(status):
    """Megabytes, from the text of Linux's /proc/PID/status."""
    return int(status.rpartition("VmHWM:")[2].split()[0]) / 1024


class BulkLog:
    """Appends through COPY. Hashes and projections are the real ones; there are no subjects."""

    def __init__(self, tx):
        self._tx, self._events, self._writes = tx, [], []
        self.size = tx.log.size()
        self.time = next(tx.log.stored(None, self.size)).envelope.time

    def append(self, event, cause=None):
        """Return the event's position."""
        self.size, self.time = self.size + 1, self.time + _TICK
        facts, fields = event.split()
        body = Body(os.urandom(SALT_BYTES), (), encode(fields)) if fields else None
        envelope = Envelope(
            *(self._tx.agent.uuid, self.size, self.time, cause),
            *(event.type_name, event.type_version, ACTOR, None),
            *(encode(facts), body and body_hash(*body)),
        )
        self._events.append(Stored(envelope, envelope.leaf_hash(), body))
        self._writes += fold(self.size, event)
        if len(self._events) == _BATCH:
            self.flush()
        return self.size

    def flush(self):
        connection, agent = self._tx.connection, self._tx.agent
        bulk.insert(connection, agent, self._events)
        apply(connection, agent.id, self._writes)
        head = heads.update().where(heads.c.agent == agent.id)
        connection.execute(head.values(size=self.size, time=self.time))
        self._events, self._writes = [], []


@contextmanager
def bulk_log(store, name):
    """Yield a `BulkLog` for an agent, and commit what is appended to it."""
    with store.writing(store.find_or_create(name, ACTOR), ACTOR) as tx:
        log = BulkLog(tx)
        yield log
        log.flush()


def in_turns(*rivals, rounds, warm_up=5):
    """The median milliseconds of each function.

    They take turns, in alternating order, so that a busy machine slows all of them alike.
    """
    times = [[] for _ in rivals]
    turns = list(zip(rivals, times, strict=True))
    for _ in range(warm_up + rounds):
        for rival, own in turns:
            started = time.perf_counter()
            rival()
            own.append(1000 * (time.perf_counter() - started))
        turns.reverse()
    return [median(own[warm_up:]) for own in times]
