"""Explains a decision from its record: what it saw, used and did. Nothing is run."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from typing import TypeVar

from minutebook.daemon.audit import meetings
from minutebook.daemon.audit.items_used import items_used
from minutebook.daemon.audit.settlements import settlements, unsettled
from minutebook.daemon.audit.story import (
    ActionResult,
    ErasedParts,
    Grade,
    PredictedCall,
    Prediction,
    Story,
)
from minutebook.events.encoding import Json
from minutebook.events.records import Record
from minutebook.events.types import Event, acting
from minutebook.events.types.handling import GOOD, DecisionOpened
from minutebook.events.types.learning import AdoptionMade, ProposalMade
from minutebook.events.types.schemas import EpisodeGraded
from minutebook.events.types.skills import OutcomeReported
from minutebook.events.types.tools import ToolObserved
from minutebook.memory.conversations.history import shown_input
from minutebook.memory.decisions.decision import DecisionState
from minutebook.memory.items import Item
from minutebook.memory.rulebook import observations, population
from minutebook.memory.rulebook.proposer import RULE
from minutebook.memory.rulebook.sandboxed.executable import UNKNOWN
from minutebook.projections import code
from minutebook.projections.decisions import decision_id, record_of
from minutebook.projections.memory import Memory

E = TypeVar("E", bound=Event)

_MAX_ADOPTIONS = 10
"""How many of the adoptions after a miss are searched for the one that answers it."""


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
    caused = log.caused_by([decision.position], Event)
    observed = next(iter(_of_type(caused, acting.ObservationMade)), None)
    missed = observed.position if observed and observed.event.match != "right" else None
    approvals = _of_type(caused, acting.ActionApproved)
    holds = _of_type(caused, acting.ActionWithheld)
    run = log.latest(acting.RunStarted, last=decision.position)
    meeting = meetings.view(log, made.meeting) if made.meeting and not erased else None
    rules = (Item(RULE, name, "") for name in prediction.event.rules)
    decisive = {population.stored(made.member, rule).name for rule in rules}
    if meeting:
        decisive.add(meeting.motions[meeting.chosen].strategy)
    items, erased_items = items_used(memory, made.used, decisive)
    return replace(
        story,
        member=made.member if run and run.event.population > 1 else None,
        dissent=made.dissent,
        meeting=meeting,
        approval=next(("allowed" if r.event.beforehand else "approved" for r in approvals), None),
        withheld=next((record.event.ground for record in holds), None),
        erased=erased,
        erased_parts=ErasedParts(input=before.erased, result=decision.erased, items=erased_items),
        saw=saw,
        items=items,
        learned=_answered_by(memory, missed) if missed else None,
        action=made.action,
        mode=made.mode,
        reason=made.reason,
        plan=made.plan,
        predicted=None if erased else _prediction(saw, prediction.event),
        followed=_action_result(memory, saw, observed, saw_erased=before.erased)
        if observed
        else None,
    )


def _handler_story(memory: Memory, story: Story, opened: Record[DecisionOpened]) -> Story:
    caused = memory.log.caused_by([opened.position], Event)
    state = DecisionState.of(caused)
    record = record_of(memory.log, opened, state)
    stored = code.position_for(memory.log, opened)
    graded = _of_type(caused, EpisodeGraded)[-1:]
    outcomes = _of_type(caused, OutcomeReported)
    observed = _of_type(caused, ToolObserved)
    grades = [one.event for one in graded]
    scored = [state.feedback] if state.feedback else []
    bad = [
        *(one.position for one in scored if one.event.score < GOOD),
        *(one.position for one in graded if one.event.outcome == "wrong"),
        *(one.position for one in outcomes if not one.event.success),
    ]
    items, erased_items = items_used(memory, {at for call in record.calls for at in call.used})
    return replace(
        story,
        erased=record.erased,
        erased_parts=ErasedParts(
            input=opened.erased,
            steps=sorted(step for step, call in state.calls.items() if call.erased),
            result=bool(state.closed and state.closed.erased),
            feedback=any(one.erased for one in scored),
            items=erased_items,
        ),
        saw=shown_input(record),
        items=items,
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
            PredictedCall.of(one.event) for one in observed if one.event.adopted and not one.erased
        ],
        ending=record.ending,
        feedback=record.feedback,
        feedback_position=state.feedback.position if state.feedback else 0,
        grade=next((Grade(g.outcome, g.answer, g.gold, g.note) for g in grades), None),
    )


def _of_type(records: Sequence[Record[Event]], of: type[E]) -> list[Record[E]]:
    return [one.holding(one.event) for one in records if isinstance(one.event, of)]


def _prediction(saw: Json, event: acting.PredictionMade) -> Prediction:
    predicted = observations.patched(saw, event.patch)
    change = "unknown" if predicted == UNKNOWN else observations.describe_change(saw, predicted)
    return Prediction(predicted, event.outcome, change)


def _action_result(
    memory: Memory, saw: Json, observed: Record[acting.ObservationMade], *, saw_erased: bool
) -> ActionResult:
    event = observed.event
    found = memory.log.caused_by([observed.position], acting.CounterexampleFound)
    erased = observed.erased or saw_erased
    change = "erased" if erased else observations.describe_change(saw, event.observation)
    return ActionResult(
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
    for adoption in islice(adoptions, _MAX_ADOPTIONS):
        proposals = memory.log.many([adoption.cause] if adoption.cause else [], ProposalMade)
        if any(set(evidence).intersection(proposal.event.evidence) for proposal in proposals):
            return adoption.event.version
    return None
