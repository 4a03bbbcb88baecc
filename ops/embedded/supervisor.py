"""The embedded services of one home, behind one object."""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from pathlib import Path

from minutebook.ops.embedded.home import Home
from minutebook.ops.embedded.postgres import Postgres
from minutebook.ops.embedded.service import ServiceStatus
from minutebook.ops.embedded.valkey import Valkey
from minutebook.ops.embedded.workers import Workers
from minutebook.ops.errors import writing_to


class EmbeddedServices:
    """One home's services. Each method is safe in several processes at once, and after a crash."""

    def __init__(self, home: Path) -> None:
        self._home = Home(home)
        self._postgres = Postgres(self._home)
        self._valkey = Valkey(self._home)
        self._workers = Workers(self._home)
        self._services = self._postgres, self._valkey, self._workers

    def database(self) -> str:
        """Start Postgres unless it is running, and return the owner's libpq URL."""
        with self._home.prepared():
            self._postgres.ensure()
        return self._postgres.url

    def broker(self) -> str:
        """Start Valkey unless it is running, and return its Celery URL."""
        with self._home.prepared():
            self._valkey.ensure()
        return self._valkey.url

    def workers(
        self, command: Sequence[str], environment: Mapping[str, str], identity: str
    ) -> None:
        """Start a group of workers unless one is running, without waiting for it to be ready.

        A group that was started under another `identity` is replaced. `environment` is the whole
        of the command's environment, and its working folder is inside the home.
        """
        with self._home.prepared():
            self._workers.ensure(command, environment, identity)

    def status(self) -> dict[str, ServiceStatus]:
        """Return each service's status. It starts nothing and writes nothing."""
        return {service.name: service.status() for service in self._services}

    def stop(self) -> None:
        """Stop all the services, workers first."""
        with writing_to(self._home.path, "MINUTEBOOK_HOME"):
            for service in reversed(self._services):
                # With no folder, the home was never used, or was deleted under its services.
                with service.lock() if self._home.run.exists() else nullcontext():
                    service.stop()
            self._home.remove_link()
