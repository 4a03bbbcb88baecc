"""Remembering, retiring and pinning single items."""

from dataclasses import dataclass
from typing import Literal

from minutebook.daemon.audit.provenance import admission
from minutebook.daemon.service import lookup, validation
from minutebook.daemon.session import Session
from minutebook.events.errors import CheckFailedError
from minutebook.events.redaction import redact
from minutebook.events.types.control import ItemPinned, ItemUnpinned
from minutebook.events.types.learning import (
    Change,
    ProposalDeferred,
    ProposalMade,
    ProposalRejected,
    VerdictGiven,
)
from minutebook.memory.items import NOTE, Item, Revision
from minutebook.projections import proposals
from minutebook.projections.store import Transaction


@dataclass(frozen=True, slots=True)
class ItemReport:
    version: int
    kind: str
    name: str
    changed: bool
    """False if memory already stood so."""


@dataclass(frozen=True, slots=True)
class Remembered(ItemReport):
    state: Literal["adopted", "waiting"] = "adopted"
    reason: str = ""
    """Why it waits for an operator."""
    revision: int | None = None
    """The one that was written, if any."""


def remember(
    session: Session,
    agent: str,
    name: str,
    text: str,
    *,
    kind: str = NOTE,
    subject: str | None = None,
    reason: str = "",
    initial: bool = False,
) -> Remembered:
    """Put an item in memory. An agent's goes by the policy, and yields to pins and rollbacks.

    With `initial`, do nothing if memory has ever held an item of that name.
    """
    if session.role != "operator":
        validation.require_ungated(kind)
    item = validation.checked(Item(kind, redact(name), redact(text), subject=subject))
    with session.writing(agent, create=True) as tx:
        replaced = lookup.named(tx, tx.version(), item.name, kind, subject)
        unchanged = bool(replaced) and replaced[0].item.normalised() == item
        if unchanged or (initial and _was_ever_held(tx, item)):
            return Remembered(tx.version(), kind, item.name, changed=False)
        change = proposals.write(tx, item, cause=None).added()
        if session.role == "operator":
            superseded = [revision.removed() for revision in replaced[1:]]
            adoption = proposals.decree(tx, [change, *superseded], reason, subject=subject)
            version = adoption.event.version
            return Remembered(version, kind, item.name, changed=True, revision=change.revision)
        overrules = any(_is_an_operators(tx, revision) for revision in replaced)
        settled = _propose(tx, change, subject, reason, overrules=overrules).event
        version = tx.version()
    # Only now, so that the rejection stays on record.
    if isinstance(settled, ProposalRejected):
        raise CheckFailedError(f"It was not remembered. {settled.reason} Ask an operator.")
    if isinstance(settled, ProposalDeferred):
        return Remembered(
            version, kind, item.name, False, "waiting", settled.reason, change.revision
        )
    return Remembered(version, kind, item.name, changed=True, revision=change.revision)


def retire(
    session: Session,
    agent: str,
    name: str,
    reason: str,
    *,
    kind: str | None = None,
    subject: str | None = None,
) -> ItemReport:
    """Take an item out of memory. Earlier versions keep it."""
    with session.writing(agent) as tx:
        revision = lookup.find(tx, tx.version(), name, kind, subject)
        reason = validation.require_reason(reason)
        spelled = lookup.named(tx, tx.version(), name, revision.item.kind, subject)
        adoption = proposals.decree(tx, [one.removed() for one in spelled], reason, subject=subject)
    return ItemReport(adoption.event.version, revision.item.kind, revision.item.name, changed=True)


def pin(
    session: Session,
    agent: str,
    name: str,
    *,
    pinned: bool = True,
    kind: str | None = None,
    subject: str | None = None,
    reason: str = "",
) -> ItemReport:
    """Put an item out of learning's reach, or back within it."""
    with session.writing(agent) as tx:
        revision = lookup.find(tx, tx.version(), name, kind, subject)
        changed = (revision.key in tx.restraints().pinned_keys) != pinned
        if changed:
            event = (ItemPinned if pinned else ItemUnpinned)(key=revision.key, reason=reason)
            tx.append(event, subject=subject)
        return ItemReport(tx.version(), revision.item.kind, revision.item.name, changed)


def _was_ever_held(tx: Transaction, item: Item) -> bool:
    return any(map(tx.history, lookup.keys(tx, item.name, item.kind, item.subject)))


def _propose(
    tx: Transaction, change: Change, subject: str | None, reason: str, *, overrules: bool
) -> proposals.Settled:
    made = ProposalMade(proposer="outsider", base=tx.version(), changes=(change,), reasoning=reason)
    proposal = tx.append(made, subject=subject)
    verdict = VerdictGiven(gate="key", passed=True, reason="Its author may write this memory.")
    return proposals.settle(
        tx,
        proposal,
        [tx.append(verdict, cause=proposal.position)],
        doubt="It would replace what an operator wrote or approved." if overrules else "",
    )


def _is_an_operators(tx: Transaction, revision: Revision) -> bool:
    version = tx.admission(revision.position)
    verdicts = admission(tx, version).verdicts if version else []
    return any(verdict.gate == proposals.OPERATOR for verdict in verdicts)
