"""Takes one proposal through its learner's gates, and settles it."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from minutebook.events.records import Record
from minutebook.events.types.learning import ProposalMade, ProposalRejected
from minutebook.memory.adoption import rejection_for
from minutebook.memory.gates import Verdict
from minutebook.memory.sandbox import Sandbox
from minutebook.projections import proposals
from minutebook.projections.memory import Memory
from minutebook.projections.store import Transaction
from minutebook.workers.learning import registry
from minutebook.workers.learning.lessons import Lesson
from minutebook.workers.learning.protocols import Candidate, Learner
from minutebook.workers.work import Work

_REWRITTEN = Verdict(
    "base",
    False,
    "It was made for an earlier version.",
    review="An item that it changes has been rewritten since. Review the new diff.",
)
"""Once this is on record, no evidence adopts the proposal without a person."""


def judge(work: Work, lesson: Lesson, learner: Learner[Any], position: int) -> Candidate:
    """Run the gates until one fails the proposal. None runs if a conflict will reject it anyway."""
    with work.reading() as memory:
        size, proposal = memory.log.size(), memory.log.get(position, ProposalMade)
        changes, base = proposal.event.changes, proposals.base_of(memory, proposal)
        movable = learner.can_rebase and proposals.conflicts(memory, proposal.event, base).stale
        if movable and (lesson.rebase or proposals.builds_on_changes(memory, proposal)):
            base = memory.version()
        lost = rejection_for(proposals.conflicts(memory, proposal.event, base))
        written = memory.written(change.revision for change in changes if change.revision)
        replaced = memory.contents(memory.states(base, [c.key for c in changes]).values())
        moved = lesson.rebase or _REWRITTEN.gate in proposals.verdicts_on(memory, position)
    verdicts = [_REWRITTEN] if moved else []
    candidate = Candidate(work, lesson, proposal, base, written, replaced, size, verdicts)
    for gate in () if lost else learner.gates():
        if not candidate.failed and (verdict := gate.check(candidate)):
            candidate = replace(candidate, verdicts=[*candidate.verdicts, verdict])
    return candidate


def catch_up(memory: Memory, learner: Learner[Any], candidate: Candidate) -> Candidate:
    """Check a candidate that has not failed against the evidence that has arrived since."""
    if candidate.failed:
        return candidate
    size, made, worker = memory.log.size(), candidate.proposal.event, candidate.work.worker
    late = check_late(memory, lambda: worker.sandbox, learner, made, candidate.log_size)
    return replace(candidate, verdicts=[*candidate.verdicts, *late], log_size=size)


def check_late(
    memory: Memory,
    sandbox: Callable[[], Sandbox],
    learner: Learner[Any],
    proposal: ProposalMade,
    after: int,
) -> list[Verdict]:
    """Return the failed verdicts that the evidence after a position calls for."""
    found = (gate.check_late(memory, sandbox, proposal, after) for gate in learner.gates())
    return [verdict for verdict in found if verdict]


def settle(tx: Transaction, learner: Learner[Any], candidate: Candidate) -> proposals.Settled:
    """Record the verdicts, and adopt, reject or defer the proposal."""
    proposal, stats = (
        candidate.proposal,
        {} if candidate.failed else learner.statistics(tx, candidate),
    )
    settled = proposals.settle(tx, proposal, candidate.verdicts, stats, base=candidate.base)
    if not (learner.can_rebase or isinstance(settled.event, ProposalRejected)):
        _supersede(tx, learner, proposal)
    return settled


def waiting(memory: Memory, learner: Learner[Any]) -> list[Record[ProposalMade]]:
    """Return the waiting proposals that are a learner's to judge, oldest first."""
    return [p for p in proposals.waiting(memory) if registry.name_for(p.event) == learner.name]


def is_rewritten(memory: Memory, proposal: Record[ProposalMade]) -> bool:
    """Whether a later write has made a proposal stale, so that only a person can settle it."""
    now = proposals.conflicts(memory, proposal.event, proposals.base_of(memory, proposal))
    return now.stale and not (now.undone or proposals.builds_on_changes(memory, proposal))


def _supersede(tx: Transaction, learner: Learner[Any], newer: Record[ProposalMade]) -> None:
    """Reject older proposals for the same items. A learner's does not displace a person's."""
    keys = {change.key for change in newer.event.changes}
    for older in waiting(tx, learner):
        spared = older.event.proposer == "outsider" != newer.event.proposer
        rivals = any(change.key in keys for change in older.event.changes)
        if older.position < newer.position and rivals and not spared:
            proposals.supersede(tx, older.position, by=newer.position)
