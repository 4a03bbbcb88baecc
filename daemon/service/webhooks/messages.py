"""Finds what webhooks have not been told, and queues a delivery for each one that wants it.

Alerts and waiting proposals are events, which are read from a cursor. The other conditions have no
event of their own, so `announced` remembers those that were sent. Either record commits with the
deliveries, so no crash loses or repeats a message.
"""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from hashlib import sha256
from typing import Any, Literal, TypeAlias, get_args
from urllib.parse import quote

import sqlalchemy as sa

from minutebook.daemon.service import conditions
from minutebook.daemon.tables import deliveries, webhook_cursors, webhooks
from minutebook.events.log import Log
from minutebook.events.storage.locks import Lock
from minutebook.projections.decisions import decision_id

MessageType: TypeAlias = Literal[
    "alert.raised", "proposal.waiting", "effect.unsettled", "budget.spent", "verify.failed"
]
TYPES: tuple[MessageType, ...] = get_args(MessageType)

_NEW_EVENTS = sa.text(f"""
    WITH grown AS (
        SELECT id, name, uuid, size, coalesce(position, forked_at) AS seen
        FROM minutebook.agents JOIN minutebook.heads ON heads.agent = id
            LEFT JOIN minutebook.webhook_cursors AS cursors ON cursors.agent = id
        WHERE size > coalesce(position, forked_at)
    ), moved AS (
        INSERT INTO minutebook.webhook_cursors SELECT id, size FROM grown
        ON CONFLICT (agent) DO UPDATE SET position = excluded.position
    )
    SELECT name, uuid, found.* FROM grown, LATERAL (
        SELECT 'alert.raised' AS type, position AS occasion, time,
            {conditions.number_in_facts("version")} AS number
        FROM minutebook.events
        WHERE agent = id AND type = 'alert.raised' AND position BETWEEN seen + 1 AND size
        UNION ALL
        SELECT 'proposal.waiting', position, time, cause FROM minutebook.events AS deferral
        WHERE agent = id AND position BETWEEN seen + 1 AND size AND {conditions.STILL_WAITING}
        OFFSET 0
    ) AS found
    ORDER BY id, occasion
""")
# A condition that lasts is noted again and again, and is sent once for each hour in which it was.
_HOUR = "CAST(floor(extract(epoch FROM time) / 3600) AS bigint)"
_NEW_CONDITIONS = sa.text(f"""
    WITH found (agent, type, occasion, time, number, step) AS (
        SELECT agent, 'effect.unsettled', position, time, decision, step
        FROM ({conditions.UNSETTLED_EFFECTS}) AS effects
        UNION ALL
        SELECT agent, 'budget.spent', {_HOUR}, time, NULL, NULL FROM minutebook.spent_budgets
        UNION ALL
        SELECT agent, 'verify.failed', {_HOUR}, time, events, NULL
        FROM minutebook.verifications WHERE NOT ok
    ), new AS (
        INSERT INTO minutebook.announced SELECT agent, type, occasion FROM found
        ON CONFLICT DO NOTHING RETURNING *
    )
    SELECT name, uuid, found.*
    FROM new JOIN found USING (agent, type, occasion) JOIN minutebook.agents ON id = agent
    ORDER BY time
""")
_SKIP_EFFECTS = sa.text(f"""
    INSERT INTO minutebook.announced
    SELECT agent, 'effect.unsettled', position FROM ({conditions.OPEN_EFFECTS}) AS effects
    WHERE agent = :agent
""")


@dataclass(frozen=True, slots=True)
class Message:
    id: str
    """The same for every attempt, and after a restore."""
    type: MessageType
    body: str


def queue_new(connection: sa.Connection) -> None:
    """Queue all that has happened since the last call. Others wait until the transaction ends."""
    lock(connection)
    listening = sa.select(webhooks.c.id, webhooks.c.types).where(webhooks.c.due.is_not(None))
    receivers = connection.execute(listening).all()
    rows = [
        {"webhook": receiver.id, "message": message.id, "body": message.body}
        for message in _new_messages(connection)
        for receiver in receivers
        if message.type in receiver.types
    ]
    if rows:
        connection.execute(deliveries.insert(), rows)


def lock(connection: sa.Connection) -> None:
    """Keep others from queueing, and from adding or removing a webhook, in this transaction."""
    connection.execute(sa.select(sa.func.pg_advisory_xact_lock(Lock.WEBHOOKS.value, 0)))


def skip_history(log: Log) -> None:
    """Send nothing of what a new agent's log holds. Call it in the transaction that imports it."""
    log.connection.execute(webhook_cursors.insert().values(agent=log.agent.id, position=log.size()))
    log.connection.execute(_SKIP_EFFECTS, {"agent": log.agent.id})


def _new_messages(connection: sa.Connection) -> Iterator[Message]:
    for query in (_NEW_EVENTS, _NEW_CONDITIONS):
        yield from map(_message, connection.execute(query).all())


def _message(found: sa.Row[Any]) -> Message:
    time: datetime = found.time.astimezone(UTC)
    page, details = _details(found)
    data = {"agent": found.name, **details, "console": f"/agents/{quote(found.name)}{page}"}
    body = {"type": found.type, "timestamp": time.isoformat(), "data": data}
    # With the time, since a history that was restored uses positions again.
    identity = f"{found.uuid} {found.type} {found.occasion} {time.isoformat()}"
    digest = sha256(identity.encode()).hexdigest()[:32]
    return Message(f"msg_{digest}", found.type, json.dumps(body, separators=(",", ":")))


def _details(found: sa.Row[Any]) -> tuple[str, dict[str, object]]:
    """Return the agent's page in the console that shows a finding, and its ids and counts."""
    position, number = found.occasion, found.number
    match found.type:
        case "alert.raised":
            return f"/events/{position}", {"position": position, "version": number}
        case "proposal.waiting":
            return f"/review/p{number}", {"position": position, "proposal": f"p{number}"}
        case "effect.unsettled":
            decision = decision_id(number)
            details = {"position": position, "decision": decision, "step": found.step}
            return f"/decisions/{decision}", details
        case "budget.spent":
            return "/settings", {}
    return "", {"events": number}
