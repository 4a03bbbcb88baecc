"""Undoing what an agent has learned, and starting again from an earlier version."""

from dataclasses import dataclass, replace
from datetime import datetime

from minutebook.daemon import waiting
from minutebook.daemon.audit import changes
from minutebook.daemon.audit.changes import ItemChange
from minutebook.daemon.audit.provenance import Admission, admission
from minutebook.daemon.service.control.undo_previews import UndoReport, describe
from minutebook.daemon.service.options import NO_MODEL, LearningOptions
from minutebook.daemon.service.validation import require_reason
from minutebook.daemon.session import Session
from minutebook.events import subjects
from minutebook.events.errors import CheckFailedError, ConflictError, MinutebookError, NotFoundError
from minutebook.events.types import Event
from minutebook.events.types.control import RevertMade, RevertRequested, RollbackMade, UndoMade
from minutebook.events.types.housekeeping import JobFailed
from minutebook.events.types.learning import CompileAttempted, StatisticsUpdated, VerdictGiven
from minutebook.memory.items import Revision
from minutebook.memory.rulebook import population
from minutebook.memory.rulebook.proposer import is_induced
from minutebook.projections import forks, undo
from minutebook.projections.memory import Memory
from minutebook.projections.undo import GENERAL, RollbackScope, UndoPlan
from minutebook.workers import jobs


@dataclass(frozen=True, slots=True)
class UndoOptions:
    reason: str
    quarantine: bool = False
    dry_run: bool = False
    expect: int | None = None
    """Do nothing unless content is still as it was at this version, which a preview gave."""


@dataclass(frozen=True, slots=True)
class ForkReport:
    agent: str
    parent: str
    version: int


@dataclass(frozen=True, slots=True)
class Undone:
    """An undo that has been made."""

    target: int
    scope: str | None
    """That of a rollback. None for a revert."""
    origin: Admission
    changes: list[ItemChange]


def rollback(
    session: Session,
    agent: str,
    to: int | datetime,
    options: UndoOptions,
    scope: RollbackScope = GENERAL,
) -> UndoReport:
    """Restore general memory. With `all`, subjects' own items too; with `subject`, only theirs."""
    if scope.all and scope.subject is not None:
        raise MinutebookError(
            "A rollback is of everything or of one subject. Drop --all or --subject."
        )
    with session.writing(agent) as tx:
        subject = scope.subject
        if subject is not None and not subjects.tokens(tx.connection, tx.agent.family, subject):
            raise NotFoundError(f"Agent {agent!r} has nothing on that subject. Check its spelling.")
        plan = undo.plan_rollback(tx, tx.resolve(to), scope)
        to_quarantine = undo.evidence_since(tx, plan.target, scope) if options.quarantine else ()
        _require_unchanged(tx, options.expect)
        preview = describe(tx, plan, to_quarantine)
        if options.dry_run:
            return preview
        version = undo.commit(tx, plan, require_reason(options.reason), to_quarantine)
    return replace(preview, version=version, done=True)


def revert(
    session: Session,
    agent: str,
    at: int | datetime,
    options: UndoOptions,
    *,
    force: bool = False,
    model: str | None = None,
) -> UndoReport:
    """Undo one version's change. With conflicts, and without `force`, nothing is done."""
    with session.writing(agent) as tx:
        if (target := tx.resolve(at)) == 0:
            raise MinutebookError("Version 0 is empty memory, and no change. Choose a later one.")
        if isinstance(tx.version_event(target).event, StatisticsUpdated):
            raise MinutebookError(
                f"Version {target} changed only statistics, which only a rollback undoes. "
                f"`minutebook versions {agent}` lists those that changed content."
            )
        plan = undo.plan_revert(tx, target, force=force)
        to_quarantine = undo.evidence_for(tx, target) if options.quarantine else ()
        _require_unchanged(tx, options.expect)
        preview = describe(tx, plan, to_quarantine)
        if options.dry_run or (plan.conflicts and not force):
            return preview
        if not plan.replaced:
            raise CheckFailedError(f"Nothing of version {target}'s change is left to revert.")
        reason = require_reason(options.reason)
        if not plan.recompile:
            version = undo.commit(tx, plan, reason, to_quarantine)
            return replace(preview, version=version, done=True)
        by_inducer = all(is_induced(rule.item) for rule in _rules_to_compile(tx, plan))
    request = RevertRequested(
        target=target, force=force, quarantine=options.quarantine, reason=reason
    )
    learning = LearningOptions(NO_MODEL if by_inducer else model)
    if not by_inducer and learning.model_name(session.facilities.settings) == NO_MODEL:
        raise MinutebookError(
            "The rules that would be left need a model to compile them. Give --model, or roll back."
        )
    version = _recompile(session, agent, request, learning, plan.base)
    return replace(preview, version=version, done=True)


def fork(session: Session, agent: str, name: str, at: int | datetime | None = None) -> ForkReport:
    _, version = forks.fork(session.store, session.store.find(agent), name, at, session.actor)
    return ForkReport(name, agent, version)


def undone(session: Session, agent: str, version: int) -> Undone:
    """Describe the rollback or revert that made a version."""
    with session.reading(agent) as memory:
        made = memory.version_event(version).event if memory.resolve(version) else None
        if not isinstance(made, UndoMade):
            raise NotFoundError(f"No rollback or revert made version {version}. Choose another.")
        scope = made.scope if isinstance(made, RollbackMade) else None
        changed = changes.between(memory, version - 1, version)
        return Undone(made.target, scope, admission(memory, version), changed)


def _require_unchanged(memory: Memory, since: int | None) -> None:
    """Raise if any item's content has changed since a version. Statistics may have."""
    if since is not None and changes.between(memory, memory.resolve(since), memory.version()):
        raise ConflictError(
            f"Memory has changed since version {since}, so nothing was done. Look again."
        )


def _rules_to_compile(memory: Memory, plan: UndoPlan) -> list[Revision]:
    """Return the rules that would be left, except any that an operator added uncompiled."""
    executable = memory.revision(plan.base, population.executable_key(plan.member))
    restored = {change.revision for change in plan.changes}
    wanted = restored.union(executable.derived_from if executable else ())
    return memory.written(position for position in plan.recompile if position in wanted)


def _recompile(
    session: Session, name: str, request: RevertRequested, learning: LearningOptions, base: int
) -> int:
    """Have a worker compile the rules that are left, and revert. Return the new version.

    `base` is the version that was previewed. The worker checks for changes after the request.
    """
    from minutebook.workers.rulebook import recompile  # It loads the inducer, and numpy.

    agent, settings = session.store.find(name), session.facilities.settings
    publisher = session.facilities.ensure_workers(agent)
    with session.writing(name) as tx:
        _require_unchanged(tx, base)
        cause = tx.append(request).position
        payload = learning.config(settings, cause)
        jobs.follow(tx, publisher, recompile.LANE, recompile.RECOMPILE, cause, payload)
    waiting.until_idle(session, agent, recompile.LANE)
    with session.reading(name) as memory:
        ending = [record.event for record in memory.log.caused_by([cause], Event)][-1]
    match ending:
        case RevertMade():
            return ending.version
        case VerdictGiven(reason=error) | CompileAttempted(error=error):
            raise CheckFailedError(f"Nothing was reverted: the new executable was refused. {error}")
    assert isinstance(ending, JobFailed)
    raise MinutebookError(f"Nothing was reverted. {ending.error}")
