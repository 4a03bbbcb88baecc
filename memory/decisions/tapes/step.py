"""A call that a handler makes: its request, its progress, and its result."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from minutebook.events.encoding import Json
from minutebook.events.errors import MinutebookError
from minutebook.events.types.handling import Sort, Timing
from minutebook.memory.decisions.codec import Encoded
from minutebook.memory.decisions.decision import Call, label
from minutebook.memory.model import Stream

R = TypeVar("R")


@dataclass(frozen=True, slots=True)
class Step(Generic[R]):
    """A call that a handler asks for, with the functions that make it and restore its reply."""

    sort: Sort
    name: str
    request: Json
    perform: Callable[[str], Any]
    """Makes the real call, given an idempotency key. It may return an awaitable."""
    restore: Callable[[Json], R]
    """Reads a reply that is on record without types."""
    store: Callable[[R], Json] | None = None
    """Gives the JSON that `restore` reads. Without it, the reply is recorded with its types."""
    then: Callable[[R], R] | None = None
    """A conversion that is applied to the reply after it has been recorded."""
    simulate: Callable[[], R] | None = None
    """Makes the call in a what-if. None if a what-if may not make it."""
    stream: Callable[[], Stream] | None = None
    """Makes the real call piece by piece, in place of `perform`."""
    relayed: bool = False
    """Whether the caller reads the answer as it arrives, and then hands the tape the outcome."""
    request_types: Json = None
    named: Json = None
    """Its positional arguments by their parameters' names, which show which are secrets."""
    is_async: bool = False
    """Whether `perform` returns its awaitable without blocking."""
    keyed: bool = False
    """Whether `perform` needs its idempotency key."""
    idempotent: bool = False

    def __post_init__(self) -> None:
        if not isinstance(self.name, str):
            raise MinutebookError(f"A call's name or purpose must be a string, not {self.name!r}.")

    @property
    def label(self) -> str:
        return label(self.sort, self.name)


@dataclass(frozen=True, slots=True)
class CallResult:
    """A call's result or exception. A coroutine could not raise a tool's `StopIteration`."""

    value: Any = None
    error: BaseException | None = None

    @classmethod
    def of(cls, function: Callable[..., object], *arguments: object) -> "CallResult":
        try:
            return cls(function(*arguments))
        except Exception as error:  # noqa: BLE001 - `get` raises it.
            return cls(error=error)

    def get(self, step: Step[R]) -> R:
        if self.error is not None:
            raise self.error
        value: R = step.then(self.value) if step.then else self.value
        return value


@dataclass(slots=True, eq=False)
class PendingCall:
    """A step, from when the handler asks for it until it has the answer or stops waiting."""

    step: Step[Any]
    timing: Timing
    recorded: Call | None = None
    """The call on record that it repeats."""
    after: int = 0
    """When the previous call of its thread or task began, by the record."""
    stream: Stream | None = None
    pieces: list[str] = field(default_factory=list)
    """The pieces of a streamed reply that have reached the handler."""
    outcome: CallResult | None = None
    """The result of the real call."""

    # On a live tape:
    ordinal: int = 0
    """Its number in the record, or 0 until it has been recorded."""
    key: str = ""
    """The idempotency key of a `keyed` step."""
    started: bool = False
    remade: bool = False
    """Whether it is made again because its recorded result cannot be restored."""
    reply: Encoded | None = None
    """The result, encoded at the moment when the call ended."""
    written: Call | None = None
