"""Events on the one path by which memory learns: reflect, compile, propose, gate, adopt."""

from typing import Literal, TypeAlias

from minutebook.events.encoding import Json
from minutebook.events.types.base import Erasable, Event, Value

Figures: TypeAlias = dict[str, int | float]
Proposer: TypeAlias = Literal["inducer", "model", "librarian", "operator", "outsider"]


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


class ProposalMade(Event, name="proposal.made", version=2):
    proposer: Proposer
    """An outsider is a person or an agent that proposes through the gates."""
    learner: str = ""
    """The one that made it, if any did."""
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


class PromotedItem(Value):
    """An item in two agents' logs. Both positions are None for one that is retired."""

    key: str
    original: int | None
    """The sender's revision."""
    revision: int | None
    """The receiver's revision with the same content."""


class PromotionMade(Event, name="promotion.made"):
    """Says that a proposal came from another agent. Caused by that proposal."""

    sender: str
    """That agent's UUID."""
    version: int
    """The sender's."""
    items: tuple[PromotedItem, ...]
    name: Erasable[str] = ""
    """The sender's."""


class CaseResult(Value):
    """Whether a scored decision came out well without a change, and with it. None is unknown."""

    feedback: int
    recalled: str
    """A digest of the revisions that the reruns recalled. With other ones, the result is void."""
    before: bool | None
    after: bool | None
    off_record: bool = False
    """Whether, with the change, it needs a call that is not on record."""
    simulated: bool = False
    """Whether the rulebook answered such a call."""


class VerdictGiven(Event, name="verdict.given", version=2):
    """Caused by the proposal that it judges. Each gate's latest counts."""

    gate: str
    passed: bool
    needs_review: bool = False
    """Whether the proposal has neither passed nor failed."""
    figures: Figures = {}
    cases: tuple[CaseResult, ...] = ()
    reason: Erasable[str] = ""


class ProposalDeferred(Event, name="proposal.deferred", version=2):
    """It waits for a person or for more evidence: by policy, or because no gate could settle it."""

    base: int | None = None
    """The version that it now rests on, if that is no longer the one it was made on."""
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
