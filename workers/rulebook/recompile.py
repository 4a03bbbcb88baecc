"""The job that finishes a revert whose remaining rules need a new executable.

The result is held to compiling and to fidelity, and not to the evidence: the evidence is what
taught the lesson that is being undone.
"""

from minutebook.events.errors import MinutebookError
from minutebook.events.types.control import RevertRequested
from minutebook.events.types.learning import CompileAttempted, StatisticsUpdated, VersionMade
from minutebook.memory.gates import Verdict
from minutebook.memory.replies import ReplyError
from minutebook.memory.rulebook import population
from minutebook.memory.rulebook.checking import trial
from minutebook.memory.rulebook.evidence import Evidence
from minutebook.memory.rulebook.proposer import Brief
from minutebook.projections import proposals, undo
from minutebook.projections.rulebook import rulebooks, tools
from minutebook.workers.learning.lessons import LearningConfig
from minutebook.workers.metering import MeteredModel
from minutebook.workers.rulebook.compile import compile_with, compiled_from
from minutebook.workers.rulebook.gates import fidelity
from minutebook.workers.work import Work

LANE, RECOMPILE = "revert", "recompile"


def recompile_rules(work: Work) -> None:
    config, cause = LearningConfig.model_validate(work.job.payload), work.job.cause
    with work.reading() as memory:
        request = memory.log.get(cause, RevertRequested)
        asked = request.event
        plan = undo.plan_revert(memory, asked.target, force=asked.force)
        old = rulebooks.at(memory, plan.base, plan.member)
        new, of_tools = rulebooks.drafted(memory, plan.recompile), tools.is_world(memory)
        later = memory.log.scan(VersionMade, first=cause, facts_only=True)
        changed = not all(isinstance(made.event, StatisticsUpdated) for made in later)
    if changed or not plan.recompile or old.executable is None:
        raise MinutebookError("Memory changed before the revert could start. Try again.")

    sources = frozenset(revision.position for revision in (*old.revisions, *new.rules))
    model = MeteredModel(work, config.model, sources) if config.model else None
    calls = model.calls if model else []
    try:
        brief = Brief(old.rulebook, Evidence((), (), of_tools=of_tools), ())
        source = compile_with(model, new.rulebook.rules, brief)
    except ReplyError as error:
        with work.finishing() as tx:
            failure = CompileAttempted(compiled=False, error=str(error), sources=tuple(calls))
            tx.append(failure, cause=cause)
        return
    fault = trial.run_trial(work.worker.sandbox, source, Evidence((), ())).failure
    verdicts = [Verdict("compile", not fault, fault or "It loads.", sources=tuple(calls))]
    if not fault:
        verdicts.append(fidelity(work, config.model, new, source, {*sources, *calls}))

    with work.finishing() as tx:
        if undo.plan_revert(tx, asked.target, force=asked.force) != plan:
            raise MinutebookError("Memory changed while the rules were compiled. Try again.")
        attempt = tx.append(CompileAttempted(compiled=True, sources=tuple(calls)), cause=cause)
        item, rules = population.executable(plan.member, source), compiled_from(new, config)
        executable = proposals.write(tx, item, cause=attempt.position, derived_from=rules)
        for verdict in verdicts:
            tx.append(verdict.event(), cause=cause)
        if all(verdict.passed for verdict in verdicts):
            tx.actor = request.actor
            plan = plan.with_executable(executable.added(), old.executable.position)
            doubtful = undo.evidence_for(tx, asked.target) if asked.quarantine else ()
            undo.commit(tx, plan, asked.reason, doubtful, cause=cause)
