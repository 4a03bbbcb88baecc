"""The explanation of a decision, as `why` reports it. `explaining` builds it."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from minutebook.daemon.audit import meetings
from minutebook.daemon.audit.items_used import ItemUsed
from minutebook.daemon.audit.settlements import Settlement, UnsettledStep
from minutebook.events.encoding import Json
from minutebook.events.types import acting
from minutebook.events.types.handling import Via
from minutebook.events.types.schemas import Outcome
from minutebook.events.types.tools import ToolObserved
from minutebook.memory.decisions.decision import Call, Ending, Feedback
from minutebook.memory.rulebook import observations
from minutebook.projections.code import CodeSummary

MATCH_WORDS = {"right": "as predicted", "wrong": "not as predicted", "unknown": "not predicted"}
"""How to say whether an observation matched its prediction."""


@dataclass(frozen=True, slots=True)
class Prediction:
    observation: Json
    outcome: Json
    change: str


@dataclass(frozen=True, slots=True)
class ActionResult:
    """What was observed after an action of the built-in policy."""

    position: int
    observation: Json
    outcome: str
    reward: float
    change: str
    match: acting.Match
    counterexample: str | None
    action: Json
    """In shadow mode it is someone else's, and `match` judges the prediction for that."""


@dataclass(frozen=True, slots=True)
class Grade:
    outcome: Outcome
    answer: str
    expected: str | None
    note: str


@dataclass(frozen=True, slots=True)
class PredictedCall:
    name: str
    match: acting.Match
    rules: Sequence[str]
    difference: str
    """How the result differed from the prediction, if it did."""

    @classmethod
    def of(cls, call: ToolObserved) -> "PredictedCall":
        difference = ""
        if call.match != "right":
            difference = observations.describe_miss(call.predicted, "", call.result, "")
        return cls(call.name, call.match, call.rules, difference)


@dataclass(frozen=True, slots=True)
class ErasedParts:
    """Which parts of a decision have been erased. The rest is as it was."""

    input: bool = False
    """What it saw."""
    steps: Sequence[int] = ()
    result: bool = False
    """The handler's ending, or the policy's action."""
    feedback: bool = False
    """The note and the expected answer. The score stays."""
    items: int = 0
    """How many of the items that it used."""


@dataclass(frozen=True, slots=True)
class Story:
    id: str
    version: int
    time: datetime
    actor: str
    trace_id: str | None
    erased: bool
    saw: Json
    """The observation, or the handler's input."""
    items: list[ItemUsed]
    learned: int | None = None
    """The version that answered its misprediction or its bad feedback, if one has."""
    erased_parts: ErasedParts = ErasedParts()

    # The built-in policy's decisions:
    action: Json = None
    mode: str = ""
    reason: str = ""
    plan: Sequence[Json] = ()
    predicted: Prediction | None = None
    approval: str | None = None
    """For an action that needed it: "allowed" beforehand, or "approved" when asked."""
    withheld: str | None = None
    """Why the action was not taken: "shadow", "refused" or "unasked"."""
    followed: ActionResult | None = None
    """None if nothing was done, or the run was cut off before the world answered."""
    member: int | None = None
    """In a population, the rulebook that it followed."""
    dissent: Sequence[int] = ()
    meeting: meetings.MeetingView | None = None

    # Handlers' decisions:
    handler: str | None = None
    code: CodeSummary | None = None
    key: str | None = None
    subject: str | None = None
    conversation: str | None = None
    via: Via | None = None
    calls: Sequence[Call] = ()
    unsettled: Sequence[UnsettledStep] = ()
    settlements: Sequence[Settlement] = ()
    ending: Ending | None = None
    predictions: Sequence[PredictedCall] = ()
    """What the rulebook predicted of its calls, where it did."""
    feedback: Feedback | None = None
    feedback_position: int = 0
    """Of the feedback that counts, if it has any."""
    grade: Grade | None = None
    """How its answer came out, if it was an episode of the schema bank."""
