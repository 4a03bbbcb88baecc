"""The backends that carry a client's calls, and their retries through a short outage."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Concatenate, ParamSpec, Protocol, TypeAlias, TypeVar

import sqlalchemy as sa

from minutebook.daemon.session import Session
from minutebook.events.agents import Agent
from minutebook.events.errors import DatabaseError
from minutebook.projections.store import Store, Writer
from minutebook.workers.isolation.confinement import bypasses

P = ParamSpec("P")
R = TypeVar("R")

Operation: TypeAlias = Callable[Concatenate[Session, str, P], R]
"""A function of the service layer. Its second argument is an agent's name."""

PAUSES = (0.1, 0.5, 1.0, 2.0)
"""The seconds between tries of a call when the database or the server is unreachable."""


class Backend(Protocol):
    def call(
        self, operation: Operation[P, R], agent: str, /, *args: P.args, **kwargs: P.kwargs
    ) -> R: ...

    def close(self) -> None: ...


class Disconnected:
    """The backend in a child that reruns handlers."""

    def call(
        self, operation: Operation[P, R], agent: str, /, *args: P.args, **kwargs: P.kwargs
    ) -> R:
        bypasses.block(f"call Minutebook itself ({operation.__name__})")

    def close(self) -> None:
        pass


@dataclass(frozen=True)
class Local:
    """Calls the service layer in this process, with an operator's rights."""

    session: Session
    on_close: Callable[[], None] = lambda: None

    def call(
        self, operation: Operation[P, R], agent: str, /, *args: P.args, **kwargs: P.kwargs
    ) -> R:
        """Call an operation. Retry if the database is down, unless a write may have committed."""
        if bypasses.is_confined():  # A rerun's fork has inherited this client.
            return Disconnected().call(operation, agent, *args, **kwargs)
        store, pauses = _WatchedStore(self.session.store), iter(PAUSES)
        session = replace(self.session, store=store)
        while True:
            try:
                return operation(session, agent, *args, **kwargs)
            except DatabaseError:
                if store.may_have_written or (pause := next(pauses, None)) is None:
                    raise
            time.sleep(pause)

    def close(self) -> None:
        self.on_close()


class _WatchedStore(Store):
    def __init__(self, store: Store) -> None:
        super().__init__(store.engine)
        self._store = store
        self.may_have_written = False

    def write_optimistically(self, agent: Agent, actor: str, work: Callable[[Writer], R]) -> R:
        self.may_have_written = True
        return self._store.write_optimistically(agent, actor, work)

    @contextmanager
    def transaction(self) -> Iterator[sa.Connection]:
        with self._store.transaction() as connection:
            yield connection
            self.may_have_written = True
