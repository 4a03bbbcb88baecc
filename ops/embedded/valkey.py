"""The embedded broker. It stores nothing on disk: Postgres owns the jobs."""

import socket

import psutil

from minutebook.ops.embedded.home import Home
from minutebook.ops.embedded.processes import server_environment
from minutebook.ops.embedded.programs import program
from minutebook.ops.embedded.service import EmbeddedService


class Valkey(EmbeddedService):
    name = "valkey"

    def __init__(self, home: Home) -> None:
        super().__init__(home)
        self._socket = home.sockets / "valkey.sock"
        self.url: str = f"redis+socket://{self._socket}"

    def is_marked(self, process: psutil.Process) -> bool:
        # The mark is its title.
        return " ".join(process.cmdline()).startswith(f"valkey {self.home.mark}")

    def ensure(self) -> None:
        if self._is_ready():
            return
        with self.lock():
            if self._is_ready():
                return
            self.stop()
            self.spawn(
                [
                    str(program("valkey-server")),
                    *("--port", "0"),
                    *("--unixsocket", str(self._socket)),
                    *("--unixsocketperm", "700"),
                    *("--save", ""),
                    *("--appendonly", "no"),
                    *("--proc-title-template", f"valkey {self.home.mark}"),
                ],
                server_environment(),
            )
            if not self.wait_for(self._is_ready):
                raise self.failure()

    def _is_ready(self) -> bool:
        try:
            with socket.socket(socket.AF_UNIX) as client:
                client.settimeout(5)
                client.connect(str(self._socket))
                client.sendall(b"PING\r\n")
                return client.recv(16) == b"+PONG\r\n"
        except OSError:
            return False
