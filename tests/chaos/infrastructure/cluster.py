"""An installation of the run's own: Postgres, the broker, and the means to start processes."""

import os
import secrets
import signal
import sys
from collections import defaultdict
from contextlib import ExitStack, closing, suppress
from dataclasses import replace

import redis

from minutebook.daemon.bootstrap import Installation
from minutebook.events.proofs import checkpoint_store
from minutebook.events.storage import database
from minutebook.ops.embedded.processes import wait_until
from minutebook.ops.embedded.programs import program
from minutebook.ops.settings import Settings
from minutebook.projections.store import Store
from tests.chaos import timeline
from tests.chaos.infrastructure import postgres
from tests.chaos.infrastructure.disk import Disk
from tests.chaos.infrastructure.launcher import ROOT
from tests.chaos.infrastructure.supervised import Service
from tests.chaos.journal import Journal

CLI = "minutebook.daemon.cli:main"
BROKER_PORT, API_PORT = 26379, 28420
"""Each cluster has addresses of its own, so these are free in all of them."""
LEASE_SECONDS = 2
SILENCE_SECONDS = 3
IMPATIENT = f"keepalives_idle=1&keepalives_interval=1&tcp_user_timeout={SILENCE_SECONDS}000"
"""The product waits 25 seconds for a silent peer. With this in its URL, partitions can be short."""


class Cluster:
    """A context manager."""

    def __init__(self, folder, launcher, network):
        self.folder, self.network, self._launcher = folder, network, launcher
        self.journal = Journal(folder / "journal")
        self.services = {}
        self.losses = defaultdict(list)
        """By agent, what each failover took."""
        self._password = secrets.token_hex(16)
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
            self._start_broker()
            self.postgres = stack.enter_context(closing(postgres.Postgres(self, self._password)))
            self.postgres.start()
            assert wait_until(lambda: self.command("PING"), 60), f"See {self.folder}/broker.log"
            home, url = self.folder / "home", self.postgres.url()
            settings = Settings(home=home, database_url=url, workers=0, embedder="none")
            self.installation = Installation(settings)
            stack.callback(self.installation.close)
            self.session = self.installation.session("user:chaos")
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *exception):
        self._stack.close()

    def database_url(self, port=postgres.PORT, options=""):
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

    def serve(self, name, host, command):
        self.supervise(name, host, "tests.chaos.infrastructure.launcher:execute", command)

    def command(self, *words):
        """The broker's answer, or None while it is down."""
        socket = str(self.folder / "broker.sock")
        options = {"unix_socket_path": socket, "password": self._password, "retry": None}
        with suppress(redis.RedisError), redis.Redis(**options) as client:
            return client.execute_command(*words)
        return None

    def failing_over(self, agents):
        """The standby falls behind in this block. What these agents lose goes in `losses`."""
        points = {}

        def look(url):
            store = Store(database.connect(url, pooled=False))
            for name in agents:
                with store.reading(store.find(name)) as memory:
                    if name in points:
                        lost = timeline.read(memory.log, points[name])
                        self.losses[name].append(timeline.Loss(points[name], *lost))
                    else:
                        points[name] = memory.log.size()

        return self.postgres.failing_over(look)

    def sessions(self):
        """One for each home that keeps checkpoints, since each host has its own."""
        homes = {path.parent for path in self.folder.glob(f"*/{checkpoint_store.FILE_NAME}")}
        for home in sorted(homes | {self.installation.settings.home}):
            settings = self.installation.settings.model_copy(update={"home": home})
            yield replace(self.session, facilities=Installation(settings))

    def _start_broker(self):
        flags = ["--bind", self.network.address("broker"), "--port", BROKER_PORT, "--save", ""]
        flags += ["--unixsocket", self.folder / "broker.sock", "--requirepass", self._password]
        self.serve("broker", "broker", [program("valkey-server"), *flags, "--dir", self.folder])

    def _stop(self):
        for name, service in reversed(self.services.items()):
            # Only a Postgres that ends by itself gives its shared memory back.
            if not service.stop(signal.SIGINT if name == "postgres" else signal.SIGKILL):
                print(f"{name} had to be killed.", file=sys.stderr)
