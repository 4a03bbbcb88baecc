"""The run's Postgres: a primary whose clock can be moved, and that can fail over to a standby."""

import os
import shutil
import signal
import subprocess
import threading
from contextlib import contextmanager, suppress

import psycopg

from minutebook.ops.embedded.processes import script, server_environment
from minutebook.ops.embedded.programs import program
from tests.chaos.infrastructure.waiting import eventually

PORT, SPARE_PORT = 25432, 25433
"""The spare one only names a Unix socket, for a server that the product cannot reach."""

# They come before the built-in ones on the search path. The offset is in a file, which no outage or
# failover touches.
_CLOCK = """
    CREATE FUNCTION public.{name}() RETURNS timestamptz {volatility} SECURITY DEFINER
    RETURN pg_catalog.{name}() + CAST(pg_read_file('{offset}') AS interval)
"""
_STREAMING = "SELECT 1 FROM pg_stat_replication WHERE state = 'streaming'"
_RECEIVING = "SELECT 1 FROM pg_stat_wal_receiver"


class Postgres:
    """The suite's own connections go by Unix sockets, which no fault cuts."""

    def __init__(self, cluster, password):
        self._cluster, self._folder, self._password = cluster, cluster.folder, password
        self._data, self._spare = cluster.disk.folder / "data", cluster.disk.folder / "spare"
        self._programs = program("postgres").parent
        self._connection, self._querying = None, threading.Lock()

    def start(self):
        self._data.mkdir(mode=0o700)
        (password := self._folder / "password").write_text(self._password)
        options = ["--username=postgres", f"--pwfile={password}", "--auth-local=trust"]
        options += ["--auth-host=scram-sha-256", "--set=scram_iterations=1"]
        options += ["--encoding=UTF8", "--locale=C", "--no-sync"]
        # Small segments, so that a full disk strikes the write-ahead log as well as the tables.
        options += ["--data-checksums", "--wal-segsize=1"]
        initdb = self._command("initdb", self._data, options)
        subprocess.run(initdb, env=server_environment(), check=True, stdout=subprocess.DEVNULL)
        with (self._data / "pg_hba.conf").open("a") as rules:
            print("host all all samenet scram-sha-256", file=rules)
        address = self._cluster.network.address("postgres")
        self._cluster.serve("postgres", "postgres", self._server(self._data, PORT, address))
        self.await_ready()
        offset = self._set_clock("0")
        for name, volatility in (("clock_timestamp", "VOLATILE"), ("now", "STABLE")):
            with self.connect() as connection:
                connection.execute(_CLOCK.format(name=name, volatility=volatility, offset=offset))

    def close(self):
        if self._connection:
            self._connection.close()

    def url(self, port=PORT):
        return f"postgresql://postgres@/postgres?host={self._folder}&port={port}"

    def connect(self, port=PORT):
        return psycopg.connect(self.url(port), autocommit=True)

    def query(self, statement, *parameters):
        """The rows, or none while Postgres is down."""
        with self._querying, suppress(psycopg.Error):
            if not self._is_connected():
                self._connection = self.connect()
            return self._connection.execute(statement, parameters or None).fetchall()
        return []

    def await_ready(self):
        self._await(lambda: self.query("SELECT 1"))

    @contextmanager
    def clock_moved(self, days):
        self._set_clock(f"{days} days")
        try:
            yield
        finally:
            self._set_clock("0")

    @contextmanager
    def failing_over(self, look):
        """A standby streams until the block, falls behind in it, and then replaces the primary.

        `look` is given a URL of the promoted standby before anything writes to it, and then one of
        the old primary.
        """
        with self._cluster.disk.reserved:
            self._await(self._take_base_backup)
            with self._spare_server(), self.connect(SPARE_PORT) as standby:
                self._await(lambda: self.query(_STREAMING))
                standby.execute("ALTER SYSTEM RESET primary_conninfo")
                standby.execute("SELECT pg_reload_conf()")
                self._await(lambda: not standby.execute(_RECEIVING).fetchall())
                yield
                self._promote(standby, look)
            with self._spare_server():
                look(self.url(SPARE_PORT))
            shutil.rmtree(self._spare)

    def _is_connected(self):
        with suppress(psycopg.Error):
            return bool(self._connection and self._connection.execute(";"))
        return False

    def _take_base_backup(self):
        shutil.rmtree(self._spare, ignore_errors=True)
        options = ["--checkpoint=fast", "--write-recovery-conf", "--no-sync", "--no-manifest"]
        command = [self._programs / "pg_basebackup", "-d", self.url(), "-D", self._spare, *options]
        done = subprocess.run(command, env=server_environment(), check=False, capture_output=True)
        return not done.returncode

    def _promote(self, standby, look):
        """It takes the primary's address by taking its folder."""
        with self._cluster.services["postgres"].killed():
            assert standby.execute("SELECT pg_promote()").fetchone() == (True,)
            look(self.url(SPARE_PORT))
            assert self._cluster.services["spare"].stop(signal.SIGINT)
            old = self._data.rename(self._data.with_name("old"))
            self._spare.rename(self._data)
            old.rename(self._spare)

    @contextmanager
    def _spare_server(self):
        def answers():
            with suppress(psycopg.OperationalError), self.connect(SPARE_PORT):
                return True
            return False

        self._cluster.serve("spare", "postgres", self._server(self._spare, SPARE_PORT, ""))
        try:
            self._await(answers)
            yield
        finally:
            self._cluster.services.pop("spare").stop(signal.SIGINT)

    def _set_clock(self, offset):
        (draft := self._folder / "clock.new").write_text(offset)
        return draft.replace(self._folder / "clock")

    def _server(self, data, port, address):
        settings = {
            "listen_addresses": address,
            "port": port,
            "unix_socket_directories": self._folder,
            "search_path": "public,pg_catalog",
            "shared_buffers": "32MB",
            "max_wal_size": "8MB",
            "min_wal_size": "2MB",
            "wal_keep_size": "16MB",
            "wal_retrieve_retry_interval": "200ms",
            "wal_writer_delay": "10s",  # What a commit has not flushed, a kill should lose.
            "log_checkpoints": "off",
        }
        return self._command("postgres", data, [f"--{n}={value}" for n, value in settings.items()])

    def _command(self, name, data, options):
        as_nobody = script("unprivileged.py", str(data)) if os.geteuid() == 0 else []
        return [*as_nobody, self._programs / name, "-D", data, *options]

    def _await(self, condition):
        assert eventually(condition), f"See the logs in {self._folder}."
