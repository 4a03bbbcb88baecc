"""From outcomes on record to the tasks that the writer is shown, and that the gates rerun."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from pydantic import TypeAdapter

from minutebook.events.errors import MinutebookError
from minutebook.events.records import Record
from minutebook.events.types.handling import DecisionOpened
from minutebook.events.types.skills import OutcomeReported
from minutebook.memory.comparison import Trial
from minutebook.memory.decisions.built_in import PERFORM, id_of
from minutebook.memory.decisions.handlers import simplified
from minutebook.memory.decisions.recorder import Recorder
from minutebook.memory.decisions.sources import Hit, Query, Sources
from minutebook.memory.decisions.tapes.reruns import UnrecordedTape
from minutebook.memory.items import Revision
from minutebook.memory.model import Model, Reply, Request
from minutebook.memory.schemas.answers import Checker
from minutebook.memory.skills.acting import Task, TaskResult, Toolbox, perform
from minutebook.memory.skills.gates import Precedent
from minutebook.memory.skills.grading import is_right
from minutebook.memory.skills.skill import MOST_BYTES, File, Skill
from minutebook.projections import decisions, skills
from minutebook.projections.memory import Memory
from minutebook.workers.work import Work

_MOST_SUCCESSES = 30


def attempt(memory: Memory, outcome: Record[OutcomeReported]) -> tuple[Task, TaskResult | None]:
    """The task, and how it was attempted if the library did that itself."""
    for opened in memory.log.many([outcome.cause] if outcome.cause else [], DecisionOpened):
        closed = decisions.course(memory.log, opened.position).closed
        if id_of(opened.event.handler) == PERFORM and closed and not closed.erased:
            task = Task(**simplified(opened.event.input))
            if not closed.event.failed:
                return task, TypeAdapter(TaskResult).validate_python(closed.event.result)
    return Task(outcome.event.query), None


def precedent(memory: Memory, outcome: Record[OutcomeReported]) -> Precedent | None:
    """None if the right answer is not known."""
    if outcome.event.expected is None:
        return None
    task, made = attempt(memory, outcome)
    steps = [step for step in made.steps if step.revision == outcome.event.revision] if made else []
    return Precedent(
        outcome.position, task, outcome.event.expected, steps, outcome.event.attachment
    )


def successes(memory: Memory, replaced: Collection[Revision]) -> list[Precedent]:
    """The latest distinct tasks that these skills solved, or skills that were merged into them."""
    keys, found = _ancestry(memory, replaced), {}
    for outcome in skills.outcomes(memory) if keys else ():
        event = outcome.event
        wanted = event.success and event.key in keys and event.query not in found
        if wanted and (known := precedent(memory, outcome)):
            found[event.query] = known
        if len(found) == _MOST_SUCCESSES:
            break
    return list(found.values())


def solve(
    work: Work, model: Model, revision: Revision, known: Precedent, *, was_solved: bool = False
) -> Trial:
    """Have the agent do a past task again, with one revision as its only skill."""
    skill, sandbox = Skill.of(revision.item), work.worker.sandbox
    toolbox = Toolbox(sandbox, lambda _: skill, attachments=attachments(known.attachment))
    recorder = Recorder(UnrecordedTape(), _OneSkill(skill.hit(revision.position, 1.0), model))
    with toolbox.in_use():
        answer = perform(recorder, replace(known.task, with_skills=True)).answer
    name = (
        f"{known.task.question[:1000]!r}, which the agent answers with {answer[:300]!r} "
        f"where {known.expected[:300]!r} is right"
    )
    with Checker(sandbox) as checker:
        return Trial(name, was_solved, is_right(checker, known.expected, answer))


@dataclass(frozen=True)
class _OneSkill(Sources):
    hit: Hit
    model: Model

    def recall(self, query: Query) -> Sequence[Hit]:
        return [self.hit]

    def complete(self, model: str | None, request: Request) -> Reply:
        return self.model.complete(replace(request, purpose="rerun"))


def attachments(path: str | None) -> dict[str, File]:
    """The file that came with a task, by its name."""
    if path is None:
        return {}
    try:
        with Path(path).open("rb") as file:
            content = file.read(MOST_BYTES + 1)
    except OSError as error:
        raise MinutebookError(f"Cannot read {path}: {error.strerror}. Put it back.") from error
    if len(content) > MOST_BYTES:
        raise MinutebookError(f"{path} is over {MOST_BYTES >> 20} MB. Leave its task out.")
    return {Path(path).name: File(content)}


def _ancestry(memory: Memory, revisions: Collection[Revision]) -> set[str]:
    keys = set()
    while revisions:
        keys |= {revision.key for revision in revisions}
        revisions = memory.written({p for revision in revisions for p in revision.derived_from})
    return keys
