"""Explains a decision from its record: what it saw, used and did. Nothing is run."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cache, partial
from itertools import islice

from minutebook.daemon.audit import meetings
from minutebook.daemon.audit.provenance import Admission, admission
from minutebook.daemon.audit.settlements import Settlement, UnsettledStep, settlements, unsettled
from minutebook.events.encoding import Json
from minutebook.events.records import Record
from minutebook.events.types import Event, acting
from minutebook.events.types.handling import GOOD, DecisionOpened, Via
from minutebook.events.types.learning import AdoptionMade, ProposalMade
from minutebook.events.types.schemas import EpisodeGraded, Outcome
from minutebook.events.types.skills import OutcomeReported
from minutebook.events.types.tools import ToolObserved
from minutebook.memory.conversations.history import shown_input
from minutebook.memory.decisions.decision import Call, DecisionState, Ending, Feedback
from minutebook.memory.items import Item, Revision
from minutebook.memory.rulebook import observations, population
from minutebook.memory.rulebook.proposer import RULE
from minutebook.memory.rulebook.sandboxed.executable import UNKNOWN
from minutebook.projections import code
from minutebook.projections.code import CodeSummary
from minutebook.projections.decisions import decision_id, record_of
from minutebook.projections.memory import Memory

_MOST_ADOPTIONS = 10
"""How many of the adoptions after a miss are searched for the one that answers it."""

MATCH_WORDS = {"right": "as predicted", "wrong": "not as predicted", "unknown": "not predicted"}
"""How to say whether an observation matched its prediction."""


@dataclass(frozen=True, slots=True)
class Prediction:
    observation: Json
    outcome: Json
    change: str


@dataclass(frozen=True, slots=True)
class Sequel:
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
class ItemUsed:
    kind: str
    name: str
    text: str
    revision: int
    decisive: bool
    """Whether it was recalled, or the prediction rested on it."""
    admitted: Admission | None
    subject: str | None = None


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
    followed: Sequel | None = None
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


def explain(memory: Memory, decision: Record[acting.Decision]) -> Story:
    event = decision.event
    trace_id = decision.trace_id.hex() if decision.trace_id else None
    story = Story(
        id=decision_id(decision.position),
        version=event.version,
        time=decision.time,
        actor=decision.actor,
        trace_id=trace_id,
        erased=decision.erased,
        saw=None,
        items=[],
    )
    if isinstance(event, DecisionOpened):
        return _handler_story(memory, story, decision.holding(event))
    assert isinstance(event, acting.DecisionMade)
    return _policy_story(memory, story, decision.holding(event))


def _policy_story(memory: Memory, story: Story, decision: Record[acting.DecisionMade]) -> Story:
    log, made = memory.log, decision.event
    assert decision.cause is not None
    before = log.get(decision.cause, Event)
    saw = getattr(before.event, "observation", None)
    prediction = log.get(decision.position + 1, acting.PredictionMade)
    erased = decision.erased or before.erased or prediction.erased
    observed = next(iter(log.caused_by([decision.position], acting.ObservationMade)), None)
    missed = observed.position if observed and observed.event.match != "right" else None
    approvals = log.caused_by([decision.position], acting.ActionApproved)
    holds = log.caused_by([decision.position], acting.ActionWithheld)
    run = log.latest(acting.RunStarted, last=decision.position)
    meeting = meetings.view(log, made.meeting) if made.meeting and not erased else None
    rules = (Item(RULE, name, "") for name in prediction.event.rules)
    decisive = {population.stored(made.member, rule).name for rule in rules}
    if meeting:
        decisive.add(meeting.motions[meeting.chosen].strategy)
    return replace(
        story,
        member=made.member if run and run.event.population > 1 else None,
        dissent=made.dissent,
        meeting=meeting,
        approval=next(("allowed" if r.event.beforehand else "approved" for r in approvals), None),
        withheld=next((record.event.ground for record in holds), None),
        erased=erased,
        erased_parts=ErasedParts(
            input=before.erased, result=decision.erased, items=_erased_items(memory, made.used)
        ),
        saw=saw,
        items=_items_used(memory, made.used, decisive=decisive),
        learned=_answered_by(memory, missed) if missed else None,
        action=made.action,
        mode=made.mode,
        reason=made.reason,
        plan=made.plan,
        predicted=None if erased else _prediction(saw, prediction.event),
        followed=_sequel(memory, saw, observed, saw_erased=before.erased) if observed else None,
    )


def _handler_story(memory: Memory, story: Story, opened: Record[DecisionOpened]) -> Story:
    caused = memory.log.caused_by([opened.position], Event)
    state = DecisionState.of(caused)
    record = record_of(memory.log, opened, state)
    stored = code.position_for(memory.log, opened)
    graded = memory.log.caused_by([opened.position], EpisodeGraded)[-1:]
    outcomes = memory.log.caused_by([opened.position], OutcomeReported, facts_only=True)
    observed = memory.log.caused_by([opened.position], ToolObserved)
    scored = [state.feedback] if state.feedback else []
    bad = [
        *(one.position for one in scored if one.event.score < GOOD),
        *(one.position for one in graded if one.event.outcome == "wrong"),
        *(one.position for one in outcomes if not one.event.success),
    ]
    used = {position for call in record.calls for position in call.used}
    return replace(
        story,
        erased=record.erased,
        erased_parts=ErasedParts(
            input=opened.erased,
            steps=sorted(step for step, call in state.calls.items() if call.erased),
            result=bool(state.closed and state.closed.erased),
            feedback=any(one.erased for one in scored),
            items=_erased_items(memory, used),
        ),
        saw=shown_input(record),
        items=_items_used(memory, used),
        learned=_answered_by(memory, *bad) if bad else None,
        handler=record.handler,
        code=code.summary(memory.log, stored) if stored else None,
        key=opened.event.key,
        subject=record.subject,
        conversation=record.conversation,
        via=record.via,
        calls=record.calls,
        unsettled=unsettled(state),
        settlements=settlements(caused),
        predictions=[
            _predicted(one.event) for one in observed if one.event.adopted and not one.erased
        ],
        ending=record.ending,
        feedback=record.feedback,
        feedback_position=state.feedback.position if state.feedback else 0,
        grade=next((_grade(one.event) for one in graded), None),
    )


def _predicted(call: ToolObserved) -> PredictedCall:
    missed = call.match != "right"
    difference = observations.describe_miss(call.predicted, "", call.result, "") if missed else ""
    return PredictedCall(call.name, call.match, call.rules, difference)


def _grade(graded: EpisodeGraded) -> Grade:
    return Grade(graded.outcome, graded.answer, graded.gold, graded.note)


def _items_used(
    memory: Memory, used: Collection[int], decisive: set[str] | None = None
) -> list[ItemUsed]:
    """Describe the items that a decision used. By default those used directly are decisive."""
    direct = memory.written(used)
    parents = {position for one in direct for position in one.derived_from}
    underlying = memory.written(parents.difference(used))
    admitted = cache(partial(admission, memory))

    def view(revision: Revision) -> ItemUsed:
        item, version = revision.item, memory.admission(revision.position)
        return ItemUsed(
            kind=item.kind,
            name=item.name,
            text=item.text,
            revision=revision.position,
            decisive=revision in direct if decisive is None else item.name in decisive,
            admitted=admitted(version) if version else None,
            subject=item.subject,
        )

    return [view(r) for r in (*sorted(underlying, key=lambda r: r.item.name), *direct)]


def _erased_items(memory: Memory, used: Collection[int]) -> int:
    return len(set(used)) - len(memory.written(used))


def _prediction(saw: Json, event: acting.PredictionMade) -> Prediction:
    predicted = observations.patched(saw, event.patch)
    change = "unknown" if predicted == UNKNOWN else observations.describe_change(saw, predicted)
    return Prediction(predicted, event.outcome, change)


def _sequel(
    memory: Memory, saw: Json, observed: Record[acting.ObservationMade], *, saw_erased: bool
) -> Sequel:
    event = observed.event
    found = memory.log.caused_by([observed.position], acting.CounterexampleFound)
    erased = observed.erased or saw_erased
    change = "erased" if erased else observations.describe_change(saw, event.observation)
    return Sequel(
        position=observed.position,
        observation=event.observation,
        outcome=event.outcome,
        reward=event.reward,
        change=change,
        match=event.match,
        counterexample=found[0].event.summary if found else None,
        action=event.action,
    )


def _answered_by(memory: Memory, *evidence: int) -> int | None:
    """Return the version of the first of the next few adoptions that cites this evidence."""
    adoptions = memory.log.scan(AdoptionMade, first=min(evidence), facts_only=True)
    for adoption in islice(adoptions, _MOST_ADOPTIONS):
        proposals = memory.log.many([adoption.cause] if adoption.cause else [], ProposalMade)
        if any(set(evidence).intersection(proposal.event.evidence) for proposal in proposals):
            return adoption.event.version
    return None
