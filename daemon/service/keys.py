"""API keys: a name for the log, a role, and the agents that it reaches. Only a hash is kept."""

import re
import secrets
from collections.abc import Sequence
from dataclasses import dataclass, fields
from datetime import datetime
from hashlib import sha256

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import insert

from minutebook.daemon.session import Role, Session
from minutebook.daemon.tables import keys
from minutebook.events.errors import MinutebookError, NotFoundError
from minutebook.events.names import KEY_ACTOR
from minutebook.events.storage.statements import Statement, autocommitting
from minutebook.projections.store import Store

_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.@-]{0,63}")
_PREFIX = "sk-mb-"  # A form that redaction knows, so a key pasted into a note is not recorded.


@dataclass(frozen=True, slots=True)
class Key:
    name: str
    role: Role
    agents: list[str] | None
    """None for every agent, present and future."""
    created: datetime
    creator: str
    revoked: datetime | None
    proxy: bool = False
    """Whether it may call the providers, on the server's own keys."""

    @property
    def actor(self) -> str:
        return KEY_ACTOR + self.name

    def reaches(self, agent: str) -> bool:
        return self.agents is None or agent in self.agents

    def shown(self, agent: str) -> str:
        """Return an agent's name as this key's holder may see it."""
        return agent if self.reaches(agent) else "[out of reach]"


@dataclass(frozen=True, slots=True)
class NewKey:
    name: str
    role: Role
    agents: list[str] | None
    key: str
    """The secret. It cannot be shown again."""
    proxy: bool


@dataclass(frozen=True, slots=True)
class Keys:
    keys: list[Key]


_COLUMNS = [keys.c[field.name] for field in fields(Key)]
_IN_FORCE = Statement(f"""
    SELECT {", ".join(column.name for column in _COLUMNS)} FROM minutebook.keys
    WHERE digest = :digest AND revoked IS NULL
""")


def create(
    session: Session, name: str, role: Role, agents: Sequence[str] | None, *, proxy: bool = False
) -> NewKey:
    """Create a key for some agents, which need not exist yet, or with None for all."""
    if proxy and role == "auditor":
        raise MinutebookError("An auditor's key records nothing, so it cannot use the proxy.")
    if not _NAME.fullmatch(name):
        raise MinutebookError(f"{name!r} cannot name a key. Use up to 64 letters, digits and _.@-.")
    scope = None if agents is None else sorted(set(agents))
    for agent in scope or ():
        if not (agent.strip() and agent.isprintable()) or "*" in agent or "," in agent:
            raise MinutebookError(f"{agent!r} names no agent. Give each in full, one at a time.")
    secret = _PREFIX + secrets.token_hex(32)
    row = {"name": name, "digest": _digest(secret), "role": role, "agents": scope, "proxy": proxy}
    add = insert(keys).values(**row, created=sa.func.now(), creator=session.actor)
    with session.store.engine.begin() as connection:
        if not connection.scalar(add.on_conflict_do_nothing().returning(keys.c.name)):
            raise MinutebookError(f"A key has been named {name!r} before. Choose a new name.")
    return NewKey(name, role, scope, secret, proxy)


def listed(session: Session) -> Keys:
    with session.store.engine.connect() as connection:
        rows = connection.execute(sa.select(*_COLUMNS).order_by(keys.c.created))
        return Keys([Key(*row) for row in rows])


def revoke(session: Session, name: str) -> Key:
    """Revoke a key. Every server refuses it from its next request on."""
    update = keys.update().values(revoked=sa.func.coalesce(keys.c.revoked, sa.func.now()))
    named = update.where(keys.c.name == name).returning(*_COLUMNS)
    with session.store.engine.begin() as connection:
        row = connection.execute(named).first() if _NAME.fullmatch(name) else None
    if row is None:
        raise NotFoundError(f"There is no key named {name!r}. `minutebook keys list` lists them.")
    return Key(*row)


def authenticate(store: Store, secret: str) -> Key | None:
    """The key in force that has this secret, if there is one."""
    with autocommitting(store.engine) as connection:
        rows = _IN_FORCE(connection, digest=_digest(secret))
    return Key(*rows[0]) if rows else None


def _digest(secret: str) -> bytes:
    """A secret is 256 random bits, so a slow or salted hash would add nothing."""
    return sha256(secret.encode(errors="replace")).digest()
