"""The job that holds a proposed skill to its gates, whoever proposed it, and settles it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from minutebook.events.errors import ErasedError
from minutebook.events.types.learning import ProposalMade
from minutebook.events.types.skills import OutcomeReported
from minutebook.memory.decisions.recorder import Recorder
from minutebook.memory.decisions.sources import Hit, Query, Sources
from minutebook.memory.decisions.tapes.reruns import UnrecordedTape
from minutebook.memory.gates import Verdict
from minutebook.memory.items import Revision
from minutebook.memory.model import Reply, Request
from minutebook.memory.schemas.answers import Checker
from minutebook.memory.skills import gates
from minutebook.memory.skills.acting import Toolbox, perform
from minutebook.memory.skills.gates import Lineage, Precedent
from minutebook.memory.skills.grading import is_right
from minutebook.memory.skills.skill import Skill
from minutebook.projections import proposals, skills
from minutebook.projections.memory import Memory
from minutebook.workers.metering import MeteredModel
from minutebook.workers.skills import briefing
from minutebook.workers.skills.lesson import Lesson
from minutebook.workers.skills.reflect import try_again
from minutebook.workers.work import Work

_MOST_EARLIER = 20
_UNCHECKED = "No gate can check it: no test covers the change, and no task can be rerun."
_NO_KNOWN_ANSWER = (
    "The task that it answers has no known answer, so no gate can show that it helps."
)
_GRANTED = "It replaces a skill that has been granted access. Review it, and grant that again."


@dataclass(frozen=True)
class _Case:
    revision: int
    candidate: Skill
    replaced: list[Lineage]
    failure: Precedent | None
    successes: list[Precedent]
    granted: bool
    """Whether a skill that it replaces has been granted access."""
    sources: tuple[int, ...]
    """The events that the verdicts may quote."""


def verify(work: Work) -> None:
    lesson = Lesson.model_validate(work.job.payload)
    with work.reading() as memory:
        proposal = memory.log.get(work.job.cause, ProposalMade)
        case = _case(memory, proposal.event, lesson)
    verdicts, doubt = _judge(work, lesson, case)
    with work.finishing() as tx:
        given = [
            tx.append(replace(verdict, sources=case.sources).event(), cause=proposal.position)
            for verdict in verdicts
        ]
        proposals.settle(tx, proposal, given, doubt=doubt)
        if not all(verdict.passed for verdict in verdicts):
            try_again(work, tx, lesson, proposal.position)


def _judge(work: Work, lesson: Lesson, case: _Case) -> tuple[list[Verdict], str]:
    """The verdicts, and why a person must decide even if they pass. Tests go first, being free."""
    sandbox = work.worker.sandbox
    tested = gates.unit_tests(sandbox, case.candidate, case.replaced)
    verdicts = [tested] if tested else []
    if tested and not tested.passed:
        return verdicts, ""
    if case.granted:
        return verdicts, _GRANTED  # Its tasks need the access, which no candidate gets.
    changed = [s for s in case.successes if gates.prints_otherwise(sandbox, case.candidate, s)]
    if lesson.model and (case.failure or case.successes):
        others = [s for s in case.successes if s not in changed][: lesson.reruns]
        meter = MeteredModel(work, lesson.model, case.sources)
        verdicts.append(_rerun(work, case, meter, [*changed, *others]))
        return verdicts, _NO_KNOWN_ANSWER if lesson.failure and not case.failure else ""
    if compared := gates.same_outputs(case.successes, changed):
        verdicts.append(compared)
    if lesson.failure:
        return verdicts, _NO_KNOWN_ANSWER
    return verdicts, "" if verdicts and _tests_can_tell(case) else _UNCHECKED


def _rerun(work: Work, case: _Case, meter: MeteredModel, successes: Sequence[Precedent]) -> Verdict:
    before = case.replaced[0].current if case.replaced else None
    with Checker(work.worker.sandbox) as checker:
        trial = _Trial(work, case, meter, checker)
        return gates.rerun(case.candidate, before, case.failure, successes, trial.solve)


def _tests_can_tell(case: _Case) -> bool:
    """Tests speak for scripts, so not where there are none, or only the instructions change."""
    same_code = [one.current.resources for one in case.replaced] == [case.candidate.resources]
    reworded = same_code and case.replaced[0].current.text != case.candidate.text
    return bool(case.candidate.scripts) and not reworded


def _case(memory: Memory, proposal: ProposalMade, lesson: Lesson) -> _Case:
    written = memory.written(change.revision for change in proposal.changes if change.revision)
    if not written:
        raise ErasedError("The skill was erased before its gates ran.")
    replaced = [r for c in proposal.changes if (r := memory.revision(proposal.base, c.key))]
    failed = memory.log.many([lesson.failure] if lesson.failure else [], OutcomeReported)
    failure = briefing.precedent(memory, failed[0]) if failed else None
    successes = briefing.successes(memory, replaced)
    quoted = [one.position for some in (written, replaced, failed, successes) for one in some]
    return _Case(
        revision=written[0].position,
        candidate=Skill.of(written[0].item),
        replaced=[_lineage(memory, revision) for revision in replaced],
        failure=failure,
        successes=successes,
        granted=not skills.grants(memory).keys().isdisjoint(r.position for r in replaced),
        sources=tuple(quoted),
    )


def _lineage(memory: Memory, revision: Revision) -> Lineage:
    """Only ancestors count: a revision that was rolled back is none."""
    earlier: list[Revision] = []
    parents = revision.derived_from
    while parents and len(earlier) < _MOST_EARLIER:
        generation = memory.written(parents)
        earlier += generation
        parents = tuple(position for parent in generation for position in parent.derived_from)
    return Lineage(Skill.of(revision.item), [Skill.of(parent.item) for parent in earlier])


@dataclass(frozen=True)
class _Trial(Sources):
    """Has the agent do tasks with the candidate as its only skill."""

    work: Work
    case: _Case
    meter: MeteredModel
    checker: Checker

    def solve(self, precedent: Precedent) -> tuple[bool, str]:
        files = briefing.attachments(precedent.attachment)
        toolbox = Toolbox(
            self.work.worker.sandbox, lambda _: self.case.candidate, attachments=files
        )
        with toolbox.in_use():
            recorder = Recorder(UnrecordedTape(), self)
            answer = perform(recorder, replace(precedent.task, with_skills=True)).answer
        return is_right(self.checker, precedent.expected, answer), answer

    def recall(self, query: Query) -> Sequence[Hit]:
        return [self.case.candidate.hit(self.case.revision, 1.0)]

    def complete(self, model: str | None, request: Request) -> Reply:
        return self.meter.complete(replace(request, purpose="rerun"))
