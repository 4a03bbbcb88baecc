"""The index of *general texts*: revisions, and reasons for changes, that have no subject.

An erasure searches them, since they may still mention the subject. A trigger keeps the index.
"""

import sqlalchemy as sa

from minutebook.events.log import Log
from minutebook.events.storage.statements import Statement
from minutebook.events.storage.tables import general_texts

_UNLISTED = """
    SELECT agent, position
    FROM minutebook.events JOIN minutebook.bodies AS body USING (agent, position)
    WHERE agent = :agent AND minutebook.is_about_memory(type) AND minutebook.is_general_text(body)
    EXCEPT SELECT agent, position FROM minutebook.general_texts WHERE agent = :agent
"""
_COUNT_UNLISTED = Statement(f"SELECT count(*) FROM ({_UNLISTED}) AS unlisted")
_LIST = Statement(f"INSERT INTO minutebook.general_texts {_UNLISTED} ON CONFLICT DO NOTHING")


def positions(log: Log, first: int = 1) -> list[int]:
    """Return the positions of a log's general texts, from `first` on."""
    listed = general_texts.c.position
    query = sa.select(listed).where(log.owns_row(general_texts), listed >= first)
    return sorted(log.connection.scalars(query))


def count_unlisted(log: Log) -> int:
    """Count the agent's own events that `general_texts` should list and does not."""
    return int(_COUNT_UNLISTED(log.connection, agent=log.agent.id)[0][0])


def add_unlisted(log: Log) -> None:
    """Add the missing rows to `general_texts`."""
    _LIST(log.connection, agent=log.agent.id)
