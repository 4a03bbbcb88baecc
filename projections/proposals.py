"""Writing revisions, proposing them, and settling a proposal. It serves every kind of item."""

from collections.abc import Collection, Mapping, Sequence
from itertools import takewhile
from typing import Any, TypeAlias

from minutebook.events import bulk, subjects
from minutebook.events.records import Record
from minutebook.events.types import Event
from minutebook.events.types.control import RollbackMade, UndoMade
from minutebook.events.types.learning import (
    AdoptionMade,
    Change,
    Figures,
    ProposalDeferred,
    ProposalMade,
    ProposalRejected,
    Proposer,
    RevisionWritten,
    StatisticsUpdated,
    VerdictGiven,
)
from minutebook.memory.adoption import Conflicts, rejection_for
from minutebook.memory.drafts import Draft
from minutebook.memory.gates import Verdict
from minutebook.memory.items import Identity, Item, Revision, item_key
from minutebook.projections import counterexamples, spellings
from minutebook.projections.memory import Memory
from minutebook.projections.store import Transaction

OPERATOR = "operator"
"""The `gate` of a verdict that a person gave."""

Settled: TypeAlias = Record[AdoptionMade] | Record[ProposalRejected] | Record[ProposalDeferred]

_NO_GATE = "No gate can check it."
_BY_POLICY = "The agent's policy is that a person approves each change."


def write(
    tx: Transaction, item: Item, *, cause: int | None, derived_from: Sequence[int] = ()
) -> Revision:
    """Record an item's content. That alone puts it in no version."""
    item = item.normalised()
    subject = item.subject
    token = b"" if subject is None else subjects.token(tx.connection, tx.agent.family, subject)
    key = spellings.key_in_use(tx, item.identity) or item_key(item.kind, item.name, token)
    record = tx.append(_written(key, item, derived_from), cause=cause, subject=subject)
    return Revision(record.position, key, item, tuple(derived_from))


def write_many(
    tx: Transaction, items: Sequence[Item], held: Mapping[Identity, Revision]
) -> list[Revision]:
    """Record many normalised items at once. `held` has the revisions that they replace."""
    whose = {item.subject for item in items if item.subject is not None}
    tokens = subjects.tokens_to_write(tx.connection, tx.agent.family, whose)
    entries: list[tuple[RevisionWritten, list[bytes]]] = []
    for item in items:
        about = [] if item.subject is None else [tokens[item.subject]]
        old = held.get(item.identity)
        key = old.key if old else item_key(item.kind, item.name, *about)
        entries.append((_written(key, item), about))
    first = tx.append(entries[0][0], subject=items[0].subject)
    bulk.append_after(tx.log, first, entries[1:], cause=None)
    return [
        Revision(first.position + offset, event.key, items[offset])
        for offset, (event, _) in enumerate(entries)
    ]


def _written(key: str, item: Item, derived_from: Sequence[int] = ()) -> RevisionWritten:
    return RevisionWritten(
        key=key,
        kind=item.kind,
        derived_from=tuple(derived_from),
        name=item.name,
        text=item.text,
        data=item.data,
        subject=item.subject,
    )


def changes_of(tx: Transaction, draft: Draft, cause: int | None) -> list[Change]:
    """Record a draft's items. Return the changes that would put it in force."""
    written = [
        write(tx, item, cause=cause, derived_from=draft.derived_from) for item in draft.write
    ]
    return [*(new.added() for new in written), *(old.removed() for old in draft.retire)]


def propose(
    tx: Transaction,
    proposer: Proposer,
    changes: Sequence[Change],
    *,
    base: int | None = None,
    cause: int | None = None,
    subject: str | None = None,
    **fields: Any,
) -> Record[ProposalMade]:
    """Record a proposal, by default on the version in force. `fields` are its event's others."""
    base = tx.version() if base is None else base
    made = ProposalMade(proposer=proposer, base=base, changes=tuple(changes), **fields)
    return tx.append(made, cause=cause, subject=subject)


def settle(
    tx: Transaction,
    proposal: Record[ProposalMade],
    verdicts: Sequence[Verdict],
    stats: Mapping[str, Figures] | None = None,
    *,
    base: int | None = None,
) -> Settled:
    """Record the verdicts, and adopt, reject or defer the proposal.

    It is rejected if a gate fails it, or if memory has moved on from `base`, the version that it
    was judged on. Unless a person has approved it, it waits if a gate or the policy asks for one.
    `stats`, by key, are the statistics that items take if it is adopted.
    """
    given = record_verdicts(tx, proposal.position, verdicts)
    if failed := [verdict.gate for verdict in verdicts if verdict.failed]:
        refusal = ProposalRejected(ground="gate", reason=f"It failed the {failed[0]} gate.")
        return tx.append(refusal, cause=proposal.position)
    base = base_of(tx, proposal) if base is None else base
    now = conflicts(tx, proposal.event, base)
    if rejection := rejection_for(now):
        return tx.append(rejection, cause=proposal.position)
    reviews = [verdict.review for verdict in verdicts if verdict.review]
    reviews += [] if verdicts else [_NO_GATE]
    reviews += [_BY_POLICY] if now.restraints.policy == "approve" else []
    if reviews and OPERATOR not in given:
        moved = None if base == proposal.event.base else base
        deferred = ProposalDeferred(base=moved, stats=dict(stats or {}), reason=reviews[0])
        last = deferral(tx, proposal.position)
        if last and last.event == deferred:
            return last
        return tx.append(deferred, cause=proposal.position)
    adopted = AdoptionMade(
        version=tx.version() + 1,
        changes=_with_stats(tx, proposal.event.changes, stats or {}),
        verdicts=tuple(sorted(verdict.position for verdict in given.values())),
    )
    adoption = tx.append(adopted, cause=proposal.position)
    cases = (case for verdict in given.values() for case in verdict.event.cases)
    still_bad = {case.feedback for case in cases if case.after is False}
    close_failures(tx, proposal, answered(tx, [proposal]) - still_bad)
    return adoption


def record_verdicts(
    tx: Transaction, proposal: int, verdicts: Sequence[Verdict]
) -> dict[str, Record[VerdictGiven]]:
    """Record the verdicts, except repeats and bare requests for review. Return each gate's last."""
    latest = verdicts_on(tx, proposal)
    for verdict in verdicts:
        event, last = verdict.event(), latest.get(verdict.gate)
        if (verdict.reason or not verdict.review) and not (last and last.event == event):
            latest[verdict.gate] = tx.append(event, cause=proposal)
    return latest


def update_statistics(tx: Transaction, changes: Sequence[Change], *, cause: int | None) -> int:
    """Add a version that moves only statistics, or machinery such as a hook. Return it."""
    updated = StatisticsUpdated(version=tx.version() + 1, changes=tuple(changes))
    return tx.append(updated, cause=cause).event.version


def adopt_as_operator(
    tx: Transaction, changes: Sequence[Change], reason: str = "", *, subject: str | None = None
) -> Record[AdoptionMade]:
    """Adopt an operator's own change at once. Their authority is its verdict."""
    proposal = propose(tx, "operator", changes)
    verdict = tx.append(VerdictGiven(gate=OPERATOR, passed=True), cause=proposal.position)
    adoption = AdoptionMade(
        version=proposal.event.base + 1,
        changes=tuple(changes),
        verdicts=(verdict.position,),
        reason=reason,
    )
    return tx.append(adoption, cause=proposal.position, subject=subject)


def supersede(tx: Transaction, proposal: int, *, by: int) -> None:
    """Reject a waiting proposal, because a newer one takes its place."""
    rejection = ProposalRejected(ground="outdone", reason=f"Proposal p{by} supersedes it.")
    tx.append(rejection, cause=proposal)


def close_failures(
    tx: Transaction, proposal: Record[ProposalMade], failures: Collection[int]
) -> None:
    """Take failures that a proposal has dealt with out of its learner's queue."""
    learner = proposal.event.learner or "notes"
    counterexamples.close(tx, learner, failures, cause=proposal.position)


def waiting(memory: Memory) -> list[Record[ProposalMade]]:
    """Return the facts of the proposals that wait for a person or for evidence, oldest first."""
    log = memory.log
    deferred = {r.cause for r in log.scan(ProposalDeferred, facts_only=True) if r.cause}
    for ending in (AdoptionMade, ProposalRejected):
        deferred -= {r.cause for r in log.caused_by(deferred, ending, facts_only=True)}
    return log.many(deferred, ProposalMade, facts_only=True)


def is_settled(memory: Memory, proposal: int) -> bool:
    effects = memory.log.caused_by([proposal], Event, facts_only=True)
    return any(isinstance(effect.event, AdoptionMade | ProposalRejected) for effect in effects)


def answered(memory: Memory, proposals: Sequence[Record[ProposalMade]]) -> set[int]:
    """Return the failures that some proposals were made for, or have been found to fix."""
    given = memory.log.caused_by([p.position for p in proposals], VerdictGiven, facts_only=True)
    latest = {(verdict.cause, verdict.event.gate): verdict.event for verdict in given}
    fixed = {case.feedback for verdict in latest.values() for case in verdict.cases if case.after}
    return fixed.union(*(proposal.event.evidence for proposal in proposals))


def verdicts_on(memory: Memory, proposal: int) -> dict[str, Record[VerdictGiven]]:
    """Return each gate's latest verdict, by the gate's name."""
    return {given.event.gate: given for given in memory.log.caused_by([proposal], VerdictGiven)}


def deferral(memory: Memory, proposal: int) -> Record[ProposalDeferred] | None:
    """Return the latest event that left a proposal waiting."""
    return next(reversed(memory.log.caused_by([proposal], ProposalDeferred)), None)


def base_of(memory: Memory, proposal: Record[ProposalMade]) -> int:
    """Return the version that a proposal rests on: its own base, unless it has been moved."""
    last = deferral(memory, proposal.position)
    return (last and last.event.base) or proposal.event.base


def conflicts(memory: Memory, proposal: ProposalMade, base: int) -> Conflicts:
    """Find what has happened since version `base` that conflicts with a proposal."""
    log, changed = memory.log, {change.key for change in proposal.changes}
    keys = {*changed, *proposal.reads}
    then, now = memory.states(base, keys), memory.states(memory.version(), keys)
    undos = (record.event for record in log.scan(UndoMade, backwards=True, facts_only=True))
    since = takewhile(lambda undo: undo.version > proposal.base, undos)
    written = _positions(proposal.changes)
    read = log.many({*written, *_positions(now.values()), *proposal.evidence}, Event)
    restraints = memory.restraints()
    return Conflicts(
        changed_keys=changed,
        written=[revision.item for revision in memory.written(written)],
        stale=_positions(then.values()) != _positions(now.values()),
        undone=any(_is_general(undo) or keys.intersection(undo.paused) for undo in since),
        erased=any(record.erased for record in read),
        restraints=restraints,
        barred=[revision.item for revision in memory.written(restraints.barred)],
    )


def builds_on_changes(memory: Memory, proposal: Record[ProposalMade]) -> bool:
    """Whether every change to a proposal's items since its base came from an earlier proposal.

    Its proposer could see those while they waited, so it builds on them and does not conflict.
    """
    base, made = base_of(memory, proposal), proposal.event
    keys = {*(change.key for change in made.changes), *made.reads}
    versions = {version for key in keys for version, _ in memory.history(key) if version > base}
    return all(
        isinstance(change.event, StatisticsUpdated)
        or (isinstance(change.event, AdoptionMade) and (change.cause or 0) < proposal.position)
        for change in map(memory.version_event, versions)
    )


def _is_general(undo: UndoMade) -> bool:
    """Whether it rolls back all that was learned, and so also what was about to be."""
    return isinstance(undo, RollbackMade) and undo.scope != "subject"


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
