"""A failover's loss without the failover, for tests that stage it at one exact moment."""

from psycopg.sql import SQL, Identifier

from minutebook.projections.folding import rebuild

_REWIND = """
    UPDATE minutebook.heads SET (size, time) = (
        SELECT position, time FROM minutebook.events
        WHERE agent = heads.agent AND position = size - %s
    ) WHERE agent = %s RETURNING size
"""


def lose_events(session, owner, name, count):
    """Leave an agent's log as a replica that is so many events behind would have it."""
    agent = session.store.find(name).id
    owner.execute("SET session_replication_role = replica")
    [size] = owner.execute(_REWIND, [count, agent]).fetchone()
    for table in ("events", "bodies", "decision_keys"):
        delete = SQL("DELETE FROM minutebook.{} WHERE agent = %s AND position > %s")
        owner.execute(delete.format(Identifier(table)), [agent, size])
    with session.writing(name) as tx:
        rebuild.rebuild(tx.log)
