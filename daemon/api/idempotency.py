"""Makes a write once, however often it is sent under one `Idempotency-Key`.

A try claims the key, marks the claim in each transaction that it commits, and stores its answer
last. A later try takes over a claim that has no mark, and the earlier one can then commit nothing.
So a request that was cut off is made once: by the retry, unless the first try committed.

Keys and requests are stored as hashes keyed by the caller's secret, which the database does not
hold. Any erasure drops its family's stored answers.
"""

import hmac
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import TypeVar

import sqlalchemy as sa

from minutebook.daemon.api.errors import InvalidError, UnderWayError
from minutebook.daemon.tables import requests
from minutebook.events.agents import Agent
from minutebook.events.encoding import fields_of
from minutebook.events.errors import BrokerError, DatabaseError, ErasedError, MinutebookError
from minutebook.events.storage.statements import Statement, autocommitting
from minutebook.projections.store import Store, Writer

R = TypeVar("R")

KEPT = timedelta(hours=24)
LONGEST_KEY = 255

_COMMITTED = b""
"""Stored in place of the answer, from a try's first commit until it has one."""

# A claim does not wait for the disk. Its write's commit comes later in Postgres's log, and does.
_CLAIM = Statement("""
    INSERT INTO minutebook.requests AS earlier (id, agent, fingerprint, time, erased)
    VALUES (:id, :agent, :fingerprint, now(), false)
    ON CONFLICT (id) DO UPDATE SET time = earlier.time + interval '1 microsecond'
    WHERE earlier.answer IS NULL AND NOT earlier.erased AND earlier.fingerprint = :fingerprint
    RETURNING time, set_config('synchronous_commit', 'off', true)
""")
_EARLIER = Statement("SELECT fingerprint, erased, answer FROM minutebook.requests WHERE id = :id")
_OURS = "WHERE id = :id AND time = :time"
_MARK = Statement(f"UPDATE minutebook.requests SET answer = :answer {_OURS} RETURNING true")
_ANSWER = Statement(f"UPDATE minutebook.requests SET answer = :answer {_OURS} AND NOT erased")
_RELEASE = Statement(f"DELETE FROM minutebook.requests {_OURS}")


@dataclass(frozen=True, slots=True)
class Claim:
    agent: str
    id: bytes
    fingerprint: bytes

    @classmethod
    def of(cls, secret: str, key: str, agent: str, request: bytes) -> "Claim":
        hashes = (hmac.digest(secret.encode(), part, "sha256") for part in (key.encode(), request))
        return cls(agent, *hashes)


def once(engine: sa.Engine, claim: Claim, write: Callable[[Store], bytes]) -> tuple[bytes, bool]:
    """Run `write` once, on the store it is given. Return its answer, and if that is a repeat."""
    claimed = _take_claim(engine, claim)
    if isinstance(claimed, bytes):
        return claimed, True
    ours = {"id": claim.id, "time": claimed}
    try:
        answer = write(_MarkingStore(engine, ours))
    except MinutebookError as error:
        if not isinstance(error, DatabaseError | BrokerError):  # These can follow a commit.
            _execute(engine, _RELEASE, **ours)
        raise
    _execute(engine, _ANSWER, **ours, answer=answer)
    return answer, False


def expire(engine: sa.Engine) -> None:
    """Delete old keys. The earlier of two clocks is used, so a fast one drops none in use."""
    now = sa.func.least(sa.func.now(), datetime.now(UTC), type_=requests.c.time.type)
    with engine.begin() as connection:
        connection.execute(requests.delete().where(requests.c.time < now - KEPT))


class _MarkingStore(Store):
    def __init__(self, engine: sa.Engine, ours: Mapping[str, object]) -> None:
        super().__init__(engine)
        self._ours = ours

    def write_optimistically(self, agent: Agent, actor: str, work: Callable[[Writer], R]) -> R:
        """Always use a transaction, so that the mark commits with the event."""
        with self.writing(agent, actor) as tx:
            return work(tx)

    @contextmanager
    def transaction(self) -> Iterator[sa.Connection]:
        with super().transaction() as connection:
            yield connection
            if not _MARK(connection, **self._ours, answer=_COMMITTED):
                raise UnderWayError("A later request with this Idempotency-Key has taken over.")


def _take_claim(engine: sa.Engine, claim: Claim) -> datetime | bytes:
    """Return the time that names our try, or else the answer that an earlier one had."""
    with autocommitting(engine) as connection:
        if rows := _CLAIM(connection, **fields_of(claim)):
            claimed: datetime = rows[0][0]
            return claimed
        rows = _EARLIER(connection, id=claim.id)
    fingerprint, erased, answer = rows[0] if rows else (claim.fingerprint, False, None)
    if fingerprint != claim.fingerprint:
        raise InvalidError("This Idempotency-Key came with another request. Use a new one.")
    if erased:
        raise ErasedError(
            "This request was taken before, and an erasure has since dropped its answer. "
            "Read the log to see what it did."
        )
    if not answer:
        raise UnderWayError(
            "A request with this Idempotency-Key has begun to write, and has no answer yet. "
            "Try again; if this lasts, it was cut off, and the log shows what it did."
        )
    return bytes(answer)


def _execute(engine: sa.Engine, statement: Statement, **parameters: object) -> None:
    with autocommitting(engine) as connection:
        statement(connection, **parameters)
