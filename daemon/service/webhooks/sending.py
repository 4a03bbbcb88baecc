"""Delivers queued messages, at least once.

Like jobs, deliveries belong to Postgres, and a worker takes a lease on them. Unlike jobs, they pass
no broker and take none of the pool's processes: each receiver gets a thread, so that a slow one
delays neither learning nor the others.
"""

import json
import logging
import random
import threading
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta

import sqlalchemy as sa

from minutebook.daemon.service.webhooks import messages, posting
from minutebook.daemon.service.webhooks.posting import Failure, Receiver
from minutebook.daemon.tables import deliveries, webhooks
from minutebook.events.errors import DamagedError, DatabaseError, SealedError
from minutebook.events.keyring import Keyring

RETRIED_FOR = timedelta(days=3)

_LEASE = 2 * posting.TIMEOUT
_LONGEST_BACK_OFF_SECONDS = 300
_LONGEST_RETRY_AFTER_SECONDS = 3600
_NOW = sa.func.clock_timestamp(type_=sa.DateTime(timezone=True))
# Only a clock that has since been set back can have given a time beyond the longest wait.
_IS_DUE = ~webhooks.c.due.between(_NOW, _NOW + timedelta(seconds=2 * _LONGEST_RETRY_AFTER_SECONDS))
_logger = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Lease:
    """The right to send to one webhook."""

    webhook: int
    until: datetime
    sealed: str
    failures: int

    @property
    def holds(self) -> sa.ColumnElement[bool]:
        return (webhooks.c.id == self.webhook) & (webhooks.c.due == self.until)


def dispatch(engine: sa.Engine, keyring: Keyring) -> list[threading.Thread]:
    """Queue what is new, and start a thread for each webhook that is due. Call it at intervals."""
    with engine.begin() as connection:
        if not connection.scalar(sa.select(sa.exists().select_from(webhooks))):
            return []
        messages.queue_new(connection)
        leases = _lease(connection, _IS_DUE)
    threads = [
        threading.Thread(target=_send_backlog, args=(engine, keyring, lease), daemon=True)
        for lease in leases
    ]
    for thread in threads:
        thread.start()
    return threads


def _lease(connection: sa.Connection, condition: sa.ColumnElement[bool]) -> list[Lease]:
    """Take the webhooks that meet a condition and have a backlog."""
    has_backlog = sa.exists().where(deliveries.c.webhook == webhooks.c.id)
    taken = webhooks.update().where(condition, has_backlog).values(due=_NOW + _LEASE)
    columns = webhooks.c["id", "due", "sealed", "failures"]
    return [Lease(*row) for row in connection.execute(taken.returning(*columns))]


def _send_backlog(engine: sa.Engine, keyring: Keyring, first: Lease) -> None:
    lease: Lease | None = first
    with suppress(DatabaseError):  # The lease runs out, and a worker takes it again.
        while lease:
            lease = _send_next(engine, keyring, lease)


def _send_next(engine: sa.Engine, keyring: Keyring, lease: Lease) -> Lease | None:
    """Try one delivery. Return a new lease if it arrived and there are more."""
    # The least tried goes first, so a message that the receiver refuses blocks no other.
    in_turn = sa.select(deliveries).where(deliveries.c.webhook == lease.webhook)
    with engine.connect() as connection:
        delivery = connection.execute(in_turn.order_by("attempts", "id").limit(1)).first()
    if delivery is None:
        return None
    try:
        receiver = Receiver(**json.loads(keyring.decrypt(lease.sealed)))
        failure = posting.post(receiver, delivery.message, delivery.body)
    except (SealedError, DamagedError) as error:
        failure = Failure(f"A worker cannot open its secret. {error}")
    this = deliveries.c.id == delivery.id
    with engine.begin() as connection:
        if not connection.scalar(sa.select(webhooks.c.id).where(lease.holds).with_for_update()):
            return None  # It has been removed, or has gone to another worker.
        if failure:
            connection.execute(
                deliveries.update().where(this).values(attempts=delivery.attempts + 1)
            )
            _back_off(connection, lease, failure)
            return None
        connection.execute(deliveries.delete().where(this))
        healthy = {"due": _NOW, "delivered": _NOW, "failures": 0, "error": None}
        connection.execute(webhooks.update().where(lease.holds).values(healthy))
        return next(iter(_lease(connection, webhooks.c.id == lease.webhook)), None)


def _back_off(connection: sa.Connection, lease: Lease, failure: Failure) -> None:
    """Record a failure, set the next attempt, and give up on what has been retried long enough."""
    _logger.info("Webhook %d failed. %s", lease.webhook, failure.error)
    waiting, expires = deliveries.c.webhook == lease.webhook, deliveries.c.expires
    connection.execute(
        deliveries.update().where(waiting, expires.is_(None)).values(expires=_NOW + RETRIED_FOR)
    )
    expired = sa.true() if failure.gone else expires < _NOW
    dropped = connection.execute(deliveries.delete().where(waiting, expired)).rowcount
    doubled = min(2 ** min(lease.failures, 16), _LONGEST_BACK_OFF_SECONDS)
    asked = min(failure.retry_after, _LONGEST_RETRY_AFTER_SECONDS)
    wait = timedelta(seconds=max(doubled * random.uniform(0.8, 1), asked))
    connection.execute(
        webhooks.update()
        .where(lease.holds)
        .values(due=None if failure.gone else _NOW + wait, error=failure.error)
        .values(failures=lease.failures + 1, dropped=webhooks.c.dropped + dropped)
    )
