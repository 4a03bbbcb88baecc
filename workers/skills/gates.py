"""The gates on a skill, whoever proposed it: its tests, old and new, and then its tasks, rerun."""

from collections.abc import Sequence
from dataclasses import replace

from minutebook.events.types.handling import DecisionOpened, FeedbackGiven
from minutebook.events.types.skills import OutcomeReported
from minutebook.memory import comparison
from minutebook.memory.items import Revision
from minutebook.memory.skills import gates
from minutebook.memory.skills.gates import RERUN, Lineage, Precedent
from minutebook.memory.skills.grading import memorises
from minutebook.memory.skills.skill import Skill
from minutebook.projections import skills
from minutebook.projections.memory import Memory
from minutebook.workers.learning import Candidate, Gate, Verdict
from minutebook.workers.metering import MeteredModel
from minutebook.workers.skills import precedents

_MAX_EARLIER = 20
_MAX_RERUNS = 3
"""Of past successes whose scripts print what they did. The others are all rerun."""
_UNCHECKED = "No gate can check it: no test covers the change, and no task can be rerun."
_NO_KNOWN_ANSWER = (
    "The task that it answers has no known answer, so no gate can show that it helps."
)
_GRANTED = "It replaces a skill that has been granted access. Review it, and grant that again."
_ONE_SUBJECT = "Only one subject's feedback supports it, and no reviewer's."


class TestGate(Gate):
    def check(self, candidate: Candidate) -> Verdict | None:
        with candidate.work.reading() as memory:
            replaced = [_lineage(memory, revision) for revision in candidate.replaced]
        skill = Skill.of(candidate.written[0].item)
        verdict = gates.unit_tests(candidate.work.worker.sandbox, skill, replaced)
        return verdict and replace(verdict, sources=_quoted(candidate))


class TaskGate(Gate):
    """With the skill, the agent must solve the task that failed, and those that it had solved."""

    def check(self, candidate: Candidate) -> Verdict | None:
        work, evidence = candidate.work, candidate.proposal.event.evidence
        with work.reading() as memory:
            if not skills.grants(memory).keys().isdisjoint(r.position for r in candidate.replaced):
                return Verdict.unchecked(RERUN, _GRANTED)  # Its tasks need access that it lacks.
            failed = memory.log.many(evidence, OutcomeReported)
            failures = [known for one in failed if (known := precedents.precedent(memory, one))]
            successes = precedents.successes(memory, candidate.replaced)
            one_voice = any(_is_a_customers(memory, one.cause) for one in failed)
        sources = (*_quoted(candidate), *evidence, *(success.position for success in successes))
        verdict = _rerun(candidate, failures, successes, sources)
        if verdict and verdict.failed:
            return replace(verdict, sources=sources)
        review = (
            _NO_KNOWN_ANSWER if evidence and not failures else _ONE_SUBJECT if one_voice else ""
        )
        if not (
            review or (verdict and candidate.config.model) or _tests_can_tell(candidate, verdict)
        ):
            review = _UNCHECKED
        if verdict is None:
            return Verdict.unchecked(RERUN, review) if review else None
        return replace(verdict, passed=not review, review=review, sources=sources)


def _rerun(
    candidate: Candidate,
    failures: Sequence[Precedent],
    successes: Sequence[Precedent],
    sources: Sequence[int],
) -> Verdict | None:
    work, (revision, *_) = candidate.work, candidate.written
    skill = Skill.of(revision.item)
    changed = [one for one in successes if gates.prints_otherwise(work.worker.sandbox, skill, one)]
    if candidate.config.model is None:
        return gates.same_outputs(successes, changed)
    before = next((Skill.of(r.item) for r in candidate.replaced if r.key == revision.key), None)
    if any(memorises(skill, before, one.task.question, one.expected) for one in failures):
        return Verdict(
            RERUN, False, "It holds the task or its answer, where it should hold a method."
        )
    model = MeteredModel(work, candidate.config.model, sources)
    others = [one for one in successes if one not in changed][:_MAX_RERUNS]
    return comparison.exact(
        RERUN,
        (precedents.solve(work, model, revision, one) for one in failures),
        (
            precedents.solve(work, model, revision, one, was_solved=True)
            for one in (*changed, *others)
        ),
    )


def _tests_can_tell(candidate: Candidate, compared: Verdict | None) -> bool:
    """Tests speak for scripts, so not where there are none, or only the instructions change."""
    new, old = Skill.of(candidate.written[0].item), [Skill.of(r.item) for r in candidate.replaced]
    reworded = [one.resources for one in old] == [new.resources] and old[0].text != new.text
    tested = any(verdict.gate == gates.UNIT_TESTS for verdict in candidate.verdicts)
    return bool((tested or compared) and new.scripts) and not reworded


def _is_a_customers(memory: Memory, decision: int | None) -> bool:
    """Whether an outcome comes of feedback that only the decision's own subject gave."""
    opened = memory.log.many([decision] if decision else [], DecisionOpened)
    about = [one.position for one in opened if one.event.subject is not None]
    given = memory.log.caused_by(about, FeedbackGiven, facts_only=True)
    return bool(given) and not any(one.event.reviewer for one in given)


def _quoted(candidate: Candidate) -> tuple[int, ...]:
    return tuple(revision.position for revision in (*candidate.written, *candidate.replaced))


def _lineage(memory: Memory, revision: Revision) -> Lineage:
    """Only ancestors count: a revision that was rolled back is none."""
    earlier: list[Revision] = []
    parents = revision.derived_from
    while parents and len(earlier) < _MAX_EARLIER:
        generation = memory.written(parents)
        earlier += generation
        parents = tuple(position for parent in generation for position in parent.derived_from)
    return Lineage(Skill.of(revision.item), [Skill.of(parent.item) for parent in earlier])
