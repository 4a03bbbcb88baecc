"""Appending to logs. One statement numbers any number of events, hashes them and stores them.

It takes the next positions from the agent's head row, which stays locked until the commit. So
positions have no gaps and commit in order, and a reader that tails the log misses nothing.
"""

import struct
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import sqlalchemy as sa
from pydantic_core import to_json

from minutebook.events.agents import Agent
from minutebook.events.clock import TOLERANCE
from minutebook.events.envelope import leaf_tail
from minutebook.events.errors import DamagedError, UnencodableError
from minutebook.events.log import STAMP, Head
from minutebook.events.preparing import NewEvent
from minutebook.events.storage import parts
from minutebook.events.storage.statements import Clause, Statement, array

# `:appends` maps each agent's id to its stamp, its events and the rows of its clauses.
_OWN = "CAST(:appends AS jsonb) -> CAST(agent AS text)"
_LISTED = "SELECT unnest(CAST(:agents AS integer[]))"
_FREE = f"""
    SELECT agent FROM minutebook.heads
    WHERE agent = ANY(ARRAY({_LISTED})) AND coalesce({STAMP} = {_OWN} ->> 'stamp', true)
    FOR NO KEY UPDATE SKIP LOCKED
"""
_SET_BACK = f"now + interval '{TOLERANCE.total_seconds()} seconds' < time"
# The leaf hash is laid out in `envelope`.
_APPEND = rf"""
    WITH head AS (
        UPDATE minutebook.heads
        SET size = size + jsonb_array_length({_OWN} -> 'events'), (time, setbacks) = (
            SELECT CASE WHEN {_SET_BACK} THEN now ELSE greatest(now, time) END,
                CASE WHEN {_SET_BACK} THEN setbacks || (size + 1) ELSE setbacks END
            FROM (SELECT clock_timestamp() AS now) AS clock
        )
        WHERE agent = ANY(ARRAY({{agents}}))
        RETURNING agent, origin, size, time, {STAMP} AS stamp
    ), new AS (
        SELECT agent, origin, time, size - later AS position, given.*
        FROM head, jsonb_to_recordset({_OWN} -> 'events') AS given (
            later integer, cause bigint, type text, type_version integer, actor text, trace_id text,
            facts text, body_hash text, leaf_tail text, salt text, subjects bytea[], data text,
            parts jsonb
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
    ) {{more}}
    SELECT agent, size, stamp, time FROM head
"""

_appended: WeakKeyDictionary[sa.Engine, dict[Agent, int]] = WeakKeyDictionary()


class Appended(NamedTuple):
    head: Head
    """The log's head after the last of the events."""
    time: datetime


@dataclass(slots=True)
class Append:
    """Events for one log, and clauses to run with them, in no particular order."""

    agent: Agent
    events: Sequence[NewEvent]
    clauses: Sequence[Clause] = ()
    stamp: str | None = None
    """For `append_if_free`: what the head's stamp must still be."""
    appended: Appended | None = None
    """Filled in when the events are stored."""


def append(connection: sa.Connection, one: Append) -> Appended:
    """Append events to a log, and wait for its lock if need be."""
    _run(connection, [one], _LISTED)
    if one.appended is None:
        raise DamagedError(f"The log of {one.agent.name!r} has no head. Run `minutebook verify`.")
    return one.appended


def append_if_free(connection: sa.Connection, appends: Sequence[Append]) -> None:
    """Append to several logs. Skip any whose lock is taken, or whose stamp has changed."""
    _run(connection, appends, _FREE)


def last_appended(engine: sa.Engine) -> dict[Agent, int]:
    """Return the last position that this process appended to each agent, committed or not."""
    return _appended.setdefault(engine, {})


def _run(connection: sa.Connection, appends: Sequence[Append], agents: str) -> None:
    by_id = {one.agent.id: one for one in appends}
    texts = tuple(sorted({clause.text for one in appends for clause in one.clauses}))
    in_parts = any(event.parts for one in appends for event in one.events)
    try:
        entries = {id_: _given(one, texts) for id_, one in by_id.items()}
        given = to_json(entries, bytes_mode="hex").decode()
    except (ValueError, struct.error) as error:
        raise UnencodableError(f"An event cannot be stored: {error}.") from error
    statement, last = _statement(agents, texts, in_parts), last_appended(connection.engine)
    for id_, size, stamp, time in statement(connection, agents=array(by_id), appends=given):
        by_id[id_].appended = Appended(Head(size, stamp), time)
        last[by_id[id_].agent] = size


@lru_cache(maxsize=256)
def _statement(agents: str, clauses: tuple[str, ...], in_parts: bool) -> Statement:
    more = [parts.STORE] if in_parts else []
    for number, text in enumerate(clauses):
        rows = f"(CAST(:appends AS jsonb) -> CAST(head.agent AS text) -> '{number}')"
        more.append(f"clause_{number} AS ({text.replace(':rows', rows)})")
    return Statement(_APPEND.format(agents=agents, more="".join(f", {one}" for one in more)))


def _given(one: Append, texts: tuple[str, ...]) -> dict[int | str, Any]:
    """Return an append's entry in `:appends`. Clauses with the same text pool their rows."""
    given: dict[int | str, Any] = defaultdict(list)
    for text, rows in one.clauses:
        given[texts.index(text)] += rows
    events = [_row(event, len(one.events) - place) for place, event in enumerate(one.events, 1)]
    return {**given, "stamp": one.stamp, "events": events}


def _row(event: NewEvent, later: int) -> dict[str, object]:
    """Return an event's row of `given`. `later` counts the events that follow it."""
    return {
        **event.content._asdict(),
        "later": later,
        "leaf_tail": leaf_tail(*event.content),
        "salt": event.salt,
        "subjects": [rf"\x{token.hex()}" for token in sorted(event.tokens)] or None,
        "data": event.data,
        "parts": event.parts or None,
    }
