"""The composition root: turns settings into running services. Only this package imports `ops`."""

import getpass
import os
import sys
import weakref
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING

import sqlalchemy as sa

from minutebook.daemon.service.integrity.checkpointing import Checkpointer
from minutebook.daemon.session import Session
from minutebook.events import redaction
from minutebook.events.agents import Agent
from minutebook.events.storage import database
from minutebook.memory.sandbox import Sandbox
from minutebook.migrations.upgrade import is_current, prepare_server, upgrade
from minutebook.ops import telemetry
from minutebook.ops.embedded import (
    EmbeddedServices,
    ServiceStatus,
    api_servers,
    background,
    job_environment,
)
from minutebook.ops.embedded.home import Home
from minutebook.ops.embedded.programs import program
from minutebook.ops.settings import Settings, load_settings
from minutebook.ops.telemetry import collectors
from minutebook.projections.store import Store

if TYPE_CHECKING:
    from minutebook.workers.broker import Broker

_COMMAND = (sys.executable, "-m", "minutebook.daemon.cli")


@dataclass(frozen=True)
class Installation:
    """One set of settings, and the services that they name. Each loads on its first use."""

    settings: Settings
    guest: bool = False
    """Whether this is a user's own process, whose telemetry is theirs to set up."""

    @classmethod
    def load(cls, *, guest: bool = False) -> "Installation":
        settings = load_settings()
        redaction.register_settings(settings.as_variables())
        return cls(settings, guest)

    def observe(self) -> None:
        """Set up spans and metrics.

        A provider can be set only once. So a guest sets none unless it has somewhere to export
        to, and leaves the user free to set theirs later.
        """
        telemetry.configure("minutebook", always=() if self.guest else ("TRACES",))

    def session(self, actor: str | None = None) -> Session:
        self.observe()
        _ = self._checkpointer
        return Session(self.store, actor or _local_user(), self)

    @cached_property
    def store(self) -> Store:
        url = self.database_url()
        engine = database.connect(url)
        with engine.connect() as connection:
            current = is_current(connection)
        if not current:
            upgrade(self.owner())
            engine.dispose()  # Its connection predates the role that it should have taken.
        return Store(engine)

    @cached_property
    def sandbox(self) -> Sandbox:
        from minutebook.workers.sandbox import Bubblewrap, Unconfined

        if self.settings.sandbox == "unsafe-none":
            return Unconfined()
        return Bubblewrap(program("bwrap"))

    @cached_property
    def broker(self) -> "Broker":
        from minutebook.workers.broker import Broker

        broker = Broker(self.broker_url(), self.store.engine)
        broker.check()
        return broker

    def owner(self) -> sa.Engine:
        """Connect with all of the database user's rights, without migrating the schema."""
        return database.connect(self.database_url(), owner=True, pooled=False)

    # What `doctor` asks of the folders that only this package imports.
    prepare_server = staticmethod(prepare_server)
    is_current = staticmethod(is_current)
    reaches_collector = staticmethod(collectors.is_reachable)

    def database_url(self) -> str:
        return self.settings.database_url or self._embedded.database()

    def broker_url(self) -> str:
        return self.settings.broker_url or self._embedded.broker()

    def ensure_workers(self, agent: Agent) -> "Broker":
        if self.settings.workers:
            job_environment.save(self.settings.home, agent.uuid.hex)
        self.up()
        return self.broker

    def up(self) -> None:
        """Start whichever embedded services are wanted and not running."""
        settings = self.settings
        variables = {
            "MINUTEBOOK_HOME": str(settings.home),
            "MINUTEBOOK_DATABASE_URL": self.database_url(),
            "MINUTEBOOK_BROKER_URL": self.broker_url(),
            "MINUTEBOOK_SEALING_KEY": str(settings.sealing_key_file),
            "MINUTEBOOK_SANDBOX": settings.sandbox,
            "MINUTEBOOK_WORKERS": str(settings.workers),
            "MINUTEBOOK_LEASE_SECONDS": str(settings.lease_seconds),
        }
        # Faults in these show here, and not in a log that nobody reads.
        _ = self.broker, self.sandbox
        if settings.workers:
            identity = sha256(repr((variables, _code_stamp())).encode()).hexdigest()
            command = [*_COMMAND, "worker", "--embedded"]
            environment = {**os.environ, **variables, "MINUTEBOOK_CONFIG": os.devnull}
            self._embedded.workers(command, environment, identity)

    def revive(self) -> None:
        """Like `up`, but it leaves alone workers that another command started in its own way."""
        settings, found = self.settings, self.services()
        wanted = {
            "postgres": not settings.database_url,
            "valkey": not settings.broker_url,
            "workers": settings.workers,
        }
        if any(wanted[name] and not found[name].running for name in wanted):
            self.up()

    def drive(self, run: int) -> None:
        self._background(f"run-{run}").ensure([*_COMMAND, "drive", str(run)], self._environment())

    def halt(self, run: int) -> None:
        self._background(f"run-{run}").stop()

    def run_log(self, run: int) -> Path:
        return self._background(f"run-{run}").log

    def api_url(self) -> str | None:
        """Return the URL of this home's newest server, if one is running."""
        return api_servers.newest(Home(self.settings.home))

    def ensure_api(self) -> str:
        """Start a server in the background, on a free port of loopback, unless one is running."""
        if not self.api_url():
            server = self._background("api")
            server.ensure([*_COMMAND, "serve", "--port", "0"], self._environment())
            server.wait_for(lambda: self.api_url() is not None)
        if url := self.api_url():
            return url
        raise self._background("api").failure()

    def serving(self, url: str) -> AbstractContextManager[None]:
        """Let `status` and `down` find this process, as a server."""
        return api_servers.registered(Home(self.settings.home), url)

    def down(self) -> None:
        home = Home(self.settings.home)
        # In this order, since each would restart what comes after it.
        api_servers.stop_all(home)
        background.stop_all(home)
        if (postgres := self.services()["postgres"]).running and postgres.url:
            engine = database.connect(postgres.url, pooled=False)
            Checkpointer(engine, self.settings.home, every=True).close()
        self._embedded.stop()
        job_environment.delete_all(self.settings.home)

    def close(self) -> None:
        """Checkpoint what this process wrote, and drop its connections. The services go on."""
        if checkpointer := vars(self).pop("_checkpointer", None):
            checkpointer.close()
        if "broker" in vars(self):
            self.broker.app.close()
        if "store" in vars(self):
            self.store.engine.dispose()

    def services(self) -> dict[str, ServiceStatus]:
        return self._embedded.status()

    def _background(self, name: str) -> background.Background:
        return background.Background(Home(self.settings.home), name)

    def _environment(self) -> dict[str, str]:
        """Return an environment that gives a process in another folder our settings and imports."""
        paths = filter(None, os.getenv("PYTHONPATH", "").split(os.pathsep))
        imports = os.pathsep.join(str(Path(path).resolve()) for path in paths)
        return {**os.environ, **self.settings.as_variables(), "PYTHONPATH": imports}

    @cached_property
    def _checkpointer(self) -> Checkpointer:
        checkpointer = Checkpointer(self.store.engine, self.settings.home)
        weakref.finalize(self, checkpointer.stop)
        return checkpointer

    @cached_property
    def _embedded(self) -> EmbeddedServices:
        return EmbeddedServices(self.settings.home)


def _local_user() -> str:
    with suppress(KeyError, OSError):
        return f"user:{getpass.getuser()}"
    return f"user:{os.getuid()}"


def _code_stamp() -> tuple[str, str, float]:
    """Return a value that changes with the installed code, so that old workers are replaced."""
    package = Path(__file__).parents[2]
    sources = (
        path
        for name in ("events", "memory", "projections", "workers")
        for path in (package / name).rglob("*.py")
    )
    return sys.executable, str(package), max(path.stat().st_mtime for path in sources)
