"""Events of a user's own agent: a handler's decision, the calls that it makes, and feedback."""

from dataclasses import dataclass
from typing import Annotated, Literal, TypeAlias

from pydantic import Field

from minutebook.events.encoding import Json
from minutebook.events.types.acting import Decision
from minutebook.events.types.base import Erasable, Event, Sealable, Value
from minutebook.events.types.learning import Figures

Sort: TypeAlias = Literal[
    "recall", "remember", "llm", "tool", "effect", "predict", "clock", "random"
]
Status: TypeAlias = Literal["intended", "returned", "raised", "cancelled", "voided"]
"""An effect is "intended" before it runs, and "voided" once an operator finds that it never did.
A call is "cancelled" if it has no outcome and the handler has stopped waiting for one, unless it is
an effect that had started."""
AttemptId: TypeAlias = Annotated[str, Field(pattern="^[0-9a-f]{16}$")]
"""A random name for one process's attempt at a decision."""
Moment: TypeAlias = Annotated[int, Field(ge=0, lt=2**53)]
"""Microseconds into a decision, not counting the time between attempts. No two are equal."""

Via: TypeAlias = Literal["handler", "proxy", "wrap", "import"]
"""How a decision came on record."""

GOOD = 0.5
"""The lowest score that is not bad."""


@dataclass(frozen=True, slots=True)
class Timing:
    """When a call began and ended as the handler saw it, so that a rerun can keep the order."""

    began: Moment
    ended: Moment | None = None
    after: Moment = 0
    """When the previous call of the same thread or task began. It tells equal calls apart."""
    concurrent: bool = False
    """Made by a task, a further thread or a stream, so not in a fixed order."""
    cancelled: bool = False
    """The handler stopped waiting for it, and never saw its outcome."""
    aside: bool = False
    """A rerun does not come to it: it was made inside a tool, or by only one of the attempts."""


class _Handled(Sealable):
    """Each value is plain JSON, and its `types` say how to restore it. Version 1 had none."""

    attempt: AttemptId | None = None
    """The attempt that wrote it."""


class DecisionOpened(_Handled, Decision, name="decision.opened", version=2):
    """The events that it causes are the rest of the decision."""

    code: int | None
    """Position of the handler's stored source. None where there is only a record."""
    key_hash: str | None
    via: Via = "handler"
    first: int | None = None
    """The position of its conversation's first decision, if that is another."""
    for_facts: bool = False
    """Whether the learner of facts is to read what the customer said in it."""
    conversation: Erasable[str | None] = None
    handler: Erasable[str] = ""
    key: Erasable[str | None] = None
    subject: Erasable[str | None] = None
    input: Erasable[Json] = None
    types: Erasable[Json] = None


class Usage(Value):
    input_tokens: int = Field(ge=0, lt=2**32)
    output_tokens: int = Field(ge=0, lt=2**32)
    cost: float | None = Field(ge=0, lt=2**32)


class CallMade(_Handled, name="call.made", version=2):
    """A later event with the same ordinal supersedes an earlier one."""

    decision: int
    ordinal: int
    sort: Sort
    status: Status
    used: tuple[int, ...] = ()
    usage: Usage | None = None
    """Of a model call that returned."""
    timing: Timing | None = None
    highest: int | None = None
    """The highest ordinal so far, while the decision is open. The next call need read no more."""
    name: Erasable[str] = ""
    request: Erasable[Json] = None
    request_types: Erasable[Json] = None
    reply: Erasable[Json] = None
    """For a call that raised, the exception."""
    reply_types: Erasable[Json] = None
    yielded: Erasable[Json] = None
    """The pieces of a streamed reply that reached the handler."""


class DecisionClosed(_Handled, name="decision.closed", version=2):
    failed: bool
    """The handler raised. The decision can be taken up again under its key."""
    doubtful: tuple[int, ...] = ()
    """If it failed: the ordinals of the effects that raised last, and may have taken hold."""
    code: int | None = None
    """Position of the stored source, if it is no longer the one that the opening names."""
    timings: tuple[tuple[int, Timing], ...] | None = None
    """After concurrent calls or several attempts: the last one's calls, by ordinal."""
    result: Erasable[Json] = None
    types: Erasable[Json] = None
    yielded: Erasable[Json] = None
    """What a handler that is a generator yielded."""


class DecisionResumed(Event, name="decision.resumed"):
    """A decision that failed is tried again, from its last call that worked."""


class Scoring(Event):
    """The latest counts, unless it is overruled."""

    score: float
    reviewer: bool = False
    """Whether someone with an operator's rights vouches for it. Otherwise it is a customer's."""
    overruled: bool = False
    """Whether it is a customer's, on what a reviewer has already scored."""
    note: Erasable[str] = ""
    expected: Erasable[Json] = None


class FeedbackGiven(Scoring, name="feedback.given", version=2):
    """Caused by the decision that it scores."""

    version: int
    used: tuple[int, ...]
    """The decision's version, and the revisions that it recalled."""
    traced: int | None = None
    """The position of the conversation's score that it stands for, if nobody gave it directly."""
    built_in: bool = False
    """Whether the decision is a call to a provider, which any worker can rerun."""


class ConversationScored(Scoring, name="conversation.scored"):
    """Caused by the conversation's first decision."""


class FailuresClosed(Event, name="feedback.considered", version=2):
    """A learner has done what it can about some failures, and they leave its queue."""

    learner: str = "notes"
    positions: tuple[int, ...]


class HandlersRegistered(Event, name="handlers.registered"):
    """An operator has started a worker that can rerun and score these handlers."""

    handlers: Erasable[tuple[str, ...]] = ()


class AlertRaised(Event, name="alert.raised"):
    """Outcomes have been worse since an adoption, which is its cause."""

    version: int
    figures: Figures
    reason: Erasable[str] = ""
