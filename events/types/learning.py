"""Events on the one path by which memory learns: reflect, compile, propose, gate, adopt."""

from typing import Literal, TypeAlias

from minutebook.events.encoding import Json
from minutebook.events.types.base import Erasable, Event, Value

Figures: TypeAlias = dict[str, int | float]


class Change(Value):
    """The state of one item from some version on."""

    key: str
    kind: str
    revision: int | None
    """Position of the event that holds its content; None where the item is gone."""
    stats: Figures = {}


class ModelCalled(Event, name="model.called"):
    """One try at one request, whether or not a reply came."""

    purpose: str
    finish: Literal["stop", "length", "refusal", "error"]
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = None
    seconds: float
    model: Erasable[str] = ""
    messages: Erasable[tuple[dict[str, Json], ...]] = ()
    reply: Erasable[str] = ""
    """Any reasoning between `<think>` tags, and then the answer."""
    error: Erasable[str] = ""


class ReflectionMade(Event, name="reflection.made"):
    choice: Literal["keep", "revise", "repair"]
    base: int
    attribution: Literal["item", "gap", "transient"] | None = None
    """What bad feedback is put down to."""
    blamed: tuple[int, ...] = ()
    """The revisions at fault."""
    owners: tuple[Literal["observer", "simulator"], ...] = ()
    """In a team, the roles that the counterexamples were routed to."""
    reasoning: Erasable[str] = ""


class ReflectionFailed(Event, name="reflection.failed"):
    error: Erasable[str] = ""


class RevisionWritten(Event, name="revision.written"):
    """Content for an item. It is in memory only while a version says so."""

    key: str
    kind: str
    derived_from: tuple[int, ...] = ()
    name: Erasable[str] = ""
    text: Erasable[str] = ""
    data: Erasable[Json] = None
    subject: Erasable[str | None] = None


class CompileAttempted(Event, name="compile.attempted"):
    compiled: bool
    error: Erasable[str] = ""


class ProposalMade(Event, name="proposal.made"):
    proposer: Literal["inducer", "model", "librarian", "operator", "outsider"]
    """An outsider is a person or an agent that proposes through the gates."""
    base: int
    changes: tuple[Change, ...]
    member: int = 1
    """Whose rulebook it changes, in a population."""
    reads: tuple[str, ...] = ()
    """Keys of further items that it relies on."""
    evidence: tuple[int, ...] = ()
    """The observations, or the feedback, that it answers."""
    reasoning: Erasable[str] = ""
    """An outsider's. A learner's is in the reflection that led to the proposal."""


class VerdictGiven(Event, name="verdict.given"):
    """Caused by the proposal that it judges."""

    gate: str
    passed: bool
    figures: Figures = {}
    reason: Erasable[str] = ""


class ProposalDeferred(Event, name="proposal.deferred"):
    """It waits for a person: by policy, or because no gate could settle it."""

    stats: dict[str, Figures] = {}
    reason: Erasable[str] = ""


class ProposalRejected(Event, name="proposal.rejected"):
    ground: Literal[
        "gate", "stale", "undone", "erased", "paused", "barred", "pinned", "outdone", "operator"
    ]
    reason: Erasable[str] = ""


class VersionMade(Event):
    """Any event that adds a version of memory."""

    version: int
    changes: tuple[Change, ...]
    reason: Erasable[str] = ""


class AdoptionMade(VersionMade, name="adoption.made"):
    """Caused by the proposal that it adopts."""

    verdicts: tuple[int, ...]


class StatisticsUpdated(VersionMade, name="statistics.updated"):
    """A version in which no item says anything new, so no gate runs. Listings fold it away."""


class ItemsErased(VersionMade, name="erasure.applied"):
    """Takes erased items out of the version in force. Caused by the erasure."""
