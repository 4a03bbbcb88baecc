"""Undoing what an agent has learned, and starting again from an earlier version."""

from dataclasses import dataclass, replace
from datetime import datetime

from minutebook.daemon import waiting
from minutebook.daemon.audit import changes
from minutebook.daemon.audit.changes import ItemChange
from minutebook.daemon.audit.provenance import Admission, admission
from minutebook.daemon.audit.reach import DerivedItem
from minutebook.daemon.service.options import NO_MODEL, LearningOptions
from minutebook.daemon.service.validation import require_reason
from minutebook.daemon.session import Session
from minutebook.events import subjects
from minutebook.events.errors import CheckFailedError, ConflictError, MinutebookError, NotFoundError
from minutebook.events.names import ERASED
from minutebook.events.ranges import Ranges
from minutebook.events.types import Event
from minutebook.events.types.control import RevertMade, RevertRequested, RollbackMade, UndoMade
from minutebook.events.types.housekeeping import JobFailed
from minutebook.events.types.learning import CompileAttempted, StatisticsUpdated, VerdictGiven
from minutebook.memory.items import Revision
from minutebook.memory.rulebook import population
from minutebook.memory.rulebook.proposer import EXECUTABLE, is_induced
from minutebook.projections import derivation, forks, undo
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
class ConflictView:
    kind: str
    name: str
    versions: tuple[int, ...]
    """The later ones that changed it."""


@dataclass(frozen=True, slots=True)
class Dependent(DerivedItem):
    subject: str | None


@dataclass(frozen=True, slots=True)
class UndoReport:
    version: int
    """The new one; or, if nothing was done, the one in force."""
    done: bool
    target: int
    changes: list[ItemChange]
    paused: int
    """How many items learning must leave alone until it is resumed."""
    quarantined: Ranges
    conflicts: list[ConflictView]
    recompiled: bool
    dependents: list[Dependent]
    """Items that stay in memory, though derived from what goes. Review them."""
    kept: int
    """How many of subjects' own items have changed since the target, and stay as they are."""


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
        preview = _preview(tx, plan, to_quarantine, options)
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
        if isinstance(tx.making_of(target).event, StatisticsUpdated):
            raise MinutebookError(
                f"Version {target} changed only statistics, which only a rollback undoes. "
                f"`minutebook versions {agent}` lists those that changed content."
            )
        plan = undo.plan_revert(tx, target, force=force)
        to_quarantine = undo.evidence_for(tx, target) if options.quarantine else ()
        preview = _preview(tx, plan, to_quarantine, options)
        if options.dry_run or (plan.conflicts and not force):
            return preview
        if not plan.replaced:
            raise CheckFailedError(f"Nothing of version {target}'s change is left to revert.")
        reason = require_reason(options.reason)
        if not plan.recompile:
            version = undo.commit(tx, plan, reason, to_quarantine)
            return replace(preview, version=version, done=True)
        by_inducer = all(is_induced(rule.item) for rule in _compiled(tx, plan))
    request = RevertRequested(
        target=target, force=force, quarantine=options.quarantine, reason=reason
    )
    learning = LearningOptions(NO_MODEL if by_inducer else model)
    if not by_inducer and learning.model_name(session.facilities.settings) == NO_MODEL:
        raise MinutebookError(
            "The rules that would be left need a model to compile them. Give --model, or roll back."
        )
    version = _recompile(session, agent, request, learning)
    return replace(preview, version=version, done=True)


def fork(session: Session, agent: str, name: str, at: int | datetime | None = None) -> ForkReport:
    _, version = forks.fork(session.store, session.store.find(agent), name, at, session.actor)
    return ForkReport(name, agent, version)


def undone(session: Session, agent: str, version: int) -> Undone:
    """Describe the rollback or revert that made a version."""
    with session.reading(agent) as memory:
        made = memory.making_of(version).event if memory.resolve(version) else None
        if not isinstance(made, UndoMade):
            raise NotFoundError(f"No rollback or revert made version {version}. Choose another.")
        scope = made.scope if isinstance(made, RollbackMade) else None
        changed = changes.between(memory, version - 1, version)
        return Undone(made.target, scope, admission(memory, version), changed)


def _preview(
    memory: Memory, plan: UndoPlan, to_quarantine: Ranges, options: UndoOptions
) -> UndoReport:
    expected = plan.base if options.expect is None else memory.resolve(options.expect)
    if expected != plan.base and changes.between(memory, expected, plan.base):
        raise ConflictError(
            f"Memory has changed since version {options.expect}, so nothing was done. Look again."
        )
    changed = changes.proposed(memory, plan.base, plan.changes)
    return UndoReport(
        version=plan.base,
        done=False,
        target=plan.target,
        changes=[c for c in changed if not (plan.recompile and c.kind == EXECUTABLE)],
        paused=len(plan.replaced),
        quarantined=to_quarantine,
        conflicts=_conflicts(memory, plan),
        recompiled=bool(plan.recompile),
        dependents=_dependents(memory, plan),
        kept=plan.kept,
    )


def _conflicts(memory: Memory, plan: UndoPlan) -> list[ConflictView]:
    written = memory.written(one.revision for one in plan.conflicts if one.revision)
    titles = {revision.key: (revision.item.kind, revision.item.name) for revision in written}
    return [
        ConflictView(*titles.get(conflict.key, ("item", ERASED)), conflict.versions)
        for conflict in plan.conflicts
    ]


def _removed(plan: UndoPlan) -> set[int]:
    """Return the revisions that an undo removes."""
    return {revision for revision in plan.replaced.values() if revision}


def _dependents(memory: Memory, plan: UndoPlan) -> list[Dependent]:
    if not (removed := _removed(plan)):
        return []
    staying = plan.spared if plan.scope else memory.held_after(plan.base, min(removed)) - removed
    derived = derivation.descendants_among(memory.log, staying, removed)
    derived |= derivation.prompted_among(memory.log, staying, removed)
    return [
        Dependent(
            r.item.kind, r.item.name, memory.admission(r.position) or plan.base, r.item.subject
        )
        for r in memory.written(derived)
        if r.item.kind != EXECUTABLE
    ]


def _compiled(memory: Memory, plan: UndoPlan) -> list[Revision]:
    """Return the rules that would be left, except any that an operator added uncompiled."""
    executable = memory.revision(plan.base, population.executable_key(plan.member))
    restored = {change.revision for change in plan.changes}
    wanted = restored.union(executable.derived_from if executable else ())
    return memory.written(position for position in plan.recompile if position in wanted)


def _recompile(
    session: Session, name: str, request: RevertRequested, learning: LearningOptions
) -> int:
    """Have a worker compile the rules that are left, and revert. Return the new version."""
    from minutebook.workers.rulebook import recompile  # It loads the inducer, and numpy.

    agent, settings = session.store.find(name), session.facilities.settings
    publisher = session.facilities.ensure_workers(agent)
    with session.writing(name) as tx:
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
