"""Plans and commits rollbacks and reverts. Each appends a new version, and rewrites no old one."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import Literal

from minutebook.events import erasure, ranges, subjects
from minutebook.events.names import normal_or_none
from minutebook.events.ranges import Ranges
from minutebook.events.types.control import EvidenceQuarantined, RevertMade, RollbackMade
from minutebook.events.types.learning import AdoptionMade, Change, ProposalMade
from minutebook.memory.rulebook import population
from minutebook.memory.rulebook.proposer import EXECUTABLE
from minutebook.projections.memory import Memory
from minutebook.projections.rulebook import rulebooks
from minutebook.projections.store import Transaction


@dataclass(frozen=True, slots=True)
class Conflict:
    """An item that the version to revert changed, and that has changed again since."""

    key: str
    revision: int | None
    """Any revision of the item, from which its name can be read."""
    versions: tuple[int, ...]


@dataclass(frozen=True, slots=True)
class RollbackScope:
    """Which items a rollback restores. By default, the general ones."""

    all: bool = False
    """Whether to restore subjects' own items too."""
    subject: str | None = None
    """If set, only this subject's items are restored."""

    @property
    def name(self) -> Literal["general", "subject", "all"]:
        return "all" if self.all else "general" if self.subject is None else "subject"

    def covers(self, subject: str | None) -> bool:
        return self.all or normal_or_none(subject) == normal_or_none(self.subject)


GENERAL = RollbackScope()


@dataclass(frozen=True, slots=True)
class UndoPlan:
    """What an undo would change, worked out against version `base`."""

    base: int
    target: int
    changes: tuple[Change, ...]
    replaced: Mapping[str, int | None]
    """For each item whose content would change, the revision that it has now."""
    conflicts: tuple[Conflict, ...] = ()
    recompile: tuple[int, ...] = ()
    """The rules that would be left, if they need a new executable. Otherwise empty."""
    member: int = 1
    """Whose rulebook a revert concerns, in a population."""
    scope: RollbackScope | None = None
    """The scope of a rollback. None for a revert."""
    spared: frozenset[int] = frozenset()
    """The revisions that a rollback leaves in force only because they are out of its scope."""
    kept: int = 0
    """How many of subjects' own items are out of scope, and have changed since the target."""

    def with_executable(self, executable: Change, replacing: int | None) -> "UndoPlan":
        others = (change for change in self.changes if change.key != executable.key)
        replaced = {**self.replaced, executable.key: replacing}
        return replace(self, changes=(*others, executable), replaced=replaced, recompile=())


def plan_rollback(memory: Memory, target: int, scope: RollbackScope) -> UndoPlan:
    base = memory.version()
    whole = _restoring(memory, base, target, target, memory.touched(target, base))
    about = _subjects(memory, base, whole.changes)
    spared = {key for key, subject in about.items() if not scope.covers(subject)}
    changed = [c for c in whole.changes if c.key in spared and c.key in whole.replaced]
    return replace(
        whole,
        changes=tuple(change for change in whole.changes if change.key not in spared),
        replaced={key: now for key, now in whole.replaced.items() if key not in spared},
        scope=scope,
        spared=frozenset(now for change in changed if (now := whole.replaced[change.key])),
        kept=sum(about[change.key] is not None for change in changed),
    )


def plan_revert(memory: Memory, target: int, *, force: bool = False) -> UndoPlan:
    """Plan to undo one version. With `force`, items in conflict lose their later changes."""
    base, kinds = memory.version(), memory.touched(target - 1, target)
    before = _revisions(memory, target - 1, kinds)
    after = _revisions(memory, target, kinds)
    now = _revisions(memory, base, kinds)
    made = {key for key in kinds if before.get(key) != after.get(key)}
    changed = sorted(key for key in made if before.get(key) != now.get(key))
    member = population.author(made)
    rule, executable = population.rule_kind(member), population.executable_key(member)
    # An executable that came with rules follows from them, and is no change of its own.
    follows = {executable} if any(kinds[key] == rule for key in made) else set()
    if not any(kinds[key] == rule for key in changed):
        changed = [key for key in changed if key not in follows]
    conflicts = tuple(
        Conflict(
            key, now.get(key) or after.get(key) or before.get(key), _changed_by(memory, key, target)
        )
        for key in changed
        if now.get(key) != after.get(key) and key not in follows
    )
    left_alone = () if force else {conflict.key for conflict in conflicts}
    restored = {key: kinds[key] for key in changed if key not in left_alone}
    plan = replace(_restoring(memory, base, target, target - 1, restored), member=member)
    return replace(_with_matching_executable(memory, plan), conflicts=conflicts)


def commit(
    tx: Transaction,
    plan: UndoPlan,
    reason: str,
    to_quarantine: Ranges,
    *,
    cause: int | None = None,
) -> int:
    """Append the undo, and quarantine the given evidence. Return the new version."""
    made = partial(RollbackMade, scope=plan.scope.name) if plan.scope else partial(RevertMade)
    event = made(
        version=plan.base + 1,
        changes=plan.changes,
        target=plan.target,
        paused=tuple(plan.replaced),
        barred=tuple(revision for revision in plan.replaced.values() if revision),
        reason=reason,
    )
    # A reason for undoing what concerns a subject may well speak of them.
    touched = {*event.barred, *(change.revision for change in plan.changes if change.revision)}
    about = [r.position for r in tx.written(touched) if r.item.subject is not None]
    event = event.model_copy(update={"sources": tuple(about)})
    position = tx.append(
        event, cause=cause, subject=plan.scope.subject if plan.scope else None
    ).position
    if to_quarantine:
        quarantine = EvidenceQuarantined(
            positions=to_quarantine, reason=reason, sources=(position,)
        )
        tx.append(quarantine, cause=position)
    return event.version


def evidence_for(memory: Memory, version: int) -> Ranges:
    """Return the positions of the counterexamples that a version was learned from."""
    made = memory.version_event(version)
    proposals = memory.log.many([made.cause] if made.cause else [], ProposalMade)
    return ranges.of(position for proposal in proposals for position in proposal.event.evidence)


def evidence_since(memory: Memory, version: int, scope: RollbackScope) -> Ranges:
    """Return all positions since the first counterexample behind a later change in scope.

    Evidence only for changes out of scope is left out, and so is that of other subjects.
    """
    if version == memory.version():
        return ()
    adoptions = memory.log.scan(
        AdoptionMade, first=memory.version_event(version + 1).position, facts_only=True
    )
    causes = [adoption.cause for adoption in adoptions if adoption.cause]
    inside, outside = set[int](), set[int]()
    for record in memory.log.many(causes, ProposalMade, facts_only=True):
        if (proposal := record.event).evidence:
            about = _subjects(memory, proposal.base, proposal.changes).values() or [None]
            (inside if any(map(scope.covers, about)) else outside).update(proposal.evidence)
    if not inside:
        return ()
    first, last = min(inside), memory.log.size()
    observed: Ranges = ((first, last),)
    if scope.subject is not None:
        tokens = subjects.tokens(memory.connection, memory.agent.family, scope.subject)
        observed = ranges.clip(ranges.of(erasure.positions_about(memory.log, tokens)), first, last)
    return ranges.subtract(observed, ranges.of(outside - inside))


def _subjects(memory: Memory, base: int, changes: Collection[Change]) -> dict[str, str | None]:
    """Return the subject of each item that some changes write or remove, by key."""
    removed = memory.states(base, [change.key for change in changes if not change.revision])
    return {r.key: r.item.subject for r in memory.contents([*changes, *removed.values()])}


def _restoring(
    memory: Memory, base: int, target: int, source: int, kinds: dict[str, str]
) -> UndoPlan:
    """Plan to give some keys the states that they had at `source`. What is erased stays gone."""
    now, then = memory.states(base, kinds), memory.states(source, kinds)
    surviving = {revision.key for revision in memory.contents(then.values())}
    changes, replaced = [], {}
    for key, kind in sorted(kinds.items()):
        absent = Change(key=key, kind=kind, revision=None)
        old, current = then[key] if key in surviving else absent, now.get(key, absent)
        if old != current:
            changes.append(old)
        if old.revision != current.revision:
            replaced[key] = current.revision
    return UndoPlan(base, target, tuple(changes), replaced)


def _with_matching_executable(memory: Memory, plan: UndoPlan) -> UndoPlan:
    """Extend a plan so that the executable still matches the rules that are left."""
    kind, key = population.rule_kind(plan.member), population.executable_key(plan.member)
    if not any(change.kind in (kind, EXECUTABLE) for change in plan.changes):
        return plan
    edition = rulebooks.at(memory, plan.base, plan.member)
    compiled = set(edition.executable.derived_from if edition.executable else ())
    if edition.executable is None or (
        key not in plan.replaced and compiled.isdisjoint(plan.replaced.values())
    ):
        return plan
    rules: dict[str, int | None] = {rule.key: rule.position for rule in edition.rules}
    rules |= {change.key: change.revision for change in plan.changes if change.kind == kind}
    left = {revision for revision in rules.values() if revision}
    earlier = rulebooks.at(memory, plan.target - 1, plan.member)
    if left and left != {rule.position for rule in earlier.rules}:
        return replace(plan, recompile=tuple(sorted(left)))
    fitting = earlier.executable.added() if left and earlier.executable else None
    return plan.with_executable(
        fitting or edition.executable.removed(), edition.executable.position
    )


def _revisions(memory: Memory, version: int, keys: Collection[str]) -> dict[str, int | None]:
    return {key: state.revision for key, state in memory.states(version, keys).items()}


def _changed_by(memory: Memory, key: str, after: int) -> tuple[int, ...]:
    steps = pairwise(memory.history(key))
    return tuple(
        version
        for (_, old), (version, new) in steps
        if version > after and old.revision != new.revision
    )
