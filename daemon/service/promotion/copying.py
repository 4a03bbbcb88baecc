"""Writes one agent's items in another's log, as proposals that give their origin."""

from minutebook.daemon.service.promotion.comparison import RULEBOOK, Difference, Side
from minutebook.events import erasure
from minutebook.events.errors import ConflictError
from minutebook.events.log import Log
from minutebook.events.records import Record
from minutebook.events.types.learning import (
    PromotedItem,
    PromotionMade,
    ProposalMade,
)
from minutebook.memory.items import Revision, changes_between
from minutebook.memory.rulebook.proposer import EXECUTABLE
from minutebook.memory.skills.skill import SKILL
from minutebook.projections import promotions, proposals
from minutebook.projections.store import Transaction


class Copier:
    """Makes the proposals of one promotion. They rest on the versions that were compared."""

    def __init__(self, sender: Side, receiver: Side, reason: str) -> None:
        self._sender, self._version = sender.memory.agent, sender.version
        self._base, self._reason = receiver.version, reason
        self._began = receiver.memory.log.size()
        self._next = 1
        self._latest: dict[str, int] = {}
        """By key, the sender's latest proposal for an item, among the events before `_next`."""

    def propose(self, difference: Difference, tx: Transaction) -> Record[ProposalMade]:
        """Record a proposal, in place of any earlier one of the same items that still waits."""
        earlier = self._earlier(tx, difference)
        self._hold_originals(tx, difference)
        held, written = [p.held for p in difference.pairs if p.held], _write(tx, difference)
        made = proposals.propose(
            tx,
            "outsider",
            changes_between(held, written.values()),
            base=self._base,
            reasoning=self._reason,
            reads=tuple(revision.key for revision in held if difference.kind == RULEBOOK),
        )
        copies = {key: revision.position for key, revision in written.items()}
        items = tuple(
            PromotedItem(key=pair.key, original=pair.original, revision=copies.get(pair.key))
            for pair in difference.pairs
        )
        origin = PromotionMade(
            sender=str(self._sender.uuid),
            name=self._sender.name,
            version=self._version,
            items=items,
        )
        tx.append(origin, cause=made.position)
        for older in sorted(earlier):
            if not proposals.is_settled(tx, older):
                proposals.supersede(tx, older, by=made.position)
        return made

    def _hold_originals(self, tx: Transaction, difference: Difference) -> None:
        """Stop the originals being erased until the copies commit. Raise if one already is."""
        erasure.lock_copying(tx.connection, self._sender.family, shared=True)
        originals = [pair.original for pair in difference.pairs if pair.original]
        Log(tx.connection, self._sender).subjects_of(originals)

    def _earlier(self, tx: Transaction, difference: Difference) -> set[int]:
        """Return the sender's last proposals of these items. Raise if one raced with this one."""
        for record in promotions.received(tx.log, self._sender, first=self._next):
            self._latest |= {item.key: record.cause or 0 for item in record.event.items}
            self._next = record.position + 1
        found = {self._latest[pair.key] for pair in difference.pairs if pair.key in self._latest}
        if max(found, default=0) > self._began:
            raise ConflictError("Another promotion of the same items came between. Run it again.")
        return found


def _write(tx: Transaction, difference: Difference) -> dict[str, Revision]:
    """Record what the receiver lacks. Return the revisions that it is to hold, by key."""
    written: dict[str, Revision] = {}
    offered = ((key, one.item, held) for key, one, held in difference.pairs if one)
    for key, item, held in sorted(offered, key=lambda one: one[1].kind == EXECUTABLE):
        if item.kind == EXECUTABLE:  # It comes last, and is always tied anew to its rules.
            rules = [rule.position for rule in written.values()]
            written[key] = proposals.write(tx, item, cause=None, derived_from=rules)
        elif held and held.item == item:
            written[key] = held
        else:  # A skill must also pass the tests of its earlier revisions.
            parents = [held.position] if held and item.kind == SKILL else []
            written[key] = proposals.write(tx, item, cause=None, derived_from=parents)
    return written
