"""Serves the API on uvicorn."""

import socket
from types import FrameType

import uvicorn
from fastapi import FastAPI

from minutebook.events.errors import MinutebookError

_GRACE_SECONDS = 8
_KEEP_ALIVE_SECONDS = 75  # Longer than clients and proxies keep theirs, so that they close first.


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
