"""Writes a long log quickly."""

import os
from contextlib import contextmanager
from datetime import timedelta

from minutebook.events import bulk
from minutebook.events.encoding import encode
from minutebook.events.envelope import SALT_BYTES, Envelope, body_hash, subject_token
from minutebook.events.records import Body, Record, StoredEvent
from minutebook.events.storage.tables import heads, subjects
from minutebook.projections.folding.fold import fold
from minutebook.projections.folding.writes import apply
from tests.benchmarks.support.lab import ACTOR

_BATCH = 10_000
_TICK = timedelta(microseconds=10)


class BulkLog:
    """Appends through COPY. Hashes and projections are the real ones."""

    def __init__(self, tx):
        self._tx, self._events, self._writes, self._subjects = tx, [], [], []
        self.size = tx.log.size()
        self.time = next(tx.log.stored(None, self.size)).envelope.time

    def append(self, event, cause=None, tokens=()):
        """Return the event's position."""
        self.size, self.time = self.size + 1, self.time + _TICK
        facts, fields = event.split()
        body = Body(os.urandom(SALT_BYTES), tokens, encode(fields)) if fields else None
        envelope = Envelope(
            *(self._tx.agent.uuid, self.size, self.time, cause),
            *(event.type_name, event.type_version, ACTOR, None),
            *(encode(facts), body and body_hash(*body)),
        )
        self._events.append(StoredEvent(envelope, envelope.leaf_hash(), body))
        self._writes += fold(
            Record(self.size, envelope.time, envelope.cause, envelope.actor, None, event)
        )
        if len(self._events) == _BATCH:
            self.flush()
        return self.size

    def token(self, name):
        """Return a token for a subject, or a conversation's label, that has none yet."""
        salt = os.urandom(SALT_BYTES)
        row = {"family": self._tx.agent.family, "salt": salt, "name": name}
        self._subjects.append(row | {"token": subject_token(salt, name)})
        return self._subjects[-1]["token"]

    def flush(self):
        connection, agent = self._tx.connection, self._tx.agent
        if self._subjects:
            connection.execute(subjects.insert(), self._subjects)
        bulk.insert(connection, agent, self._events)
        apply(connection, agent.id, self._writes)
        head = heads.update().where(heads.c.agent == agent.id)
        connection.execute(head.values(size=self.size, time=self.time))
        self._events, self._writes, self._subjects = [], [], []


@contextmanager
def bulk_log(store, name):
    """Yield a `BulkLog` for an agent, and commit what is appended to it."""
    with store.writing(store.find_or_create(name, ACTOR), ACTOR) as tx:
        log = BulkLog(tx)
        yield log
        log.flush()
