"""Describes what a rollback or revert would change, before it is made."""

from dataclasses import dataclass

from minutebook.daemon.audit import changes
from minutebook.daemon.audit.changes import ItemChange
from minutebook.daemon.audit.impact import DerivedItem
from minutebook.events.names import ERASED
from minutebook.events.ranges import Ranges
from minutebook.memory.rulebook.proposer import EXECUTABLE
from minutebook.projections import derivation
from minutebook.projections.memory import Memory
from minutebook.projections.undo import UndoPlan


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


def describe(memory: Memory, plan: UndoPlan, to_quarantine: Ranges) -> UndoReport:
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


def _dependents(memory: Memory, plan: UndoPlan) -> list[Dependent]:
    """Return the items that would stay, though they were derived from what the undo removes."""
    if not (removed := set(filter(None, plan.replaced.values()))):
        return []
    staying = plan.spared if plan.scope else memory.held_after(plan.base, min(removed)) - removed
    derived = derivation.descendants_among(memory.log, staying, removed)
    derived |= derivation.prompted_among(memory.log, staying, removed)
    return [
        Dependent(
            r.item.kind, r.item.name, memory.first_version(r.position) or plan.base, r.item.subject
        )
        for r in memory.written(derived)
        if r.item.kind != EXECUTABLE
    ]
