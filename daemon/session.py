"""What the service layer works with. An entry point builds it, in `bootstrap`."""

from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal, Protocol, TypeAlias, TypeVar

from minutebook.events import sealing
from minutebook.events.agents import Agent
from minutebook.events.keyring import Keyring
from minutebook.events.types.base import Sealable
from minutebook.memory.sandbox import Sandbox
from minutebook.projections.memory import Memory
from minutebook.projections.store import Store, Transaction, Writer
from minutebook.workers.jobs import Publisher

R = TypeVar("R")
S = TypeVar("S", bound=Sealable)

Role: TypeAlias = Literal["agent", "auditor", "operator"]


class Settings(Protocol):
    @property
    def home(self) -> Path: ...
    @property
    def signing_key(self) -> Path | None: ...
    @property
    def sealing_key_file(self) -> Path: ...
    @property
    def arc_games(self) -> Path | None: ...
    @property
    def embedder(self) -> str: ...
    @property
    def model(self) -> str: ...
    @property
    def model_timeout(self) -> float: ...
    @property
    def model_attempts(self) -> int: ...
    @property
    def max_cost(self) -> float: ...
    @property
    def max_tokens(self) -> int: ...


class Facilities(Protocol):
    """What only some commands need. Each is set up on first use."""

    @property
    def settings(self) -> Settings: ...

    @property
    def sandbox(self) -> Sandbox: ...

    def up(self) -> None:
        """Start what learning needs, or say what is out of reach."""
        ...

    def revive(self) -> None:
        """Start the embedded services if one has died."""
        ...

    def ensure_workers(self, agent: Agent) -> Publisher:
        """See that workers are there for an agent's jobs. Call it again to restart dead ones."""
        ...

    def drive(self, run: int) -> None:
        """Start a process for a detached run, unless this home has one."""
        ...

    def halt(self, run: int) -> None:
        """End this home's process for a detached run, if it has one."""
        ...


@dataclass(frozen=True)
class Session:
    store: Store
    actor: str
    """Who is asking. Every event names its actor."""
    facilities: Facilities
    role: Role = "operator"
    """Whoever holds the database is an operator. A key, or a model over MCP, may be less."""

    @cached_property
    def keyring(self) -> Keyring:
        return Keyring(self.store.engine, self.facilities.settings.sealing_key_file)

    def reading(self, name: str) -> AbstractContextManager[Memory]:
        return self.store.reading(self.store.find(name))

    @contextmanager
    def writing(self, name: str, *, create: bool = False) -> Iterator[Transaction]:
        with self.store.writing(self._agent(name, create), self.actor) as tx:
            yield tx

    def write_optimistically(
        self, name: str, work: Callable[[Writer], R], *, create: bool = False
    ) -> R:
        return self.store.write_optimistically(self._agent(name, create), self.actor, work)

    def seal(self, event: S, known: Collection[str] = ()) -> S:
        """Redact an event, keeping what was hidden in its `sealed`. `known` are further secrets.

        It needs no key file, and may be called under an agent's lock.
        """
        return sealing.seal(event, self.keyring, known)

    def unseal(self, event: S) -> S:
        """Return an event with its secrets. Raise `SealedError` if this host lacks the key."""
        return sealing.unseal(event, self.keyring)

    def _agent(self, name: str, create: bool) -> Agent:
        return self.store.find_or_create(name, self.actor) if create else self.store.find(name)
