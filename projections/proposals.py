"""Writing revisions, and settling a proposal by adoption or rejection. Any kind of item."""

from collections.abc import Collection, Mapping, Sequence
from typing import TypeAlias

from minutebook.events import subjects
from minutebook.events.records import Record
from minutebook.events.types import Event
from minutebook.events.types.control import UndoMade
from minutebook.events.types.learning import (
    AdoptionMade,
    Change,
    Figures,
    ProposalDeferred,
    ProposalMade,
    ProposalRejected,
    RevisionWritten,
    StatisticsUpdated,
    VerdictGiven,
)
from minutebook.memory.adoption import Standing, objection
from minutebook.memory.items import Item, Revision, item_key
from minutebook.projections import spellings
from minutebook.projections.memory import Memory
from minutebook.projections.store import Transaction

OPERATOR = "operator"
"""The gate whose verdict is a person's own."""


def write(
    tx: Transaction, item: Item, *, cause: int | None, derived_from: Sequence[int] = ()
) -> Revision:
    """Record an item's content. That alone puts it in no version."""
    item = item.normalised()
    subject = item.subject
    token = b"" if subject is None else subjects.token(tx.connection, tx.agent.family, subject)
    written = RevisionWritten(
        key=spellings.key_in_use(tx, item.identity) or item_key(item.kind, item.name, token),
        kind=item.kind,
        derived_from=tuple(derived_from),
        name=item.name,
        text=item.text,
        data=item.data,
        subject=subject,
    )
    record = tx.append(written, cause=cause, subject=subject)
    return Revision(record.position, written.key, item, written.derived_from)


Settled: TypeAlias = Record[AdoptionMade] | Record[ProposalRejected] | Record[ProposalDeferred]


def settle(
    tx: Transaction,
    proposal: Record[ProposalMade],
    verdicts: Sequence[Record[VerdictGiven]],
    stats: Mapping[str, Figures] | None = None,
    *,
    doubt: str = "",
) -> Settled:
    """Adopt the proposal if every verdict passes and nothing has overtaken it, or else reject it.

    It waits for a person if the agent's policy says so, or given a `doubt`: why the gates could
    not settle it. `stats`, by key, are what they measured of the items that the version holds.
    """
    if not (verdicts or doubt):
        raise ValueError("a proposal cannot be settled without a verdict")
    if failed := [verdict.event.gate for verdict in verdicts if not verdict.event.passed]:
        refusal = ProposalRejected(ground="gate", reason=f"It failed the {failed[0]} gate.")
        return tx.append(refusal, cause=proposal.position)
    now = standing(tx, proposal.event)
    if rejection := objection(now):
        return tx.append(rejection, cause=proposal.position)
    approved = any(verdict.event.gate == OPERATOR for verdict in verdicts)
    if doubt or (now.restraints.policy == "approve" and not approved):
        reason = doubt or "The agent's policy is that a person approves each change."
        deferral = ProposalDeferred(stats=dict(stats or {}), reason=reason)
        return tx.append(deferral, cause=proposal.position)
    adoption = AdoptionMade(
        version=tx.version() + 1,
        changes=_with_stats(tx, proposal.event.changes, stats or {}),
        verdicts=tuple(verdict.position for verdict in verdicts),
    )
    return tx.append(adoption, cause=proposal.position)


def restate(tx: Transaction, changes: Sequence[Change], *, cause: int | None) -> int:
    """Add a version that moves only statistics, or machinery such as a hook. Return it."""
    updated = StatisticsUpdated(version=tx.version() + 1, changes=tuple(changes))
    return tx.append(updated, cause=cause).event.version


def decree(
    tx: Transaction, changes: Sequence[Change], reason: str = "", *, subject: str | None = None
) -> Record[AdoptionMade]:
    """Adopt an operator's own change at once. Their authority is its verdict."""
    base = tx.version()
    proposal = tx.append(ProposalMade(proposer="operator", base=base, changes=tuple(changes)))
    verdict = tx.append(VerdictGiven(gate=OPERATOR, passed=True), cause=proposal.position)
    adoption = AdoptionMade(
        version=base + 1, changes=tuple(changes), verdicts=(verdict.position,), reason=reason
    )
    return tx.append(adoption, cause=proposal.position, subject=subject)


def waiting(memory: Memory) -> list[int]:
    """The proposals that wait for a person, oldest first."""
    deferred = {r.cause for r in memory.log.scan(ProposalDeferred, facts_only=True) if r.cause}
    for ending in (AdoptionMade, ProposalRejected):
        deferred -= {r.cause for r in memory.log.caused_by(deferred, ending, facts_only=True)}
    return sorted(deferred)


def standing(memory: Memory, proposal: ProposalMade) -> Standing:
    changed = {change.key for change in proposal.changes}
    then = memory.states(proposal.base, {*changed, *proposal.reads})
    now = memory.states(memory.version(), {*changed, *proposal.reads})
    undo = memory.log.latest(UndoMade)
    written = _positions(proposal.changes)
    read = memory.log.many({*written, *_positions(now.values()), *proposal.evidence}, Event)
    restraints = memory.restraints()
    return Standing(
        changed_keys=changed,
        written=[revision.item for revision in memory.written(written)],
        overtaken=_positions(then.values()) != _positions(now.values()),
        undone=undo is not None and undo.event.version > proposal.base,
        erased=any(record.erased for record in read),
        restraints=restraints,
        barred=[revision.item for revision in memory.written(restraints.barred)],
    )


def _positions(states: Collection[Change]) -> set[int]:
    return {state.revision for state in states if state.revision}


def _with_stats(
    memory: Memory, changes: Sequence[Change], stats: Mapping[str, Figures]
) -> tuple[Change, ...]:
    merged = {change.key: change for change in changes}
    states = memory.states(memory.version(), stats) | merged
    for key, figures in stats.items():
        if key in states and states[key].revision and states[key].stats != figures:
            merged[key] = states[key].model_copy(update={"stats": figures})
    return tuple(merged.values())
