"""The long-running daemon: the API on uvicorn, and the maintenance that runs beside it."""

import logging
import socket
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from types import FrameType

import uvicorn
from fastapi import FastAPI

from minutebook.daemon.api import idempotency
from minutebook.daemon.service.integrity.checkpointing import Checkpointer
from minutebook.daemon.service.rulebooks import detached
from minutebook.daemon.session import Session
from minutebook.events.errors import MinutebookError
from minutebook.events.redaction import redact
from minutebook.workers import periodic

_UPKEEP_SECONDS = 3.0
_GRACE_SECONDS = 8
_KEEP_ALIVE_SECONDS = 75  # Longer than clients and proxies keep theirs, so that they close first.

_logger = logging.getLogger(__name__)


class Server(uvicorn.Server):
    def __init__(self, app: FastAPI) -> None:
        config = uvicorn.Config(
            app,
            log_config=None,
            access_log=False,  # A query can name a subject.
            server_header=False,
            ws="none",
            timeout_keep_alive=_KEEP_ALIVE_SECONDS,
            timeout_graceful_shutdown=_GRACE_SECONDS,
        )
        super().__init__(config)
        self._app = app

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        """Finish the requests under way, and return. A second signal does not wait for them."""
        self.force_exit, self.should_exit = self.should_exit, True
        self._app.state.streams.closing = True


def listen(host: str, port: int) -> socket.socket:
    try:
        family, kind, protocol, _, address = socket.getaddrinfo(
            host, port, type=socket.SOCK_STREAM
        )[0]
        # With the protocol named, asyncio turns Nagle off, which would cost 40 ms a request.
        bound = socket.create_server(address, family=family)
        return socket.socket(family, kind, protocol, bound.detach())
    except (OSError, UnicodeError) as error:
        cause = str(getattr(error, "strerror", error)).partition(" (while")[0]
        raise MinutebookError(
            f"Cannot listen on {host}:{port}: {cause}. Choose another --host or --port."
        ) from error


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


@contextmanager
def maintenance(session: Session) -> Iterator[None]:
    """In the background, checkpoint, restart dead services, resume runs, and drop stale keys."""
    known: set[str] = set()

    def maintain() -> None:
        nonlocal known
        problems = set(_run_tasks(session))
        for problem in problems - known:
            _logger.warning("%s", problem)
        known = problems

    checkpointer = Checkpointer(session.store.engine, session.facilities.settings.home, every=True)
    with closing(checkpointer), periodic.every(_UPKEEP_SECONDS, maintain, at_once=True):
        yield


def _run_tasks(session: Session) -> Iterator[str]:
    """Run each maintenance task and yield its error, if any. A failure stops no other task."""
    for task in (
        session.facilities.revive,
        partial(detached.resume_all, session),
        partial(idempotency.expire, session.store.engine),
    ):
        try:
            task()
        except (MinutebookError, OSError) as error:
            yield redact(str(error))
