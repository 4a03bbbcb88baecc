"""Proposes a team's notes and strategies, and settles each proposal by its gates."""

from collections.abc import Sequence

from minutebook.memory.gates import Verdict
from minutebook.memory.items import NOTE, Item, item_key
from minutebook.memory.rulebook.team import gates
from minutebook.projections import proposals
from minutebook.projections.rulebook import evidence
from minutebook.projections.store import Transaction


def notes(
    tx: Transaction, base: int, written: Sequence[Item], retired: Sequence[str], cause: int
) -> None:
    keys = [item_key(NOTE, name) for name in retired]
    cited = {position for note in written for position in note.data["evidence"]}
    _propose(tx, base, written, keys, gates.citation(cited, evidence.among(tx.log, cited)), cause)


def strategy(tx: Transaction, base: int, written: Item, verdict: Verdict, cause: int) -> None:
    _propose(tx, base, [written], [], verdict, cause)


def _propose(
    tx: Transaction,
    base: int,
    written: Sequence[Item],
    retired: Sequence[str],
    verdict: Verdict,
    cause: int,
) -> None:
    """Propose and settle what differs from memory. Of two items with one name, the later wins."""
    items = {item_key(item.kind, item.name): item for item in written}
    old = tx.contents(tx.states(base, {*items, *retired}).values())
    unchanged = {r.key for r in old if r.item == items.get(r.key)}
    new = [item for key, item in items.items() if key not in unchanged]
    changes = [proposals.write(tx, item, cause=cause).added() for item in new]
    changes += [revision.removed() for revision in old if revision.key not in items]
    if changes:
        proposal = proposals.propose(tx, "model", changes, base=base, cause=cause)
        proposals.settle(tx, proposal, [gates.ownership(r.item for r in old), verdict])
