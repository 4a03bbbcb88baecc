"""A handler that is bound to an agent, and the storing of its code."""

import os
import threading
from collections import defaultdict
from dataclasses import asdict

from minutebook.daemon.client.backend import Backend
from minutebook.daemon.client.heartbeat import Heartbeat
from minutebook.daemon.service.decisions import code
from minutebook.daemon.session import Settings
from minutebook.events.redaction import environment_secrets
from minutebook.memory.decisions.code import Snapshot
from minutebook.memory.decisions.handlers import Handler


class BoundHandler:
    """A handler, and the agent whose decisions it makes."""

    def __init__(self, backend: Backend, settings: Settings, handler: Handler) -> None:
        self.backend, self.settings, self.handler = backend, settings, handler
        self.heartbeat = Heartbeat(backend, handler.agent)
        self.last_embedder: str | None = None
        """The `embedder` of its latest `Exchange`. The next is likely to need the same."""
        self._stored: tuple[Snapshot, int] | None = None
        self._storing: defaultdict[int, threading.Lock] = defaultdict(threading.Lock)
        """By process, since a forked child lacks the thread that may hold its parent's."""

    def code(self, *, afresh: bool = False) -> int:
        """Store the handler's current code if need be, and return its position."""
        snapshot, stored = self.handler.tracker.snapshot(), self._stored
        if stored and stored[0] is snapshot and not afresh:
            return stored[1]
        with self._storing[os.getpid()]:
            if self._stored is stored or not self._stored:  # No other thread has just done it.
                known = environment_secrets(asdict(snapshot))
                agent = self.handler.agent
                self._stored = (
                    snapshot,
                    self.backend.call(code.store_snapshot, agent, snapshot, known),
                )
        return self.code()
