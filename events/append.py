"""Appending to a log. One statement numbers the event, hashes its leaf and stores it.

It takes the next position from the agent's head row, which stays locked until the commit. So
positions have no gaps and commit in order, and a reader that tails the log misses nothing.
"""

import os
from collections.abc import Collection
from functools import cache
from typing import TypeVar
from weakref import WeakKeyDictionary

import sqlalchemy as sa
from opentelemetry import trace

from minutebook.events import subjects
from minutebook.events.agents import Agent
from minutebook.events.clock import TOLERANCE
from minutebook.events.encoding import Json, encode
from minutebook.events.envelope import SALT_BYTES, body_hash, leaf_tail
from minutebook.events.log import Head, Log
from minutebook.events.records import Record
from minutebook.events.redaction import redact_body, redactor
from minutebook.events.storage import parts
from minutebook.events.storage.statements import Clause, Statement
from minutebook.events.types import Event

E = TypeVar("E", bound=Event)

# The leaf hash is laid out in `envelope`.
_APPEND = r"""
    WITH head AS (
        UPDATE minutebook.heads SET size = size + 1, (time, setbacks) = (
            SELECT CASE WHEN {set_back} THEN now ELSE greatest(now, time) END,
                CASE WHEN {set_back} THEN setbacks || (size + 1) ELSE setbacks END
            FROM (SELECT clock_timestamp() AS now) AS clock
        )
        WHERE agent = :agent {condition} RETURNING agent, origin, size, time
    ), envelope AS (
        INSERT INTO minutebook.events (
            agent, position, time, origin, cause, type, type_version, actor, trace_id, facts,
            body_hash, leaf_hash
        )
        SELECT agent, size, time, origin, :cause, :type, :type_version, :actor, :trace_id, :facts,
            :body_hash, sha256(
                '\x00' || uuid_send(origin) || int8send(size)
                || int8send(CAST(extract(epoch FROM time) * 1000000 AS bigint)) || :leaf_tail
            )
        FROM head
    ), body AS (
        INSERT INTO minutebook.bodies (agent, position, salt, subjects, data)
        SELECT agent, size, :salt, :subjects, :data FROM head WHERE CAST(:data AS bytea) IS NOT NULL
    ) {extra_write}
    SELECT size, time FROM head
"""

_appended: WeakKeyDictionary[sa.Engine, dict[Agent, int]] = WeakKeyDictionary()


def last_appended(engine: sa.Engine) -> dict[Agent, int]:
    """Return the last position that this process appended to each agent, committed or not."""
    return _appended.setdefault(engine, {})


def append(
    log: Log,
    event: E,
    *,
    actor: str,
    cause: int | None = None,
    subject: str | None = None,
    conversation: str | None = None,
) -> Record[E]:
    """Append an event in a transaction that holds the log's lock.

    An event with an erased source is refused, so that work in flight cannot restore its text.
    """
    tokens = log.subjects_of(event.sources) if event.sources else set()
    if subject is not None and event.body_fields:
        tokens.add(subjects.token(log.connection, log.agent.family, subject))
    if conversation is not None:
        label = subjects.conversation_label(conversation)
        tokens.add(subjects.token(log.connection, log.agent.family, label))
    row, shared = _row(event, actor, cause, tokens)
    [(position, time)] = _statement()(log.connection, agent=log.agent.id, **row)
    last_appended(log.connection.engine)[log.agent] = position
    if shared:
        parts.store(log.connection, log.agent.id, position, tokens, shared)
    return Record(position, time, cause, actor, row["trace_id"], event)


def append_unlocked(
    log: Log,
    event: E,
    *,
    actor: str,
    cause: int | None = None,
    subject: str | None = None,
    seen: Head | None = None,
    extra_write: Clause | None = None,
) -> Record[E] | None:
    """Append and commit in one statement, unless anyone has held the lock since `seen` was read.

    Only an event with no subject or sources can do without `seen`. `extra_write` runs
    in the same statement. Return None, having written nothing, if the event needs the lock.
    """
    tokens = log.subjects_of(event.sources) if event.sources else set()
    if subject is not None and event.body_fields:
        if not (known := subjects.tokens(log.connection, log.agent.family, subject)):
            return None
        tokens.add(known[0])
    row, shared = _row(event, actor, cause, tokens)
    if shared:
        return None
    statement = _statement(seen is not None, extra_write and extra_write.text)
    if extra_write:
        row.update(extra_write.parameters)
    if seen:
        row["stamp"] = seen.stamp
    for position, time in statement(log.connection, agent=log.agent.id, **row):
        last_appended(log.connection.engine)[log.agent] = position
        return Record(position, time, cause, actor, row["trace_id"], event)
    return None


def serialise(body: dict[str, Json], *, verbatim: bool) -> bytes:
    """Return the bytes to store and hash, with secrets redacted unless `verbatim` or sealed."""
    text = encode(body)
    if verbatim or "sealed" in body or not redactor().may_hold_secret(text):
        return text
    return encode(redact_body(body))


@cache
def _statement(conditional: bool = False, extra_write: str | None = None) -> Statement:
    return Statement(
        _APPEND.format(
            set_back=f"now + interval '{TOLERANCE.total_seconds()} seconds' < time",
            condition="AND xmin = CAST(:stamp AS xid)" if conditional else "",
            extra_write=f", extra_write AS ({extra_write})" if extra_write else "",
        )
    )


def _row(
    event: Event, actor: str, cause: int | None, tokens: Collection[bytes]
) -> tuple[dict[str, Json], list[bytes] | None]:
    """Return the statement's parameters, and any parts of the body that are stored separately."""
    facts, body = event.split()
    salt = digest = data = shared = None
    if body:
        salt, text = os.urandom(SALT_BYTES), serialise(body, verbatim=event.verbatim)
        digest = body_hash(salt, tokens, text)
        shared, data = parts.split(text)
    span = trace.get_current_span().get_span_context()
    envelope: dict[str, Json] = {  # In the order of `leaf_tail`'s parameters.
        "cause": cause,
        "type": event.type_name,
        "type_version": event.type_version,
        "actor": actor,
        "trace_id": span.trace_id.to_bytes(16) if span.is_valid else None,
        "facts": encode(facts),
        "body_hash": digest,
    }
    stored = {"salt": salt, "subjects": sorted(tokens) or None, "data": data}
    return {**envelope, "leaf_tail": leaf_tail(*envelope.values()), **stored}, shared
