"""`connect`: a client on the database in this process, or on a server over HTTP."""

from contextlib import AbstractContextManager
from dataclasses import dataclass

from minutebook.daemon.bootstrap import Installation
from minutebook.daemon.client.agent import Agent
from minutebook.daemon.client.backend import Backend, Disconnected, Local
from minutebook.daemon.session import Settings
from minutebook.events.errors import MinutebookError
from minutebook.workers.isolation.confinement import bypasses


@dataclass(frozen=True)
class Client(AbstractContextManager["Client"]):
    """A connection. Threads may share it."""

    _backend: Backend
    _settings: Settings

    def agent(self, name: str) -> Agent:
        """The agent of this name. The first write to it creates it."""
        return Agent(self._backend, name, self._settings)

    def close(self) -> None:
        """Drop this process's connections, and its idle sandboxes. The services go on."""
        from minutebook.workers.isolation.isolator import kept

        kept.close()
        self._backend.close()

    def __exit__(self, *_: object) -> None:
        self.close()


def connect(url: str | None = None, key: str | None = None) -> Client:
    """Connect to a server; or with no URL, to the database that the settings name.

    If they name none, the embedded services start.
    """
    installation = Installation.load(guest=True)
    if bypasses.is_confined():
        return Client(Disconnected(), installation.settings)
    if url is not None:
        from minutebook.daemon.client.remote import Remote

        installation.observe()
        return Client(Remote(url, key), installation.settings)
    if key is not None:
        raise MinutebookError("A key is for a server. Give its URL too: connect(url, key).")
    return Client(Local(installation.session(), installation.close), installation.settings)
