"""The gates on a skill, whoever proposed it: its tests, old and new, and then its tasks, rerun."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from itertools import islice

from minutebook.events.types.skills import OutcomeReported
from minutebook.memory import comparison
from minutebook.memory.gates import RERUN
from minutebook.memory.skills import gates
from minutebook.memory.skills.grading import memorises
from minutebook.memory.skills.past_tasks import PastTask
from minutebook.memory.skills.skill import SKILL, Skill
from minutebook.projections import skills
from minutebook.workers.learning import Candidate, Gate, Verdict, support
from minutebook.workers.metering import MeteredModel
from minutebook.workers.skills import past_tasks

_MAX_RERUNS = 3
"""How many past successes are rerun though their scripts' output is unchanged. All others are."""
_OUTCOMES_SEARCHED, _MAX_OTHER_FAILURES = 200, 6
_UNCHECKED = "No gate can check it: no test covers the change, and no task can be rerun."
_NO_KNOWN_ANSWER = "Its task has no known answer, so no gate can show that it helps."
_GRANTED = "It replaces a skill that has been granted access. Review it, and grant that again."
_MEMORISED = "It holds the task or its answer, where it should hold a method."


class TestGate(Gate):
    def check(self, candidate: Candidate) -> Verdict | None:
        if not (skill := _proposed(candidate)):
            return None
        with candidate.work.reading() as memory:
            lineages = [past_tasks.lineage(memory, old) for old in candidate.replaced]
        replaced = [[Skill.of(revision.item) for revision in lineage] for lineage in lineages]
        verdict = gates.unit_tests(candidate.work.worker.sandbox, skill, replaced)
        return verdict and replace(verdict, sources=_quoted(candidate))


class TaskGate(Gate):
    """With the skill, the agent must solve the task that failed, and those that it had solved."""

    def check(self, candidate: Candidate) -> Verdict | None:
        if not (skill := _proposed(candidate)):
            return None
        evidence = candidate.proposal.event.evidence
        with candidate.work.reading() as memory:
            if not skills.grants(memory).keys().isdisjoint(r.position for r in candidate.replaced):
                return Verdict.unchecked(RERUN, _GRANTED)  # Its tasks need access that it lacks.
            failed = memory.log.many(evidence, OutcomeReported)
            failures = [past_tasks.read(memory, r) for r in failed if r.event.expected is not None]
            successes = past_tasks.successes(memory, candidate.replaced)
            customers = support.customers(memory.log, [one.position for one in successes])
        sources = (*_quoted(candidate), *evidence, *(success.position for success in successes))
        verdict = _rerun(candidate, skill, failures, successes, sources, customers)
        if verdict and not verdict.passed:
            return replace(verdict, sources=sources)
        review = ""
        if evidence and not failures:
            review = _NO_KNOWN_ANSWER
        elif not ((verdict and candidate.config.model) or _tests_cover(candidate, skill, verdict)):
            review = _UNCHECKED
        elif not _has_support(candidate):
            review = comparison.UNSUPPORTED
        if verdict is None:
            return Verdict.unchecked(RERUN, review) if review else None
        return replace(verdict, passed=not review, review=review, sources=sources)


def _rerun(
    candidate: Candidate,
    skill: Skill,
    failures: Sequence[PastTask],
    successes: Sequence[PastTask],
    sources: Sequence[int],
    customers: Mapping[int, Hashable],
) -> Verdict | None:
    work, revision = candidate.work, candidate.written[0]
    changed = [one for one in successes if gates.changes_output(work.worker.sandbox, skill, one)]
    if candidate.config.model is None:
        return gates.same_outputs(successes, changed)
    before = next((Skill.of(r.item) for r in candidate.replaced if r.key == revision.key), None)
    if any(memorises(skill, before, one.task.question, one.expected) for one in failures):
        return Verdict(RERUN, False, _MEMORISED)
    model = MeteredModel(work, candidate.config.model, sources)
    kept = [*changed, *[one for one in successes if one not in changed][:_MAX_RERUNS]]
    return comparison.exact(
        RERUN,
        (past_tasks.solve(work, model, revision, one) for one in failures),
        (
            replace(
                past_tasks.solve(work, model, revision, one), subject=customers.get(one.position)
            )
            for one in kept
        ),
    )


def _has_support(candidate: Candidate) -> bool:
    """Whether the skill fixes enough customers' failures, trying other failed tasks if need be."""
    work, config, (revision, *_) = candidate.work, candidate.config.model, candidate.written
    fixed, keys = [*candidate.proposal.event.evidence], {old.key for old in candidate.replaced}
    with work.reading() as memory:
        if not support.lacks_support(memory.log, fixed):
            return True
        if config is None:
            return False
        recent = islice(skills.outcomes(memory), _OUTCOMES_SEARCHED)
        alike = {
            one.position: one
            for one in recent
            if not one.event.success and one.event.expected and one.event.key in (keys or [None])
        }
        behind = support.customers(memory.log, [*fixed, *alike])
        counted = {behind.get(position) for position in fixed}
        # One for each customer, since a second would add nothing.
        others = {behind.get(p, p): one for p, one in alike.items() if behind.get(p) not in counted}
        tasks = [
            past_tasks.read(memory, one) for one in islice(others.values(), _MAX_OTHER_FAILURES)
        ]
    for task in tasks:
        model = MeteredModel(work, config, (revision.position, task.position))
        if past_tasks.solve(work, model, revision, task).after:
            fixed.append(task.position)
            with work.reading() as memory:
                if not support.lacks_support(memory.log, fixed):
                    return True
    return False


def _tests_cover(candidate: Candidate, new: Skill, compared: Verdict | None) -> bool:
    """Whether tests cover the change. They do not if it has no scripts, or only edits SKILL.md."""
    old = [Skill.of(revision.item) for revision in candidate.replaced]
    reworded = [one.resources for one in old] == [new.resources] and old[0].text != new.text
    tested = any(verdict.gate == gates.UNIT_TESTS for verdict in candidate.verdicts)
    return bool((tested or compared) and new.scripts) and not reworded


def _proposed(candidate: Candidate) -> Skill | None:
    """Return the skill that a proposal writes. A retirement, or a router's weights, have none."""
    return next((Skill.of(r.item) for r in candidate.written if r.item.kind == SKILL), None)


def _quoted(candidate: Candidate) -> tuple[int, ...]:
    return tuple(revision.position for revision in (*candidate.written, *candidate.replaced))
