"""Judges a change to memory by the scored decisions that it reaches."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

from minutebook.events.types.learning import CaseResult, ModelCalled, ReflectionMade
from minutebook.memory import comparison
from minutebook.memory.comparison import Comparison, Trial
from minutebook.memory.gates import Verdict
from minutebook.projections import feedback, proposals
from minutebook.projections.memory import Memory
from minutebook.workers.handlers import ABSENT
from minutebook.workers.isolation.isolator import Isolator, kept
from minutebook.workers.learning.protocols import Candidate, Gate
from minutebook.workers.learning.reruns import reach
from minutebook.workers.learning.reruns.reach import Reach
from minutebook.workers.learning.reruns.runner import Runner
from minutebook.workers.metering import BudgetError

RERUN = "rerun"

_NO_REACH = "No gate can check it yet: no scored decision would recall it."
_ALL_SEEN = "It was checked only on decisions that its proposer had seen."


@dataclass(frozen=True, slots=True)
class _Case:
    runner: Runner
    result: CaseResult
    trial: Trial


class RerunGate(Gate):
    """Any kind of item that handlers find with `recall` can use this gate."""

    needs_handlers: ClassVar[bool] = True

    def check(self, candidate: Candidate) -> Verdict:
        work, host = candidate.work, candidate.work.worker.host
        if host is None:
            return Verdict.unchecked(RERUN, ABSENT)
        with work.reading() as memory:
            version, seen = memory.version(), _seen_by_proposer(memory, candidate)
            last = proposals.verdicts_on(memory, candidate.proposal.position).get(RERUN)
        earlier = {result.feedback: result for result in last.event.cases} if last else {}
        if not (chosen := reach.choose(candidate, host, version)):
            return Verdict.unchecked(RERUN, _NO_REACH)

        cases: list[_Case] = []
        with work.reading() as memory:
            scored = feedback.scored(memory.log, [one.feedback for one in chosen])
        reaches = {one.feedback: one for one in chosen}
        with Isolator(lambda: work.worker.sandbox, host.handlers, kept) as isolator:
            try:
                for decision in scored:
                    runner = Runner(candidate, host, isolator, version, decision)
                    position = decision.position
                    cases.append(_case(runner, reaches[position], earlier.get(position)))
                first_look = last is None or last.event.passed
                verdict = _judge(candidate, cases, seen, first_look=first_look)
            except BudgetError as error:
                found = Comparison([case.trial for case in cases])
                verdict = Verdict(RERUN, False, str(found), found.figures, review=str(error))
        written = tuple(revision.position for revision in candidate.written)
        return replace(verdict, sources=written, cases=tuple(case.result for case in cases))


def _case(runner: Runner, reached: Reach, earlier: CaseResult | None) -> _Case:
    """Rerun a decision, unless an earlier look did so on the same recalled items."""
    given, result = runner.scored.feedback, earlier
    if result is None or result.recalled != reached.recalled:
        before = runner.goes_well(())
        after = runner.goes_well(runner.candidate.proposal.event.changes)
        if before is None and after is not None:
            before = not given.bad
        result = CaseResult(
            feedback=reached.feedback, recalled=reached.recalled, before=before, after=after
        )
    name, subject = runner.scored.record.id, reached.subject
    trial = Trial(name, result.before, result.after, subject, given.reviewer, reached.weight)
    return _Case(runner, result, trial)


def _judge(
    candidate: Candidate, cases: Sequence[_Case], seen: set[int], *, first_look: bool
) -> Verdict:
    made, found = candidate.proposal.event, Comparison([case.trial for case in cases])
    changed = (*candidate.written, *candidate.replaced)
    verdict = comparison.noisy(
        RERUN,
        found,
        first_look=first_look,
        personal=all(revision.item.subject is not None for revision in changed),
        shrinks=bool(made.learner) and len(candidate.written) < len(candidate.replaced),
    )
    own = [case.trial for case in cases if case.result.feedback in made.evidence]
    if not found.fixes and any(trial.before is False is trial.after for trial in own):
        reason = f"{found} The decisions that it was made for still go badly."
        return Verdict(RERUN, False, reason, found.figures)
    if not verdict.passed:
        return verdict
    if not any(
        case.result.feedback not in seen and case.trial not in found.unknown for case in cases
    ):
        return replace(verdict, passed=False, review=_ALL_SEEN)
    if rider := _rider(candidate, [case for case in cases if case.trial.fixed]):
        reason = f"Only one subject's feedback supports {rider!r}. Propose the rest without it."
        return Verdict(RERUN, False, reason, found.figures)
    return verdict


def _rider(candidate: Candidate, fixed: Sequence[_Case]) -> str | None:
    """Return the name of a general item that was written for one subject, among others that pass.

    One subject's share of the proposal's evidence needs it, and nobody else's decision does, or
    is fixed by it alone.
    """
    made = candidate.proposal.event
    if len(candidate.written) < 2 or all(case.trial.subject is None for case in fixed):
        return None
    for revision in (one for one in candidate.written if one.item.subject is None):
        without = [change for change in made.changes if change.key != revision.key]
        alone = [change for change in made.changes if change not in without]
        shown = (case for case in fixed if case.result.feedback in made.evidence)
        first = next((case for case in shown if not case.runner.goes_well(without)), None)
        if first is None or first.trial.confirmed:
            continue
        others = (
            case
            for case in fixed
            if case is not first and len(comparison.voices([first.trial, case.trial])) > 1
        )
        if not any(c.runner.goes_well(alone) or not c.runner.goes_well(without) for c in others):
            return revision.item.name
    return None


def _seen_by_proposer(memory: Memory, candidate: Candidate) -> set[int]:
    """Return the events that the prompts behind a proposal quoted."""
    log, cause = memory.log, candidate.proposal.cause
    reflections = log.many([cause] if cause else [], ReflectionMade, facts_only=True)
    calls = [position for made in reflections for position in made.event.sources]
    return {p for call in log.many(calls, ModelCalled, facts_only=True) for p in call.event.sources}
