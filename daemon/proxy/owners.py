"""Which agent owns each object that a provider stores, since to the provider they are all one.

An id belongs to the agent that the provider gave it to, or else to the first that used it.
"""

import hashlib
from collections.abc import Collection
from dataclasses import dataclass

from minutebook.daemon.session import Session
from minutebook.events.storage.statements import Statement, autocommitting
from minutebook.memory.apis.stored import Reference

_FIND = Statement("SELECT digest, agent FROM minutebook.owners WHERE digest = ANY(:digests)")
# Rows are locked in one order, so that two calls cannot deadlock.
_INSERT = """
    INSERT INTO minutebook.owners (digest, agent)
    SELECT digest, :agent FROM unnest(CAST(:digests AS bytea[])) AS digest ORDER BY digest
    ON CONFLICT (digest)
"""
_CLAIM = Statement(f"{_INSERT} DO NOTHING")
_ASSIGN = Statement(f"{_INSERT} DO UPDATE SET agent = excluded.agent")


@dataclass(frozen=True)
class Owner:
    """An agent, as the owner of one provider's objects."""

    session: Session
    agent: str
    provider: str

    def claim(self, references: Collection[Reference]) -> Reference | None:
        """Return the first reference to another agent's object. With none, take those unowned."""
        agent, by_digest = self._agent_id(), {self._digest(one): one for one in references}
        digests = list(by_digest)
        with autocommitting(self.session.store.engine) as connection:
            owners: dict[bytes, int] = dict(_FIND(connection, digests=digests))
            if len(owners) < len(digests) and set(owners.values()) <= {agent}:
                _CLAIM(connection, agent=agent, digests=digests)
                owners = dict(_FIND(connection, digests=digests))  # Another may have been first.
        return next((by_digest[one] for one in digests if owners.get(one, agent) != agent), None)

    def receive(self, references: Collection[Reference]) -> None:
        """Take ids that the provider has given, also from an agent that guessed them beforehand."""
        agent, digests = self._agent_id(), list({self._digest(one) for one in references})
        with autocommitting(self.session.store.engine) as connection:
            _ASSIGN(connection, agent=agent, digests=digests)

    def _agent_id(self) -> int:
        return self.session.store.find_or_create(self.agent, self.session.actor).id

    def _digest(self, reference: Reference) -> bytes:
        named = f"{self.provider} {reference.id}"
        return hashlib.sha256(named.encode(errors="surrogatepass")).digest()
