"""From outcomes on record to the tasks that the writer is shown, and that the gates rerun."""

from collections.abc import Collection
from dataclasses import replace
from math import inf
from pathlib import Path

from pydantic import TypeAdapter

from minutebook.events.errors import MinutebookError
from minutebook.events.records import Record
from minutebook.events.types.handling import DecisionOpened
from minutebook.events.types.skills import OutcomeReported
from minutebook.memory.comparison import Trial
from minutebook.memory.decisions.built_in import PERFORM, id_of
from minutebook.memory.decisions.decision import simplified
from minutebook.memory.decisions.trials import OneItem
from minutebook.memory.items import Revision
from minutebook.memory.model import Model
from minutebook.memory.schemas.answers import Checker
from minutebook.memory.skills.acting import Task, TaskResult, Toolbox, perform
from minutebook.memory.skills.grading import is_right
from minutebook.memory.skills.past_tasks import PastTask
from minutebook.memory.skills.skill import MAX_BYTES, File, Skill
from minutebook.projections import decisions, skills
from minutebook.projections.memory import Memory
from minutebook.workers.work import Work

_MAX_SUCCESSES, _MAX_ANCESTORS = 30, 20


def read(memory: Memory, outcome: Record[OutcomeReported]) -> PastTask:
    task, result = Task(outcome.event.query), None
    for opened in memory.log.many([outcome.cause or 0], DecisionOpened):
        closed = decisions.course(memory.log, opened.position).closed
        ended = closed and not (closed.erased or closed.event.failed)
        if closed and ended and id_of(opened.event.handler) == PERFORM:
            task = Task(**simplified(opened.event.input))
            result = TypeAdapter(TaskResult).validate_python(closed.event.result)
    return PastTask(outcome.position, outcome.event, task, result)


def lineage(memory: Memory, revision: Revision, most: float = _MAX_ANCESTORS) -> list[Revision]:
    """Return a revision and its ancestors, nearest first. Rolled-back ones are not among them."""
    found: list[Revision] = []
    generation = [revision]
    while generation and len(found) <= most:
        found += generation
        generation = memory.written({p for child in generation for p in child.derived_from})
    return found


def successes(memory: Memory, replaced: Collection[Revision]) -> list[PastTask]:
    """Return the latest tasks with known answers that these skills or their ancestors solved."""
    keys = {ancestor.key for old in replaced for ancestor in lineage(memory, old, inf)}
    found: dict[str, PastTask] = {}
    for outcome in skills.outcomes(memory) if keys else ():
        event = outcome.event
        if event.success and event.expected is not None and event.key in keys:
            found[event.query] = found.get(event.query) or read(memory, outcome)
        if len(found) == _MAX_SUCCESSES:
            break
    return list(found.values())


def solve(work: Work, model: Model, revision: Revision, known: PastTask) -> Trial:
    """Have the agent do a past task again, with one revision as its only skill."""
    skill, sandbox = Skill.of(revision.item), work.worker.sandbox
    recorder = OneItem(skill.hit(revision.position, 1.0), model, "rerun").recorder()
    with Toolbox(sandbox, lambda _: skill, {}, attachments(known.outcome.attachment)).in_use():
        answer = perform(recorder, replace(known.task, with_skills=True)).answer
    name = (
        f"{known.task.question[:1000]!r}, which the agent answers with {answer[:300]!r} "
        f"where {known.expected[:300]!r} is right"
    )
    with Checker(sandbox) as checker:
        return Trial(name, known.outcome.success, is_right(checker, known.expected, answer))


def attachments(path: str | None) -> dict[str, File]:
    """Read the file that came with a task, by its name."""
    if path is None:
        return {}
    try:
        with Path(path).open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise MinutebookError(f"Cannot read {path}: {error.strerror}. Put it back.") from error
    if len(content) > MAX_BYTES:
        raise MinutebookError(f"{path} is over {MAX_BYTES >> 20} MB. Leave its task out.")
    return {Path(path).name: File(content)}
