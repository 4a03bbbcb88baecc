"""Adding, listing and removing webhooks. Each gets the messages of every agent."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields
from datetime import datetime

import httpx
import sqlalchemy as sa

from minutebook.daemon.service.webhooks import messages, posting
from minutebook.daemon.session import Session
from minutebook.daemon.tables import deliveries, webhooks
from minutebook.events.errors import MinutebookError, NotFoundError


@dataclass(frozen=True, slots=True)
class Webhook:
    id: int
    url: str
    """Only its scheme, host and port, since the rest may be secret."""
    types: list[str]
    created: datetime
    creator: str
    delivered: datetime | None
    """When it last accepted a message."""
    failures: int
    """The attempts that have failed since then."""
    error: str | None
    """Why the last attempt failed, if it did."""
    dropped: int
    """How many messages were given up."""
    backlog: int


@dataclass(frozen=True, slots=True)
class NewWebhook:
    id: int
    url: str
    types: list[str]
    secret: str
    """It cannot be shown again."""


@dataclass(frozen=True, slots=True)
class Webhooks:
    webhooks: list[Webhook]


_BACKLOG = sa.select(sa.func.count()).where(deliveries.c.webhook == webhooks.c.id).scalar_subquery()
_LISTED = sa.select(*(webhooks.c.get(field.name, _BACKLOG) for field in fields(Webhook)))


def add(session: Session, url: str, types: Sequence[str] = ()) -> NewWebhook:
    """Send messages of these types, or of all, to a URL from now on."""
    if unknown := [one for one in types if one not in messages.TYPES]:
        raise MinutebookError(
            f"{unknown[0]!r} is not a type of message. Choose from {', '.join(messages.TYPES)}."
        )
    chosen: list[str] = [one for one in messages.TYPES if one in types or not types]
    shown = _origin(url)
    receiver = posting.Receiver(url, posting.new_secret())
    sealed = session.keyring.encrypt(json.dumps(asdict(receiver)).encode())
    session.facilities.revive()
    now = sa.func.now()
    row = {"url": shown, "types": chosen, "sealed": sealed, "creator": session.actor}
    with session.store.engine.begin() as connection:
        messages.queue_new(connection)  # What has already happened is not for this one.
        insert = webhooks.insert().values(**row, created=now, due=now).returning(webhooks.c.id)
        return NewWebhook(connection.execute(insert).scalar_one(), shown, chosen, receiver.secret)


def listed(session: Session) -> Webhooks:
    with session.store.engine.connect() as connection:
        return Webhooks(read(connection))


def read(connection: sa.Connection) -> list[Webhook]:
    return [Webhook(*row) for row in connection.execute(_LISTED.order_by(webhooks.c.id))]


def remove(session: Session, webhook: int) -> Webhook:
    """Delete a webhook, with its secret and its backlog."""
    with session.store.engine.begin() as connection:
        messages.lock(connection)
        for found in read(connection):
            if found.id == webhook:
                connection.execute(webhooks.delete().where(webhooks.c.id == webhook))
                return found
    raise NotFoundError(f"There is no webhook {webhook}. `minutebook webhooks list` lists them.")


def _origin(url: str) -> str:
    """Check a URL, and return its scheme, host and port."""
    try:
        parsed = httpx.URL(url)
        has_address = parsed.host and 0 < (443 if parsed.port is None else parsed.port) < 2**16
        if parsed.scheme in ("http", "https") and has_address and url.split() == [url]:
            return f"{parsed.scheme}://{parsed.netloc.decode()}"
    except (httpx.InvalidURL, ValueError):
        pass
    raise MinutebookError(
        "That is not an HTTP or HTTPS URL. Write one such as https://example.com/hooks/minutebook."
    )
