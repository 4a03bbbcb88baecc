"""The fold: what each event does to the projections. Pure, and reads facts alone.

The same function runs in an append's transaction and in a rebuild, so the two cannot differ.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum
from typing import TypeAlias

from minutebook.events.records import Record
from minutebook.events.types import Event, acting, control, handling, learning, tools

WHOLE = ""
"""As a key or target: the whole of memory, and not one item."""


class Mark(StrEnum):
    """Names a set of strings, its targets, that is kept for each agent."""

    PAUSED = "paused"
    BARRED = "barred"
    PINNED = "pinned"
    POLICY = "policy"
    KEYED = "keyed"
    """Decisions that have a key, as "hash:position"."""
    INTENDED = "intended"
    """Effects that have no outcome yet, as "decision:ordinal"."""
    QUEUED = "queued"
    """Failures that a learner has yet to answer, as "learner:position"."""
    FEATURE = "feature"
    """`FACTS` while facts are learned, `BUILT_IN` once a call to a provider has a score, and
    `TOOLS` once tool calls are evidence."""


FACTS, BUILT_IN, TOOLS = "facts", "built-in", "tools"


@dataclass(frozen=True, slots=True)
class AddVersion:
    version: int
    position: int
    changes: tuple[learning.Change, ...]


@dataclass(frozen=True, slots=True)
class SetMarks:
    mark: Mark
    targets: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class ClearMarks:
    mark: Mark
    targets: tuple[str, ...] | None = None
    """None clears all."""


@dataclass(frozen=True, slots=True)
class Tally:
    version: int
    key: str
    missed: bool


@dataclass(frozen=True, slots=True)
class Spend:
    input_tokens: int
    output_tokens: int
    nanodollars: int


Write: TypeAlias = AddVersion | SetMarks | ClearMarks | Tally | Spend

FOLDED: tuple[type[Event], ...] = (
    learning.VersionMade,
    learning.ModelCalled,
    acting.ObservationMade,
    control.LearningPaused,
    control.LearningResumed,
    control.RestraintsLifted,
    control.PolicySet,
    control.FactsSet,
    handling.FeedbackGiven,
    handling.DecisionOpened,
    handling.CallMade,
    handling.DecisionClosed,
    acting.CounterexampleFound,
    handling.FailuresClosed,
    control.ItemPinned,
    control.ItemUnpinned,
    tools.ToolCallsRead,
)
"""The types that the fold reads. A rebuild skips the rest."""


def fold(record: Record[Event]) -> Iterator[Write]:
    """Return an event's writes. Few need its position, and only those ask for it."""
    if not isinstance(event := record.event, FOLDED):
        return
    if isinstance(event, learning.VersionMade):
        yield AddVersion(event.version, record.position, event.changes)
    match event:
        case acting.ObservationMade():
            for key in (WHOLE, *event.tested):
                yield Tally(event.version, key, missed=event.match != "right")
        case tools.ToolCallsRead():
            yield from _tool_calls(event)
        case handling.DecisionOpened(key_hash=str(hashed)):
            yield SetMarks(Mark.KEYED, (f"{hashed}:{record.position}",))
        case handling.CallMade(sort="effect"):
            write = SetMarks if event.status == "intended" else ClearMarks
            yield write(Mark.INTENDED, (f"{event.decision}:{event.ordinal}",))
        case handling.DecisionClosed() if event.doubtful:
            decision = event.sources[0]
            yield SetMarks(Mark.INTENDED, tuple(f"{decision}:{n}" for n in event.doubtful))
        case (learning.ModelCalled() as used) | handling.CallMade(usage=handling.Usage() as used):
            yield Spend(used.input_tokens, used.output_tokens, round((used.cost or 0) * 1e9))
        case _:
            yield from _queues(record)
            yield from _restraints(event)


def _tool_calls(event: tools.ToolCallsRead) -> Iterator[Write]:
    if event.calls:
        yield SetMarks(Mark.FEATURE, (TOOLS,))
    for version, key, missed, count in event.tallies:
        yield from [Tally(version, key, missed)] * count


def _queues(record: Record[Event]) -> Iterator[Write]:
    match event := record.event:
        case acting.CounterexampleFound() if event.learners:
            yield SetMarks(
                Mark.QUEUED, tuple(f"{one}:{event.sources[0]}" for one in event.learners)
            )
        case handling.FailuresClosed():
            yield ClearMarks(Mark.QUEUED, tuple(f"{event.learner}:{p}" for p in event.positions))
        case handling.DecisionOpened(for_facts=True):
            yield SetMarks(Mark.QUEUED, (f"{FACTS}:{record.position}",))
        case handling.FeedbackGiven(built_in=True):
            yield SetMarks(Mark.FEATURE, (BUILT_IN,))


def _restraints(event: Event) -> Iterator[Write]:
    match event:
        case control.UndoMade():
            yield SetMarks(Mark.PAUSED, event.paused)
            yield SetMarks(Mark.BARRED, tuple(map(str, event.barred)))
        case control.LearningPaused():
            yield SetMarks(Mark.PAUSED, (WHOLE,))
        case control.LearningResumed():
            yield ClearMarks(Mark.PAUSED)
            if not event.keep_barred:
                yield ClearMarks(Mark.BARRED)
        case control.RestraintsLifted():
            yield ClearMarks(Mark.PAUSED, event.paused)
            yield ClearMarks(Mark.BARRED, tuple(map(str, event.barred)))
        case control.ItemPinned():
            yield SetMarks(Mark.PINNED, (event.key,))
        case control.ItemUnpinned():
            yield ClearMarks(Mark.PINNED, (event.key,))
        case control.FactsSet():
            yield (SetMarks if event.on else ClearMarks)(Mark.FEATURE, (FACTS,))
        case control.PolicySet():
            yield ClearMarks(Mark.POLICY)
            yield SetMarks(Mark.POLICY, (event.policy,))
