"""An installation of the run's own: Postgres, the broker, and the means to start processes."""

import os
import secrets
import signal
import subprocess
import sys
from contextlib import ExitStack, suppress

import psycopg
import redis

from minutebook.daemon.bootstrap import Installation
from minutebook.ops.embedded.processes import script, server_environment, wait_until
from minutebook.ops.embedded.programs import program
from minutebook.ops.settings import Settings
from tests.chaos.infrastructure.disk import Disk
from tests.chaos.infrastructure.launcher import ROOT
from tests.chaos.infrastructure.supervised import Service
from tests.chaos.journal import Journal

CLI = "minutebook.daemon.cli:main"
POSTGRES_PORT, BROKER_PORT, API_PORT = 25432, 26379, 28420
LEASE_SECONDS = 2
SILENCE_SECONDS = 3
IMPATIENT = f"keepalives_idle=1&keepalives_interval=1&tcp_user_timeout={SILENCE_SECONDS}000"
"""The product waits 25 seconds for a silent peer. With this in its URL, partitions can be short."""


class Cluster:
    """A context manager. The suite's own connections go by Unix sockets, which no fault cuts."""

    def __init__(self, folder, launcher, network):
        self.folder, self.network, self._launcher = folder, network, launcher
        self.journal = Journal(folder / "journal")
        self.services = {}
        self._password = secrets.token_hex(16)
        self._direct = f"postgresql://postgres@/postgres?host={folder}&port={POSTGRES_PORT}"
        broker = f"redis://:{self._password}@{network.address('broker')}:{BROKER_PORT}"
        self.environment = {
            "MINUTEBOOK_CONFIG": os.devnull,
            "MINUTEBOOK_DATABASE_URL": self.database_url(options=IMPATIENT),
            "MINUTEBOOK_BROKER_URL": broker,
            "MINUTEBOOK_WORKERS": "0",
            "MINUTEBOOK_LEASE_SECONDS": str(LEASE_SECONDS),
            "MINUTEBOOK_EMBEDDER": "none",
            "CHAOS_JOURNAL": str(self.journal.path),
            "PYTHONPATH": os.pathsep.join(filter(None, [os.getenv("PYTHONPATH"), str(ROOT)])),
        }

    def __enter__(self):
        with ExitStack() as stack:
            self.disk = stack.enter_context(Disk(self.folder / "disk"))
            stack.callback(self._stop)
            self._start_postgres()
            self._start_broker()
            self.await_postgres()
            assert wait_until(lambda: self.command("PING"), 60), f"See {self.folder}/broker.log"
            settings = Settings(home=self.folder / "home", database_url=self._direct, workers=0)
            self.installation = Installation(settings)
            stack.callback(self.installation.close)
            self.session = self.installation.session("user:chaos")
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *exception):
        self._stack.close()

    def database_url(self, port=POSTGRES_PORT, options=""):
        address = self.network.address("postgres")
        return f"postgresql://postgres:{self._password}@{address}:{port}/postgres?{options}"

    def launch(self, name, host, function, arguments):
        return self._launcher.start(
            function,
            arguments,
            environment=self.environment | {"MINUTEBOOK_HOME": str(self.folder / host)},
            log=self.folder / f"{name}.log",
            namespace=self.network.namespace(host),
        )

    def supervise(self, name, host, function, arguments):
        """`arguments` may be a function of the number of earlier starts."""
        given = arguments if callable(arguments) else lambda _: arguments
        self.services[name] = Service(lambda n: self.launch(name, host, function, given(n)))

    def query(self, statement, *parameters):
        """The rows, or none while Postgres is down."""
        with suppress(psycopg.Error), psycopg.connect(self._direct, autocommit=True) as connection:
            return connection.execute(statement, parameters or None).fetchall()
        return []

    def command(self, *words):
        """The broker's answer, or None while it is down."""
        socket = str(self.folder / "broker.sock")
        options = {"unix_socket_path": socket, "password": self._password, "retry": None}
        with suppress(redis.RedisError), redis.Redis(**options) as client:
            return client.execute_command(*words)
        return None

    def await_postgres(self):
        assert wait_until(lambda: self.query("SELECT 1"), 60), f"See {self.folder}/postgres.log"

    def _start_postgres(self):
        data, postgres = self.disk.folder / "data", program("postgres")
        data.mkdir(mode=0o700)
        as_nobody = script("unprivileged.py", str(data)) if os.geteuid() == 0 else []
        (password := self.folder / "password").write_text(self._password)
        options = ["--username=postgres", f"--pwfile={password}", "--auth-local=trust"]
        options += ["--auth-host=scram-sha-256", "--encoding=UTF8", "--locale=C", "--no-sync"]
        # Small segments, so that a full disk strikes the write-ahead log as well as the tables.
        options += ["--data-checksums", "--wal-segsize=1"]
        initdb = [*as_nobody, postgres.with_name("initdb"), "-D", data, *options]
        subprocess.run(initdb, env=server_environment(), check=True, stdout=subprocess.DEVNULL)
        with (data / "pg_hba.conf").open("a") as rules:
            print("host all all samenet scram-sha-256", file=rules)
        settings = {
            "listen_addresses": self.network.address("postgres"),
            "port": POSTGRES_PORT,
            "unix_socket_directories": self.folder,
            "shared_buffers": "32MB",
            "max_wal_size": "8MB",
            "min_wal_size": "2MB",
            "wal_writer_delay": "10s",  # What a commit has not flushed, a kill should lose.
            "log_checkpoints": "off",
        }
        flags = [f"--{name}={value}" for name, value in settings.items()]
        self._serve("postgres", [*as_nobody, postgres, "-D", data, *flags])

    def _start_broker(self):
        flags = ["--bind", self.network.address("broker"), "--port", BROKER_PORT, "--save", ""]
        flags += ["--unixsocket", self.folder / "broker.sock", "--requirepass", self._password]
        self._serve("broker", [program("valkey-server"), *flags, "--dir", self.folder])

    def _serve(self, host, command):
        self.supervise(host, host, "tests.chaos.infrastructure.launcher:execute", command)

    def _stop(self):
        for name, service in reversed(self.services.items()):
            # Only a Postgres that ends by itself gives its shared memory back.
            if not service.stop(signal.SIGINT if name == "postgres" else signal.SIGKILL):
                print(f"{name} had to be killed.", file=sys.stderr)
