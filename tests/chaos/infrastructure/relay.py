"""A TCP relay that can lose a reply: the server has done the work, and the client never hears."""

import socket
import threading
from contextlib import suppress


class Relay:
    def __init__(self, host, port, *, reply):
        """Relay to a server, from another port of its address. `reply` marks the ones to lose."""
        self._server, self._reply = (host, port), reply
        self._listener = socket.create_server((host, 0))
        self.port = self._listener.getsockname()[1]
        self._doomed = threading.Semaphore(0)
        self.lost = 0

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *exception):
        _hang_up(self._listener)
        self._listener.close()

    def lose(self, count):
        """Cut a connection in place of each of the next replies."""
        self._doomed.release(count)

    def _accept(self):
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                threading.Thread(target=self._join, args=[client], daemon=True).start()

    def _join(self, client):
        with suppress(OSError), client, socket.create_connection(self._server) as server:
            asking = threading.Thread(target=self._copy, args=[client, server, None], daemon=True)
            asking.start()
            self._copy(server, client, self._reply)
            asking.join()

    def _copy(self, source, sink, mark):
        with suppress(OSError):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := source.recv(1 << 16):
                if mark and mark in data and self._doomed.acquire(blocking=False):
                    self.lost += 1
                    break
                sink.sendall(data)
        _hang_up(source)
        _hang_up(sink)


def _hang_up(connection):
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)
