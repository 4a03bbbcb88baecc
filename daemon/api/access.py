"""Authentication, authorisation and rate limits of API keys."""

import threading
import time
from collections.abc import Collection
from dataclasses import dataclass, field, replace

from minutebook.daemon.api.errors import RateLimitedError, UnauthorizedError
from minutebook.daemon.service import keys
from minutebook.daemon.service.keys import Key
from minutebook.daemon.session import Role, Session
from minutebook.events import agents
from minutebook.events.errors import ForbiddenError

BURST_SECONDS = 5
"""A key that has been idle may send this many seconds' worth of requests at once."""


@dataclass(frozen=True, slots=True)
class Caller:
    key: Key
    secret: str = field(repr=False)
    session: Session
    """A session whose actor and role are the key's."""

    def require_role(self, roles: Collection[Role]) -> None:
        if self.key.role not in roles:
            raise ForbiddenError(
                f"Key {self.key.name!r} has the role {self.key.role}, which may not do this. "
                f"Use an {' or '.join(roles)} key."
            )

    def require_agent(self, agent: str) -> None:
        if not self.key.reaches(agent):
            raise ForbiddenError(
                f"Key {self.key.name!r} does not reach agent {agent!r}. Use a key that does."
            )

    def require_family(self, agent: str) -> None:
        """Require access to all of an agent's family, since an erasure affects them all."""
        with self.session.reading(agent) as memory:
            family = agents.list_agents(memory.connection, memory.agent.family)
        if not all(self.key.reaches(member.name) for member in family):
            raise ForbiddenError(
                f"Agent {agent!r} shares its history with forks that key {self.key.name!r} "
                "does not reach. Use a key that reaches them all."
            )


class Authenticator:
    """Finds the caller behind a key's secret, and limits each key's rate."""

    def __init__(self, session: Session, rate: int) -> None:
        self._session, self._rate = session, rate
        self._busy_until: dict[str, float] = {}
        self._lock = threading.Lock()

    def admit(self, secret: str) -> Caller:
        caller = self.identify(secret)
        self._spend(caller.key)
        return caller

    def identify(self, secret: str) -> Caller:
        if not secret:
            raise UnauthorizedError(
                "A key is required. Send `Authorization: Bearer KEY`; "
                "`minutebook keys create` makes one."
            )
        if (key := keys.authenticate(self._session.store, secret)) is None:
            raise UnauthorizedError("The key is unknown or revoked. Ask an operator for another.")
        return Caller(key, secret, replace(self._session, actor=key.actor, role=key.role))

    def _spend(self, key: Key) -> None:
        with self._lock:
            now = time.monotonic()
            until = max(now, self._busy_until.get(key.name, now)) + 1 / self._rate
            if until > now + BURST_SECONDS:
                raise RateLimitedError(
                    f"Key {key.name!r} is over {self._rate:,} requests a second. "
                    "Slow down, or raise MINUTEBOOK_API_RATE on the server."
                )
            self._busy_until[key.name] = until
