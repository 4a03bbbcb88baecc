"""The embedded services of one home, behind one object."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from minutebook.ops.embedded.home import Home
from minutebook.ops.embedded.postgres import Postgres
from minutebook.ops.embedded.valkey import Valkey
from minutebook.ops.embedded.workers import Workers
from minutebook.ops.errors import SetupError, writing_to


@dataclass(frozen=True)
class ServiceStatus:
    running: bool
    pid: int | None
    log: Path
    url: str | None
    """The service's address. The workers have none."""


class EmbeddedServices:
    """One home's services. Each method is safe in several processes at once, and after a crash."""

    def __init__(self, home: Path) -> None:
        self._home = Home(home)
        self._postgres = Postgres(self._home)
        self._valkey = Valkey(self._home)
        self._workers = Workers(self._home)
        self._services = {
            service.name: service for service in (self._postgres, self._valkey, self._workers)
        }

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
        urls = {self._postgres.name: self._postgres.url, self._valkey.name: self._valkey.url}
        report = {}
        for name, service in self._services.items():
            main = service.main_process()
            pid = main.pid if main else None
            report[name] = ServiceStatus(pid is not None, pid, service.log, urls.get(name))
        return report

    def stop(self, *names: str) -> None:
        """Stop the named services, or all, workers first."""
        if unknown := set(names) - self._services.keys():
            raise SetupError(
                f"There is no service named {min(unknown)!r}. Use {', '.join(self._services)}."
            )
        with writing_to(self._home.path, "MINUTEBOOK_HOME"):
            for service in reversed(self._services.values()):
                if names and service.name not in names:
                    continue
                if self._home.run.exists():
                    with service.lock():
                        service.stop()
                else:  # The home was never used, or was deleted under its services.
                    service.stop()
            if not names:
                self._home.remove_link()
