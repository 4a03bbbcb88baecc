"""Appending many events at once. They are hashed here, and sent to the database by COPY."""

import os
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, islice, starmap

import psycopg
import sqlalchemy as sa

from minutebook.events import subjects
from minutebook.events.agents import Agent
from minutebook.events.append import last_appended
from minutebook.events.encoding import encode
from minutebook.events.envelope import SALT_BYTES, Envelope, body_hash
from minutebook.events.errors import DatabaseError
from minutebook.events.log import Log
from minutebook.events.preparing import serialise
from minutebook.events.records import Body, Record, StoredEvent
from minutebook.events.storage.packing import pack
from minutebook.events.storage.statements import Row, driver_of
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
    log: Log, opening: Record[Event], following: Iterable[Event], subject: str | None = None
) -> None:
    """Append events that `opening`, the last event of this transaction, caused.

    They take its time and actor. They must have bodies and no sources, and nothing folds them.
    """
    connection, family = log.connection, log.agent.family
    tokens = [] if subject is None else [subjects.token(connection, family, subject)]
    append_many(log, opening, ((event, tokens) for event in following), cause=opening.position)


def append_many(
    log: Log,
    opening: Record[Event],
    following: Iterable[tuple[Event, list[bytes]]],
    *,
    cause: int | None,
) -> None:
    """Like `append_after`, with any cause, and with the tokens of each event's subjects."""
    connection, agent = log.connection, log.agent

    def stored(position: int, entry: tuple[Event, list[bytes]]) -> StoredEvent:
        event, tokens = entry
        facts, body = event.split()
        salt, text = os.urandom(SALT_BYTES), serialise(body, verbatim=event.verbatim)
        envelope = Envelope(
            agent.uuid,
            position,
            opening.time,
            cause,
            event.type_name,
            event.type_version,
            opening.actor,
            opening.trace_id,
            encode(facts),
            body_hash(salt, tokens, text),
        )
        return StoredEvent(envelope, envelope.leaf_hash(), Body(salt, tokens, text))

    size = opening.position
    size += insert(connection, agent, starmap(stored, enumerate(following, size + 1)))
    connection.execute(heads.update().where(heads.c.agent == agent.id).values(size=size))
    last_appended(connection.engine)[agent] = size


def insert(connection: sa.Connection, agent: Agent, stored: Iterable[StoredEvent]) -> int:
    """Store events whose bodies are not yet packed, and count them. The caller moves the head.

    Each envelope is sent as it comes, so the database works while the next is made.
    """
    held: list[Row] = []
    count, remaining = 0, iter(stored)

    def envelopes(first: StoredEvent) -> Iterator[Row]:
        nonlocal count
        size = 0
        for envelope, leaf_hash, body in chain([first], islice(remaining, _BATCH - 1)):
            count += 1
            if body:
                salt, tokens, data = body
                size += len(data)
                held.append((agent.id, envelope.position, salt, tokens or None, pack(data)))
            yield agent.id, *envelope, leaf_hash
            if size >= _BATCH_BYTES:
                return

    for first in remaining:
        _copy(connection, events, _ENVELOPES, envelopes(first))
        _copy(connection, bodies, _BODIES, held)
        held.clear()
    return count


def _copy(
    connection: sa.Connection, table: sa.Table, types: Mapping[str, str], rows: Iterable[Row]
) -> None:
    statement = f"COPY {table.fullname} ({', '.join(types)}) FROM STDIN (FORMAT binary)"
    try:
        with driver_of(connection).cursor() as cursor, cursor.copy(statement) as copy:
            copy.set_types(list(types.values()))
            for row in rows:
                copy.write_row(row)
    except psycopg.Error as error:
        cause = (error.diag.message_primary or repr(error)).splitlines()[0]
        raise DatabaseError(
            f"The database did not take the events: {cause}. Nothing was stored; try again."
        ) from error
