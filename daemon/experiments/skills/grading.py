"""The grade of a task: feedback on its decision and, if it counts, an outcome of its skill."""

from pydantic import TypeAdapter

from minutebook.daemon.client.deciding import Decision
from minutebook.daemon.experiments.skills.tasks import BenchmarkTask
from minutebook.events.types.handling import DecisionOpened, FeedbackGiven
from minutebook.events.types.learning import RevisionWritten
from minutebook.events.types.skills import OutcomeReported
from minutebook.memory.skills.acting import TaskResult
from minutebook.projections import decisions, keys, skills
from minutebook.projections.memory import Memory
from minutebook.projections.store import Transaction


def find_grade(memory: Memory, key: str) -> tuple[Decision[TaskResult], bool] | None:
    """Return the decision under a key and whether it was right, if it has been graded."""
    if (position := keys.find(memory, key)) is None:
        return None
    record = decisions.record_of(memory.log, memory.log.get(position, DecisionOpened))
    if not (record.feedback and record.ending) or record.erased or record.ending.failed:
        return None
    attempt = TypeAdapter(TaskResult).validate_python(record.ending.result)
    return Decision(record.id, attempt, record.version), not record.feedback.bad


def record_grade(
    tx: Transaction,
    decision: Decision[TaskResult],
    task: BenchmarkTask,
    correct: bool,
    *,
    counts: bool,
    teaches: bool,
) -> int | None:
    """Score a decision once. If it `counts`, record its skill's outcome and return its position."""
    opened = decisions.find_handled(tx.log, decision.id, facts_only=True).position
    course = decisions.course(tx.log, opened, facts_only=True)
    if course.feedback or not course.closed:
        return None
    sources, used = (course.closed.position,), decision.result.used
    feedback = FeedbackGiven(
        score=float(correct),
        version=decision.version,
        used=tuple(sorted(set(used))),
        reviewer=True,
        expected=task.expected,
        sources=sources,
    )
    tx.append(feedback, cause=opened)
    if not counts:
        return None
    last = tx.log.many(used[-1:], RevisionWritten, facts_only=True)
    outcome = OutcomeReported(
        key=last[0].event.key if last else None,
        revision=last[0].position if last else None,
        success=correct,
        query=task.question,
        expected=task.expected,
        attachment=str(task.attachment) if task.attachment else None,
        sources=sources,
    )
    return skills.report(tx, outcome, decision.version, decision=opened, queue=teaches).position
