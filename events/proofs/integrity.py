"""Checks that a log is what was written, from its bytes alone.

This catches damage and careless edits. An owner who recomputes every hash is caught only by a
signed checkpoint.
"""

from collections.abc import Container, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from uuid import UUID

import sqlalchemy as sa

from minutebook.events import ranges
from minutebook.events.agents import END
from minutebook.events.envelope import SALT_BYTES, Envelope, body_hash, subject_token
from minutebook.events.errors import DamagedError
from minutebook.events.log import Log
from minutebook.events.ranges import Ranges
from minutebook.events.records import Body, StoredEvent
from minutebook.events.storage.packing import unpack
from minutebook.events.storage.tables import events, heads, subjects
from minutebook.events.types.housekeeping import AgentForked, ErasureMade

_TOKEN_BYTES = 32
_READABLE_TIMES = datetime.min.replace(tzinfo=UTC), datetime.max.replace(tzinfo=UTC)


@dataclass(frozen=True, slots=True)
class Problem:
    position: int | None
    """None if the problem is not in one particular event."""
    cause: str

    def __str__(self) -> str:
        return self.cause if self.position is None else f"Position {self.position}: {self.cause}."


@dataclass(slots=True)
class OriginTracker:
    """Tracks which agent should have written each event: the first ancestor, then each fork."""

    origin: UUID

    def accepts(self, envelope: Envelope) -> bool:
        """Whether the next event of a log has the origin that it should."""
        if envelope.type == AgentForked.type_name:
            self.origin = envelope.origin
        return envelope.origin == self.origin


def check_log(log: Log) -> Iterator[Problem]:
    """Check every event. The connection must read from one snapshot."""
    unreadable = _positions(log, log.owns_row(events), ~events.c.time.between(*_READABLE_TIMES))
    for position in ranges.positions(unreadable):
        yield Problem(position, "its time is out of range")
    own = log.agent.segments[-1]
    strays = _positions(log, events.c.agent == own.holder, events.c.position < own.first)
    for position in ranges.positions(strays):
        yield Problem(position, "an event lies before the start of the agent's own")

    rows = log.connection.execute(sa.select(subjects).where(subjects.c.family == log.agent.family))
    tokens = {row.token for row in rows if row.token == token_of(row.salt, row.name)}
    erased = erased_positions(_events_outside(log, unreadable, [ErasureMade.type_name]))
    origins: OriginTracker | None = OriginTracker(log.agent.family)
    last = 0
    for stored in _events_outside(log, unreadable):
        envelope = stored.envelope
        if envelope.position != last + 1:
            gaps = ranges.subtract(((last + 1, envelope.position - 1),), unreadable)
            yield from (Problem(first, "the event is missing") for first, _ in gaps)
        if cause := check_event(stored, erased, tokens):
            yield Problem(envelope.position, cause)
            origins = None
        elif origins is None or envelope.position != last + 1:
            # What was lost may have been a fork's first event.
            origins = OriginTracker(envelope.origin)
        elif not origins.accepts(envelope):
            yield Problem(envelope.position, "it was written for another agent")
        last = envelope.position
    if origins and last and origins.origin != log.agent.uuid:
        yield Problem(last, "the log ends with another agent's event")
    yield from _check_head(log, max(last, unreadable[-1][1] if unreadable else 0))


def require_intact(log: Log) -> None:
    """Raise `DamagedError` at the first problem that `check_log` finds."""
    for problem in check_log(log):
        raise DamagedError(
            f"The log is not what was written, so it will not be signed. {problem} "
            f"Run `minutebook verify {log.agent.name}`, and restore a backup."
        )


def erased_positions(erasures: Iterable[StoredEvent]) -> Ranges:
    """Return the positions that intact erasure events list."""
    found: list[tuple[int, int]] = []
    for stored in erasures:
        if stored.envelope.leaf_hash() == stored.leaf_hash:
            with suppress(DamagedError):
                event = stored._replace(body=None).decoded().event
                found.extend(event.positions if isinstance(event, ErasureMade) else ())
    return ranges.merge(found)


def check_event(stored: StoredEvent, erased: Ranges, tokens: Container[bytes] | None) -> str | None:
    """Return what is wrong with one event, if anything. `tokens` are the known subjects'."""
    envelope, leaf_hash, body = stored
    if envelope.leaf_hash() != leaf_hash:
        return "its envelope does not match its leaf hash"
    was_erased = erased and ranges.contains(erased, envelope.position)
    if body is None:
        accounted_for = envelope.body_hash is None or was_erased
        return None if accounted_for else "its body is missing, and no erasure accounts for that"
    if was_erased:
        return "its body was erased, and is back"
    try:
        if not _well_formed(body) or (
            body_hash(body.salt, body.subjects, unpack(body.data)) != envelope.body_hash
        ):
            return "its body does not match its hash"
    except DamagedError as error:
        return str(error)
    if body.subjects and tokens is not None and not all(token in tokens for token in body.subjects):
        return "the record of its subject is damaged"
    return None


def token_of(salt: bytes, name: str) -> bytes | None:
    """Return a subject's token. None if the salt's length is wrong: it could hide name bytes."""
    return subject_token(salt, name) if len(salt) == SALT_BYTES else None


def _well_formed(body: Body) -> bool:
    """Check the lengths of the salt and tokens, since they are hashed with no separators."""
    for token in body.subjects:
        if not isinstance(token, bytes) or len(token) != _TOKEN_BYTES:
            return False
    return len(body.salt) == SALT_BYTES


def _check_head(log: Log, last: int) -> Iterator[Problem]:
    """Check the head row, which gives the next event its position, origin and earliest time."""
    time = sa.select(events.c.time).where(log.owns_row(events), events.c.position == last)
    agrees = (heads.c.origin == log.agent.uuid) & (heads.c.time == time.scalar_subquery())
    head = log.connection.execute(
        sa.select(heads.c.size, agrees.label("agrees")).where(heads.c.agent == log.agent.id)
    ).one_or_none()
    if head is None:
        yield Problem(last, "the record of where the log ends is missing")
    elif last < (size := max(head.size, 1)):
        yield Problem(last + 1, f"the event is missing: the log should reach position {size}")
    elif last > head.size:
        yield Problem(max(head.size, 0) + 1, "the event lies beyond the end of the log")
    elif not head.agrees:
        yield Problem(last, "the record of where the log ends does not match this event")


def _positions(log: Log, *conditions: sa.ColumnElement[bool]) -> Ranges:
    return ranges.of(log.connection.scalars(sa.select(events.c.position).where(*conditions)))


def _events_outside(
    log: Log, holes: Ranges, types: Sequence[str] | None = None
) -> Iterator[StoredEvent]:
    for first, last in ranges.subtract(((1, END),), holes):
        yield from log.stored(types, first, last)
