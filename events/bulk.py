"""Appending many events at once. They are hashed here, and sent to the database by COPY."""

import os
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from itertools import count, cycle

import psycopg
import sqlalchemy as sa

from minutebook.events.agents import Agent
from minutebook.events.append import last_appended
from minutebook.events.encoding import encode_quickly
from minutebook.events.envelope import SALT_BYTES, Envelope, body_hash
from minutebook.events.errors import DatabaseError
from minutebook.events.log import Log
from minutebook.events.preparing import serialise
from minutebook.events.records import Body, Record, StoredEvent
from minutebook.events.storage.packing import pack
from minutebook.events.storage.statements import Row, copying_cursor, driver_of
from minutebook.events.storage.tables import bodies, events, heads
from minutebook.events.types import Event

_BATCH = 5000
_BATCH_BYTES = 4 << 20
"""The most bytes of bodies that wait in memory while their envelopes are sent."""
_ENVELOPES = {
    "agent": "int4",
    "origin": "uuid",
    "position": "int8",
    "time": "timestamptz",
    "cause": "int8",
    "type": "text",
    "type_version": "int4",
    "actor": "text",
    "trace_id": "bytea",
    "facts": "bytea",
    "body_hash": "bytea",
    "leaf_hash": "bytea",
}
_BODIES = {
    "agent": "int4",
    "position": "int8",
    "salt": "bytea",
    "subjects": "bytea[]",
    "data": "bytea",
}


def append_after(
    log: Log,
    opening: Record[Event],
    following: Iterable[tuple[Event, list[bytes]]],
    *,
    cause: int | None,
) -> None:
    """Append events, each with its subjects' tokens, after the last event of this transaction.

    They take that one's time and actor. They must have bodies and no sources. Nothing folds them.
    """
    connection, agent = log.connection, log.agent
    origin, time, actor, trace_id = agent.uuid, opening.time, opening.actor, opening.trace_id

    def stored() -> Iterator[StoredEvent]:
        numbered = zip(count(opening.position + 1), following, _salts())
        for position, (event, tokens), salt in numbered:
            facts, body = event.split()
            text = serialise(body, verbatim=event.verbatim)
            envelope = Envelope(
                origin,
                position,
                time,
                cause,
                event.type_name,
                event.type_version,
                actor,
                trace_id,
                encode_quickly(facts),
                body_hash(salt, tokens, text),
            )
            yield StoredEvent(envelope, envelope.leaf_hash(), Body(salt, tokens, text))

    size = opening.position + insert(connection, agent, stored())
    connection.execute(heads.update().where(heads.c.agent == agent.id).values(size=size))
    last_appended(connection.engine)[agent] = size


def insert(connection: sa.Connection, agent: Agent, stored: Iterable[StoredEvent]) -> int:
    """Store events whose bodies are not yet packed, and count them. The caller moves the head.

    A connection runs one COPY at a time, so the two tables take turns. Rows are sent while others
    are being made, so that the database works all the while.
    """
    remaining, total, finished = iter(stored), 0, False
    envelopes: deque[Row] = deque()
    contents: deque[Row] = deque()

    def rows_for(waiting: deque[Row]) -> Iterator[Row]:
        """Make a batch of events, and yield all the rows that are `waiting` for one table.

        Two rows go for each new event, so those left from the other table's turn catch up.
        """
        nonlocal total, finished
        size, end = 0, total + _BATCH
        for envelope, leaf_hash, body in remaining:
            total += 1
            envelopes.append((agent.id, *envelope, leaf_hash))
            if body:
                salt, tokens, data = body
                size += len(data)
                contents.append((agent.id, envelope.position, salt, tokens or None, pack(data)))
            if waiting:
                yield waiting.popleft()
            if waiting:
                yield waiting.popleft()
            if total == end or size >= _BATCH_BYTES:
                break
        else:
            finished = True
        while waiting:
            yield waiting.popleft()

    tables = cycle([(events, _ENVELOPES, envelopes), (bodies, _BODIES, contents)])
    while not finished or envelopes or contents:
        table, types, waiting = next(tables)
        _copy(connection, table, types, rows_for(waiting))
    return total


def _salts() -> Iterator[bytes]:
    while True:
        drawn = os.urandom(256 * SALT_BYTES)
        yield from (drawn[at : at + SALT_BYTES] for at in range(0, len(drawn), SALT_BYTES))


def _copy(
    connection: sa.Connection, table: sa.Table, types: Mapping[str, str], rows: Iterable[Row]
) -> None:
    statement = f"COPY {table.fullname} ({', '.join(types)}) FROM STDIN (FORMAT binary)"
    try:
        with copying_cursor(driver_of(connection)) as cursor, cursor.copy(statement) as copy:
            copy.set_types(list(types.values()))
            for row in rows:
                copy.write_row(row)
    except psycopg.Error as error:
        cause = (error.diag.message_primary or repr(error)).splitlines()[0]
        raise DatabaseError(
            f"The database did not take the events: {cause}. Nothing was stored; try again."
        ) from error
