"""Other people's servers, run on loopback for the length of a test."""

import socket
import subprocess
from contextlib import contextmanager

from minutebook.ops.embedded.processes import wait_until


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def serving(command, port):
    """Yield the process, once it listens on the port."""

    def listens():
        with socket.socket() as client:
            return client.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen([*map(str, command)]) as process:
        try:
            assert wait_until(listens, 30)
            yield process
        finally:
            process.kill()
