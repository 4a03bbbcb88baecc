"""Messages between processes, by LISTEN and NOTIFY. No table holds one, so none outlives its use.

A message to a mailbox that is closed is dropped.
"""

import select
from collections import deque
from contextlib import suppress

import psycopg
import sqlalchemy as sa

from minutebook.events.errors import DatabaseError

_PIECE = 7_900
"""A notification holds under 8,000 bytes."""
# One transaction's notifications arrive together and in order. Equal ones would be sent only once,
# so each begins with the number of those that follow it.
_SEND = sa.text("SELECT pg_notify(:channel, piece) FROM unnest(CAST(:pieces AS text[])) AS piece")


class Mailbox:
    """Has a connection of its own, outside the pool, whose locks end when it is closed."""

    def __init__(self, engine: sa.Engine, address: int | None = None) -> None:
        """The default address is the process id of the connection's server process."""
        self.connection = engine.connect().execution_options(isolation_level="AUTOCOMMIT")
        driver = self.connection.connection.driver_connection
        assert driver
        self.connection.detach()
        self._socket: int = driver.fileno()
        self._pieces: list[str] = []
        self._messages: deque[str] = deque()
        driver.add_notify_handler(self._collect)
        own = sa.select(sa.func.pg_backend_pid())
        self.address: int = address or self.connection.execute(own).scalar_one()
        self.connection.exec_driver_sql(f"LISTEN {_channel(self.address)}")

    def send(self, address: int, message: str) -> None:
        """Send a text of ASCII characters."""
        starts = range(0, len(message), _PIECE)
        pieces = [
            f"{len(starts) - n} {message[at : at + _PIECE]}" for n, at in enumerate(starts, 1)
        ]
        self.connection.execute(_SEND, {"channel": _channel(address), "pieces": pieces})

    def receive(self, seconds: float) -> str | None:
        """Return the next message, or None if none has come. It waits for `seconds` at most."""
        if not self._messages:
            socket = select.poll()
            socket.register(self._socket, select.POLLIN)
            socket.poll(seconds * 1000)
            self.connection.execute(sa.select(1))  # The driver reads what has come.
        return self._messages.popleft() if self._messages else None

    def close(self) -> None:
        with suppress(DatabaseError):
            self.connection.close()

    def _collect(self, notification: psycopg.Notify) -> None:
        following, _, piece = notification.payload.partition(" ")
        self._pieces.append(piece)
        if following == "0":
            self._messages.append("".join(self._pieces))
            self._pieces.clear()


def _channel(address: int) -> str:
    return f"minutebook_{address}"
