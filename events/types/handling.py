"""Events of a user's own agent: a handler's decision, the calls that it makes, and feedback."""

from typing import Literal, TypeAlias

from pydantic import Field

from minutebook.events.encoding import Json
from minutebook.events.types.acting import Decision
from minutebook.events.types.base import Erasable, Event, Value
from minutebook.events.types.learning import Figures

Sort: TypeAlias = Literal["recall", "llm", "tool", "effect", "clock", "random"]
Status: TypeAlias = Literal["intended", "returned", "raised", "voided"]
"""An effect is "intended" before it runs, and "voided" once an operator finds that it never did."""

GOOD = 0.5
"""The lowest score that is not bad."""


class DecisionOpened(Decision, name="decision.opened"):
    """The events that it causes are the rest of the decision."""

    code: int | None
    """Position of the handler's stored source. None where there is only a record."""
    key_hash: str | None
    handler: Erasable[str] = ""
    key: Erasable[str | None] = None
    subject: Erasable[str | None] = None
    input: Erasable[Json] = None


class Usage(Value):
    input_tokens: int = Field(ge=0, lt=2**32)
    output_tokens: int = Field(ge=0, lt=2**32)
    cost: float | None = Field(ge=0, lt=2**32)


class CallMade(Event, name="call.made"):
    """A later event with the same ordinal supersedes an earlier one."""

    decision: int
    ordinal: int
    sort: Sort
    status: Status
    used: tuple[int, ...] = ()
    usage: Usage | None = None
    """Of a model call that returned."""
    name: Erasable[str] = ""
    request: Erasable[Json] = None
    reply: Erasable[Json] = None
    """For a call that raised, the exception."""


class DecisionClosed(Event, name="decision.closed"):
    failed: bool
    """The handler raised. The decision can be taken up again under its key."""
    result: Erasable[Json] = None


class DecisionResumed(Event, name="decision.resumed"):
    """A decision that failed is tried again, from its last call that worked."""


class FeedbackGiven(Event, name="feedback.given"):
    """Caused by the decision that it scores. The latest counts."""

    score: float
    version: int
    used: tuple[int, ...]
    """The decision's version, and the revisions that it recalled."""
    note: Erasable[str] = ""
    expected: Erasable[Json] = None


class FeedbackConsidered(Event, name="feedback.considered"):
    """Reflection has done what it can about some bad feedback."""

    positions: tuple[int, ...]


class HandlersRegistered(Event, name="handlers.registered"):
    """An operator has started a worker that can rerun and score these handlers."""

    handlers: Erasable[tuple[str, ...]] = ()


class AlertRaised(Event, name="alert.raised"):
    """Outcomes have been worse since an adoption, which is its cause."""

    version: int
    figures: Figures
    reason: Erasable[str] = ""
