"""Advisory locks on agents. Each belongs to a connection, so a process that dies frees its own."""

from enum import IntEnum

import sqlalchemy as sa


class Lock(IntEnum):
    DRIVING = 0x6D696E75
    HANDLERS = 0x68616E64
    RUN = 0x72756E73
    """Held by a detached run's process. It locks the run's id, and not the agent's."""


_HELD = sa.text("""
    SELECT EXISTS (
        SELECT FROM pg_locks JOIN pg_database ON pg_database.oid = database
        WHERE locktype = 'advisory' AND datname = current_database()
            AND classid = :lock AND objid = :agent AND objsubid = 2
    )
""")


def is_held(connection: sa.Connection, lock: Lock, agent: int) -> bool:
    return bool(connection.scalar(_HELD, {"lock": lock.value, "agent": agent}))
