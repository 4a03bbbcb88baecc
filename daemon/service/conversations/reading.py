"""Reads one conversation as a chat, with what each turn recalled and what was predicted."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from minutebook.daemon.audit.story import PredictedCall
from minutebook.daemon.session import Session
from minutebook.events.records import Record
from minutebook.events.types.handling import ConversationScored, DecisionOpened, FeedbackGiven
from minutebook.events.types.tools import ToolObserved
from minutebook.memory.conversations.transcript import Asked, Entry, Made, Transcript
from minutebook.memory.decisions.decision import Call, DecisionRecord, DecisionState
from minutebook.memory.items import Revision
from minutebook.memory.rulebook.tools import calls
from minutebook.projections import conversations, decisions, scores
from minutebook.projections.memory import Memory

PAGE = 100


@dataclass(frozen=True, slots=True)
class Line:
    entry: Entry
    erased: bool = False
    failed: bool = False
    """Whether it is a call that raised, or whose result is an error."""
    prediction: PredictedCall | None = None
    recalled: Sequence[Revision] = ()
    """Those of the items that it recalled which are not erased."""

    @property
    def tool(self) -> str | None:
        """The name of the tool or effect that it calls, if it calls one."""
        match self.entry:
            case Asked(name=name) | Made(Call(sort="tool" | "effect", name=name)):
                return name
        return None


@dataclass(frozen=True, slots=True)
class Turn:
    record: DecisionRecord
    lines: list[Line]
    input_erased: bool
    result_erased: bool
    feedback: Record[FeedbackGiven] | None


@dataclass(frozen=True, slots=True)
class Chat:
    name: str
    subject: str | None
    time: datetime
    length: int
    """How many turns it has, on all pages."""
    erased: int
    """How many of them have had their input erased."""
    skipped: int
    """How many of them come before this page."""
    turns: list[Turn]
    score: Record[ConversationScored] | None
    latest_change: int


def chat(
    session: Session, agent: str, name: str, subject: str | None, skip: int = 0
) -> Chat | None:
    """Return a page of a subject's conversation, or of the one with no subject, if there is one."""
    with session.reading(agent) as memory:
        log = memory.log
        if (start := conversations.start(log, name, subject)) is None:
            return None
        members = conversations.members(log, [start])
        skip = min(skip, len(members) - 1)
        # Read a turn on each side too. The one before shows which messages are repeats, and the
        # one after holds the results of the last tool calls.
        lead = min(skip, 1)
        turns = _turns(memory, log.many(members[skip - lead : skip + PAGE + 1], DecisionOpened))
        scored = scores.of_conversations(log, [start]).get(start)
        return Chat(
            name=name,
            subject=subject,
            time=log.get(start, DecisionOpened).time,
            length=len(members),
            erased=len(members) - len(log.unerased(members)),
            skipped=skip,
            turns=turns[lead : lead + PAGE],
            score=scored and log.get(scored.position, ConversationScored),
            latest_change=scores.latest_change(log, members),
        )


def _turns(memory: Memory, openings: Sequence[Record[DecisionOpened]]) -> list[Turn]:
    log, transcript, read = memory.log, Transcript(), []
    for opened in openings:
        state = decisions.course(log, opened.position)
        record = decisions.build_record(log.agent, opened, None, state)
        read.append((opened, state, record, transcript.add(record)))
    used = {at for _, _, record, _ in read for call in record.calls for at in call.used}
    revisions = {revision.position: revision for revision in memory.written(used)}
    observed = log.caused_by([one.position for one in openings], ToolObserved)
    turns = []
    for opened, state, record, entries in read:
        own = [one.event for one in observed if one.cause == opened.position and not one.erased]
        lines = [_line(entry, state, revisions, own) for entry in entries]
        erased = opened.erased, bool(state.closed and state.closed.erased)
        turns.append(Turn(record, lines, *erased, state.feedback))
    return turns


def _line(
    entry: Entry, state: DecisionState, revisions: dict[int, Revision], observed: list[ToolObserved]
) -> Line:
    match entry:
        case Asked():
            asked = calls.ToolCall.of(entry.name, entry.arguments)
            return Line(entry, False, calls.fails(entry.result), _take_prediction(asked, observed))
        case Made(call):
            made = calls.of_handler(call)
            return Line(
                entry,
                erased=state.calls[call.ordinal].erased,
                failed=call.status == "raised" or bool(made and calls.fails(made.result)),
                prediction=_take_prediction(made, observed) if made else None,
                recalled=[revisions[at] for at in call.used if at in revisions],
            )
    return Line(entry)


def _take_prediction(call: calls.ToolCall, observed: list[ToolObserved]) -> PredictedCall | None:
    """Return what was predicted of a call, and take it from the list, in case the call repeats."""
    same = (one for one in observed if (one.name, one.arguments) == (call.name, call.arguments))
    if (found := next(same, None)) is None:
        return None
    observed.remove(found)
    return PredictedCall.of(found) if found.adopted else None
