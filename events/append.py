"""Appending to a log. One statement numbers any number of events, hashes them and stores them.

It takes the next positions from the agent's head row, which stays locked until the commit. So
positions have no gaps and commit in order, and a reader that tails the log misses nothing.
"""

import os
import re
from collections.abc import Collection, Sequence
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple
from weakref import WeakKeyDictionary

import sqlalchemy as sa
from opentelemetry import trace
from pydantic_core import to_json

from minutebook.events.agents import Agent
from minutebook.events.clock import TOLERANCE
from minutebook.events.encoding import Json, encode
from minutebook.events.envelope import SALT_BYTES, Content, body_hash, leaf_tail
from minutebook.events.errors import DamagedError
from minutebook.events.log import STAMP, Head
from minutebook.events.redaction import redact_body, redactor
from minutebook.events.storage import parts
from minutebook.events.storage.statements import Clause, Statement
from minutebook.events.types import Event

# The leaf hash is laid out in `envelope`.
_APPEND = r"""
    WITH head AS (
        UPDATE minutebook.heads SET size = size + :count, (time, setbacks) = (
            SELECT CASE WHEN {set_back} THEN now ELSE greatest(now, time) END,
                CASE WHEN {set_back} THEN setbacks || (size + 1) ELSE setbacks END
            FROM (SELECT clock_timestamp() AS now) AS clock
        )
        WHERE agent = :agent AND coalesce({stamp} = :stamp, true)
        RETURNING agent, origin, size, time, {stamp} AS stamp
    ), new AS (
        SELECT agent, origin, time, size - later AS position, given.*
        FROM head, json_to_recordset(CAST(:events AS json)) AS given (
            later integer, cause bigint, type text, type_version integer, actor text, trace_id text,
            facts text, body_hash text, leaf_tail text, salt text, subjects bytea[], data text
        )
    ), envelopes AS (
        INSERT INTO minutebook.events (
            agent, position, time, origin, cause, type, type_version, actor, trace_id, facts,
            body_hash, leaf_hash
        )
        SELECT agent, position, time, origin, cause, type, type_version, actor,
            decode(trace_id, 'hex'), decode(facts, 'hex'), decode(body_hash, 'hex'), sha256(
                '\x00' || uuid_send(origin) || int8send(position)
                || int8send(CAST(extract(epoch FROM time) * 1000000 AS bigint))
                || decode(leaf_tail, 'hex')
            )
        FROM new
    ), bodies AS (
        INSERT INTO minutebook.bodies (agent, position, salt, subjects, data)
        SELECT agent, position, decode(salt, 'hex'), subjects, decode(data, 'hex')
        FROM new WHERE data IS NOT NULL
    ) {clauses}
    SELECT size, stamp, time FROM head
"""
_PARAMETER = re.compile(r"(?<![:\w]):\w+")

_appended: WeakKeyDictionary[sa.Engine, dict[Agent, int]] = WeakKeyDictionary()


class NewEvent(NamedTuple):
    """An event as it will be stored. It lacks only a position and a time."""

    content: Content
    tokens: Collection[bytes] = ()
    salt: bytes | None = None
    data: bytes | None = None
    """What the body's own row holds."""
    shared: Sequence[bytes] = ()
    """The rest of a large body, for `parts.store`."""


class Appended(NamedTuple):
    head: Head
    """The log's head after the last of the events."""
    time: datetime


def prepare(event: Event, actor: str, cause: int | None, tokens: Collection[bytes]) -> NewEvent:
    """Redact, encode and hash an event, whose body is about the subjects with these tokens."""
    facts, body = event.split()
    span = trace.get_current_span().get_span_context()
    trace_id = span.trace_id.to_bytes(16) if span.is_valid else None
    known = cause, event.type_name, event.type_version, actor, trace_id, encode(facts)
    if not body:
        return NewEvent(Content(*known, None))
    salt, text = os.urandom(SALT_BYTES), serialise(body, verbatim=event.verbatim)
    shared, data = parts.split(text)
    return NewEvent(Content(*known, body_hash(salt, tokens, text)), tokens, salt, data, shared)


def append(
    connection: sa.Connection,
    agent: Agent,
    events: Sequence[NewEvent],
    clauses: Sequence[Clause] = (),
    stamp: str | None = None,
) -> Appended | None:
    """Append events in one statement, which also runs `clauses` in no particular order.

    Return None, having written nothing, if a `stamp` is given and is no longer the head's.
    """
    rows = [_row(event, len(events) - place) for place, event in enumerate(events, 1)]
    parameters: dict[str, object] = {"agent": agent.id, "count": len(rows), "stamp": stamp}
    parameters["events"] = to_json(rows, bytes_mode="hex").decode()
    for number, clause in enumerate(clauses):
        parameters |= {f"{name}_{number}": value for name, value in clause.parameters.items()}
    statement = _statement(tuple(clause.text for clause in clauses))
    for size, new_stamp, time in statement(connection, **parameters):
        last_appended(connection.engine)[agent] = size
        return Appended(Head(size, new_stamp), time)
    if stamp is None:
        raise DamagedError(f"The log of {agent.name!r} has no head. Run `minutebook verify`.")
    return None


def last_appended(engine: sa.Engine) -> dict[Agent, int]:
    """Return the last position that this process appended to each agent, committed or not."""
    return _appended.setdefault(engine, {})


def serialise(body: dict[str, Json], *, verbatim: bool) -> bytes:
    """Return the bytes to store and hash, with secrets redacted unless `verbatim` or sealed."""
    text = encode(body)
    if verbatim or "sealed" in body or not redactor().may_hold_secret(text):
        return text
    return encode(redact_body(body))


@lru_cache(maxsize=256)
def _statement(clauses: tuple[str, ...]) -> Statement:
    """Return the append with these clauses. Each one's parameters end in its number."""
    numbered = (
        f", clause_{number} AS (" + _PARAMETER.sub(rf"\g<0>_{number}", text) + ")"
        for number, text in enumerate(clauses)
    )
    set_back = f"now + interval '{TOLERANCE.total_seconds()} seconds' < time"
    return Statement(_APPEND.format(set_back=set_back, stamp=STAMP, clauses="".join(numbered)))


def _row(event: NewEvent, later: int) -> dict[str, object]:
    """Return an event's row of `given`. `later` counts the events that follow it."""
    return {
        **event.content._asdict(),
        "later": later,
        "leaf_tail": leaf_tail(*event.content),
        "salt": event.salt,
        "subjects": [rf"\x{token.hex()}" for token in sorted(event.tokens)] or None,
        "data": event.data,
    }
