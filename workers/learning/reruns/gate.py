"""Judges a change to memory by the scored decisions that it reaches."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import ClassVar

from minutebook.memory import comparison
from minutebook.memory.comparison import Comparison, Trial
from minutebook.memory.gates import RERUN, Verdict
from minutebook.memory.rulebook.tools.predicting import Predictor
from minutebook.projections import proposals
from minutebook.projections.folding.fold import BUILT_IN, Mark
from minutebook.workers.budget import BudgetError
from minutebook.workers.handlers import ABSENT
from minutebook.workers.isolation.isolator import Isolator, kept
from minutebook.workers.learning.protocols import Candidate, Gate
from minutebook.workers.learning.reruns.cases import Case, Cases
from minutebook.workers.learning.reruns.reach import MAX_GOOD, AffectedDecisions

_NO_REACH = "No gate can check it yet: no scored decision would recall it."
_ALL_SEEN = "It was checked only on decisions that its proposer had seen."


class RerunGate(Gate):
    """Any kind of item that handlers find with `recall` can use this gate."""

    needs_handlers: ClassVar[bool] = True

    def check(self, candidate: Candidate) -> Verdict:
        work, host = candidate.work, candidate.work.worker.host
        with work.reading() as memory:
            if host is None and work.worker.built_in_host and memory.marked(Mark.FEATURE, BUILT_IN):
                host = work.worker.built_in_host(candidate.config)
            if host is None:
                return Verdict.unchecked(RERUN, ABSENT)
            version, seen = memory.version(), candidate.seen_by_proposer(memory)
            last = proposals.verdicts_on(memory, candidate.proposal.position).get(RERUN)
        reached, first_look = (
            AffectedDecisions(candidate, host, version),
            last is None or last.event.passed,
        )
        with (
            Isolator(lambda: work.worker.sandbox, host.handlers, kept) as isolator,
            Predictor(lambda: work.worker.sandbox) as predictor,
        ):
            earlier = last.event.cases if last else ()
            cases = Cases(candidate, host, isolator, predictor, version, earlier)
            try:
                for size in MAX_GOOD:
                    if not (rerun := cases.rerun(reached.choose(size))):
                        return Verdict.unchecked(RERUN, _NO_REACH)
                    simulated, unknown = _simulated(rerun), _unknown(rerun)
                    verdict = _judge(candidate, rerun, seen, first_look=first_look)
                    verdict = replace(verdict, reason=verdict.reason + simulated + unknown)
                    if verdict.review != comparison.SMALL_SAMPLE or _is_too_rare(rerun):
                        break
                results = [case.result for case in rerun]
            except BudgetError as error:
                verdict = Verdict(RERUN, False, "Its reruns are unfinished.", review=str(error))
                results = list(cases.results.values())
        written = tuple(revision.position for revision in candidate.written)
        return replace(verdict, sources=written, cases=tuple(results))


def _judge(
    candidate: Candidate, cases: Sequence[Case], seen: set[int], *, first_look: bool
) -> Verdict:
    made, found = candidate.proposal.event, Comparison([case.trial for case in cases])
    changed = (*candidate.written, *candidate.replaced)
    shrinks = len(candidate.written) < len(candidate.replaced)
    verdict = comparison.noisy(
        RERUN,
        found,
        first_look=first_look,
        personal=all(revision.item.subject is not None for revision in changed),
        merges=shrinks and bool(made.learner) and not made.evidence,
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
    fixed = [case for case in cases if case.trial.fixed]
    if made.evidence and (names := _unsupported_items(candidate, fixed)):
        reason = (
            f"No two subjects' decisions are fixed by the change to {', '.join(map(repr, names))}."
            " The rest of the proposal helps: propose it again without that."
        )
        return Verdict(RERUN, False, reason, found.figures)
    return verdict


def _simulated(cases: Sequence[Case]) -> str:
    """Say which reruns rest on the rulebook, and how well it has predicted those tools."""
    if not (count := sum(case.result.simulated for case in cases)):
        return ""
    records = sorted({call.record for case in cases for call in case.runner.simulated})
    return f" Calls were simulated in {count} of them{': ' * bool(records)}{', '.join(records)}."


def _unknown(cases: Sequence[Case]) -> str:
    """Say why the outcome of some reruns cannot be told."""
    causes = Counter(case.why_unknown for case in cases if case.why_unknown)
    return "".join(f" In {count} unknown, {cause}." for cause, count in causes.most_common())


def _unsupported_items(candidate: Candidate, fixed: Sequence[Case]) -> list[str]:
    """Return the names of the general items whose change passes only on the strength of others.

    A new item must fix decisions of two subjects, or one of a reviewer. So must a rewrite or a
    retirement, if any of the proposal's evidence needs it. Otherwise it only follows the rest.
    """
    made, unsupported = candidate.proposal.event, []
    changed = {one.key: one.item for one in (*candidate.replaced, *candidate.written)}
    existing = {revision.key for revision in candidate.replaced}
    shown = [case for case in fixed if case.result.feedback in made.evidence]
    for key, item in changed.items():
        if item.subject is not None or len(changed) == 1:
            continue
        alone = [change for change in made.changes if change.key == key]
        without = [change for change in made.changes if change.key != key]
        if key in existing and all(case.runner.succeeds(without) for case in shown):
            continue
        helped: list[Trial] = []
        for case in (*shown, *(case for case in fixed if case not in shown)):
            if case.runner.succeeds(alone) or not case.runner.succeeds(without):
                helped.append(case.trial)
                if case.trial.confirmed or len(comparison.by_labeller(helped)) > 1:
                    break
        else:
            unsupported.append(item.name)
    return unsupported


def _is_too_rare(cases: Sequence[Case]) -> bool:
    """Whether it fixes so few, beside the good decisions, that the largest sample would not do."""
    fixes = comparison.weight(case.trial for case in cases if case.trial.fixed)
    good = comparison.weight(case.trial for case in cases if case.trial.before)
    return 3 * good > fixes * MAX_GOOD[-1]
