"""The job between reflection and the gates: compile drafted rules, and propose each result."""

from collections.abc import Sequence
from dataclasses import replace

from pydantic import BaseModel

from minutebook.events.errors import ErasedError
from minutebook.events.types.learning import CompileAttempted, ReflectionMade
from minutebook.memory.items import Item, changes_between
from minutebook.memory.model import Model
from minutebook.memory.replies import ReplyError
from minutebook.memory.rulebook import population
from minutebook.memory.rulebook.checking import replay_gate
from minutebook.memory.rulebook.evidence import Evidence
from minutebook.memory.rulebook.inducer import Inducer
from minutebook.memory.rulebook.llm import ModelProposer
from minutebook.memory.rulebook.proposer import Brief, is_induced
from minutebook.memory.rulebook.source.planners import with_plan_of
from minutebook.projections import proposals
from minutebook.projections.rulebook import rulebooks
from minutebook.projections.rulebook.rulebooks import StoredRulebook
from minutebook.projections.store import Transaction
from minutebook.workers.learning import engine
from minutebook.workers.learning.lessons import FailedRound, LearningConfig, Lesson
from minutebook.workers.metering import MeteredModel
from minutebook.workers.rulebook.context import gather
from minutebook.workers.work import Work


class Compilation(BaseModel, frozen=True):
    """The job's payload. Its cause is the reflection."""

    lesson: Lesson
    member: int
    base: int
    rules: tuple[int, ...]
    """The revisions of the whole drafted rulebook."""


def compile_rules(work: Work) -> None:
    job, reflection = Compilation.model_validate(work.job.payload), work.job.cause
    config, model = job.lesson.config, None
    with work.reading() as memory:
        new = rulebooks.drafted(memory, job.rules)
        if len(new.rules) < len(job.rules):
            raise ErasedError("A drafted rule was erased before it was compiled.")
        if config.model:
            context = gather(memory, work.worker.sandbox, job.lesson, job.member, job.base)
            diagnosis = memory.log.get(reflection, ReflectionMade).event.reasoning
            brief = replace(context.brief, diagnosis=diagnosis)
            model = MeteredModel(work, config.model, {reflection, *job.rules, *context.sources})
        else:  # The inducer compiles from rules alone.
            old = rulebooks.at(memory, job.base, job.member)
            brief = Brief(old.rulebook, Evidence((), ()), ())

    results: list[str | ReplyError] = []
    for _ in range(config.candidates if model else 1):
        try:
            results.append(compile_with(model, new.rulebook.rules, brief))
        except ReplyError as error:
            results.append(error)
    with work.finishing() as tx:
        submit(tx, work, job, reflection, results, model.calls if model else job.rules)


def submit(
    tx: Transaction,
    work: Work,
    job: Compilation,
    reflection: int,
    results: Sequence[str | ReplyError],
    sources: Sequence[int],
) -> None:
    """Propose each executable with the drafted rules. The gates get the smallest first."""
    sizes = {}
    for result in results:
        compiled = isinstance(result, str)
        error = "" if compiled else str(result)
        attempt = CompileAttempted(compiled=compiled, error=error, sources=tuple(sources))
        position = tx.append(attempt, cause=reflection).position
        if isinstance(result, str):
            sizes[_propose(tx, job, result, position)] = replay_gate.size(result)
    if sizes:
        engine.send_to_gates(tx, work, job.lesson, sorted(sizes, key=sizes.__getitem__))
    else:
        engine.retry(tx, work, job.lesson, FailedRound(position=position, revisions=job.rules))


def compile_with(model: Model | None, rules: tuple[Item, ...], brief: Brief) -> str:
    """Compile rules with a model, or else with the inducer, keeping any `plan` a person wrote."""
    if model:
        return ModelProposer(model).compile(rules, brief)
    return with_plan_of(brief.rulebook.executable, Inducer().compile(rules, brief))


def compiled_from(edition: StoredRulebook, config: LearningConfig) -> list[int]:
    """Return the rules that a proposer compiles. The inducer cannot read those in words alone."""
    return [rule.position for rule in edition.rules if config.model or is_induced(rule.item)]


def _propose(tx: Transaction, job: Compilation, source: str, cause: int) -> int:
    old, new = rulebooks.at(tx, job.base, job.member), rulebooks.drafted(tx, job.rules)
    lesson, item = job.lesson, population.executable(job.member, source)
    rules = compiled_from(new, lesson.config)
    executable = proposals.write(tx, item, cause=cause, derived_from=rules)
    return proposals.propose(
        tx,
        "model" if lesson.config.model else "inducer",
        changes_between(old.revisions, [*new.rules, executable]),
        base=job.base,
        cause=cause,
        learner=lesson.learner,
        member=job.member,
        reads=tuple(rule.key for rule in old.rules),
        evidence=lesson.evidence,
    ).position
