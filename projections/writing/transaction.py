"""Writing under an agent's lock."""

from collections.abc import Callable, Hashable
from functools import partial
from typing import TypeVar

import sqlalchemy as sa

from minutebook.events import subjects
from minutebook.events.agents import Agent
from minutebook.events.append import Append, append
from minutebook.events.encoding import Json
from minutebook.events.log import Log
from minutebook.events.preparing import prepare
from minutebook.events.records import Record
from minutebook.events.storage.parts import find_stored
from minutebook.events.storage.statements import Clause
from minutebook.events.types import Event
from minutebook.projections.folding.fold import fold
from minutebook.projections.folding.writes import apply, clauses, in_any_order
from minutebook.projections.memory import Memory
from minutebook.projections.writing.pending import PendingRecord

E = TypeVar("E", bound=Event)
R = TypeVar("R")


class Transaction(Memory):
    """Holds an agent's lock, so that what it reads stays true until it commits. Keep it short."""

    def __init__(self, connection: sa.Connection, agent: Agent, actor: str) -> None:
        super().__init__(Log(connection, agent))
        self.actor = actor
        self.after_commit: list[Callable[[], None]] = []
        self.log.lock()

    def append(
        self,
        event: E,
        *,
        cause: int | None = None,
        subject: str | None = None,
        conversation: str | None = None,
    ) -> Record[E]:
        """Append an event and fold it.

        An event with an erased source is refused, so that work in flight cannot restore its text.
        """
        connection, agent = self.connection, self.agent
        tokens = self.log.subjects_of(event.sources) if event.sources else set()
        for name in subjects.named(subject if event.body_fields else None, conversation):
            tokens.add(subjects.token(connection, agent.family, name))
        new = prepare(event, self.actor, cause, tokens, partial(find_stored, connection, agent.id))
        folds = list(fold(PendingRecord.of(event, new, lambda: self.log.size() + 1)))
        together = in_any_order(folds)
        head, time = append(connection, Append(agent, [new], [*clauses(folds)] if together else []))
        if not together:
            apply(connection, agent.id, folds)
        return Record(head.size, time, cause, self.actor, new.content.trace_id, event)

    def also(self, text: str, row: Json) -> None:
        """Write a row that commits with the events. See `OptimisticWriter.also`."""
        Clause(text, [row]).run(self.connection, self.agent.id)

    def cached(self, key: Hashable, read: Callable[[Memory], R]) -> R:
        """Return `read`'s result. See `OptimisticWriter.cached`."""
        return read(self)

    def assume(self, key: Hashable, value: object) -> None:
        """Do nothing, since nothing cached outlasts a transaction."""
