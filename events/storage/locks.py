"""Advisory locks on agents. Each belongs to a connection, so a process that dies frees its own."""

from enum import IntEnum

import sqlalchemy as sa


class Lock(IntEnum):
    DRIVING = 0x6D696E75
    HANDLERS = 0x68616E64
    RUN = 0x72756E73
    """Held by a detached run's process. It locks the run's id, and not the agent's."""
    RERUNS = 0x72657275
    """Held by the mailbox of each worker that reruns the agent's handlers for servers."""
    WAITING = 0x77616974
    """Held while a server waits for such a worker. It locks the address of the server's mailbox."""
    WEBHOOKS = 0x686F6F6B
    """Held by the transaction that queues messages, for all agents at once."""
    COPYING = 0x636F7079
    """Shared by promotions out of a family, and held alone by its erasure. It locks the family."""


_HOLDERS = sa.text("""
    SELECT pid FROM pg_locks JOIN pg_database ON pg_database.oid = database
    WHERE locktype = 'advisory' AND datname = current_database()
        AND classid = :lock AND objid = :agent AND objsubid = 2
""")


def hold_shared(connection: sa.Connection, lock: Lock, agent: int) -> None:
    """Take a lock that others may hold too, and keep it until the connection closes."""
    connection.execute(sa.select(sa.func.pg_advisory_lock_shared(lock.value, agent)))


def is_held(connection: sa.Connection, lock: Lock, agent: int) -> bool:
    return bool(holders(connection, lock, agent))


def holders(connection: sa.Connection, lock: Lock, agent: int) -> list[int]:
    """Return the ids of the server processes whose connections hold a lock."""
    return list(connection.scalars(_HOLDERS, {"lock": lock.value, "agent": agent}))
