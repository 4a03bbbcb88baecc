"""Remembering, retiring and pinning single items."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Literal

import sqlalchemy as sa

from minutebook.daemon.audit.provenance import admission
from minutebook.daemon.service import lookup, validation
from minutebook.daemon.session import Session
from minutebook.events.errors import CheckFailedError, DatabaseError
from minutebook.events.records import Record
from minutebook.events.redaction import redact
from minutebook.events.storage.tables import bodies, subjects
from minutebook.events.types.control import ItemPinned, ItemUnpinned
from minutebook.events.types.learning import (
    ProposalDeferred,
    ProposalMade,
    ProposalRejected,
)
from minutebook.memory.gates import Verdict
from minutebook.memory.items import NOTE, Item, Revision
from minutebook.projections import proposals
from minutebook.projections.store import Transaction
from minutebook.workers.resemblance import resembling


@dataclass(frozen=True, slots=True)
class ItemReport:
    version: int
    kind: str
    name: str
    changed: bool
    """False if memory is as it was."""


@dataclass(frozen=True, slots=True)
class SimilarItem:
    name: str
    text: str
    subject: str | None


@dataclass(frozen=True, slots=True)
class Remembered(ItemReport):
    state: Literal["adopted", "waiting"] = "adopted"
    reason: str = ""
    """Why it waits."""
    revision: int | None = None
    """The revision that was adopted or waits, if any."""
    resembles: tuple[SimilarItem, ...] = ()
    """The items that it nearly repeats or may contradict, the closest first."""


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
    as_agent: bool = False,
    compare: bool = True,
    expect: int | None = None,
) -> Remembered:
    """Put an item in memory. An operator's is adopted at once, and an agent's is a proposal.

    With `initial`, do nothing if memory has ever held an item of that name. With `as_agent`, an
    operator has only an agent's rights. With `compare`, say which items it resembles.
    With `expect`, refuse unless the item still has that revision, or for 0 is still absent.
    """
    if as_agent := as_agent or session.role != "operator":
        validation.require_ungated(kind)
    item = validation.checked(Item(kind, redact(name), redact(text), subject=subject))
    with session.writing(agent, create=True) as tx:
        base = tx.version()
        replaced = lookup.named(tx, base, item.name, kind, subject)
        lookup.require_revision(replaced, expect)
        unchanged = bool(replaced) and replaced[0].item.normalised() == item
        if unchanged or (initial and _was_ever_held(tx, item)):
            return Remembered(base, kind, item.name, changed=False)
        result = (
            _propose(tx, item, replaced, reason) if as_agent else _adopt(tx, item, replaced, reason)
        )
    if isinstance(result, ProposalRejected):  # Raised after the commit, so that it stays on record.
        raise CheckFailedError(f"It was not remembered. {result.reason} Ask an operator.")
    if compare:
        with suppress(DatabaseError):  # The write has succeeded, and must be reported so.
            embedder = session.facilities.settings.embedder
            found = [one.item for one in resembling(session.store, tx.agent, embedder, base, item)]
            similar = tuple(SimilarItem(one.name, one.text, one.subject) for one in found)
            return replace(result, resembles=similar)
    return result


def retire(
    session: Session,
    agent: str,
    name: str,
    reason: str,
    *,
    kind: str | None = None,
    subject: str | None = None,
    expect: int | None = None,
) -> ItemReport:
    """Take an item out of memory. Earlier versions keep it.

    With `expect`, refuse unless the item still has that revision.
    """
    with session.writing(agent) as tx:
        found = lookup.find(tx, tx.version(), name, kind, subject, expect=expect)
        changes, reason = [one.removed() for one in found], validation.require_reason(reason)
        adoption = proposals.adopt_as_operator(tx, changes, reason, subject=subject)
    return ItemReport(adoption.event.version, found[0].item.kind, found[0].item.name, changed=True)


def pin(
    session: Session,
    agent: str,
    name: str,
    *,
    pinned: bool = True,
    kind: str | None = None,
    subject: str | None = None,
    reason: str = "",
    expect: int | None = None,
) -> ItemReport:
    """Stop learning from changing an item, or with `pinned=False` allow it again.

    With `expect`, refuse unless the item still has that revision.
    """
    with session.writing(agent) as tx:
        revision = lookup.find(tx, tx.version(), name, kind, subject, expect=expect)[0]
        changed = (revision.key in tx.restraints().pinned_keys) != pinned
        if changed:
            event = (ItemPinned if pinned else ItemUnpinned)(key=revision.key, reason=reason)
            tx.append(event, subject=subject)
        return ItemReport(tx.version(), revision.item.kind, revision.item.name, changed)


def _was_ever_held(tx: Transaction, item: Item) -> bool:
    return any(map(tx.history, lookup.keys(tx, item.name, item.kind, item.subject)))


def _adopt(tx: Transaction, item: Item, replaced: list[Revision], reason: str) -> Remembered:
    change = proposals.write(tx, item, cause=None).added()
    superseded = [revision.removed() for revision in replaced[1:]]
    proposals.adopt_as_operator(tx, [change, *superseded], reason, subject=item.subject)
    return Remembered(tx.version(), item.kind, item.name, changed=True, revision=change.revision)


def _propose(
    tx: Transaction, item: Item, replaced: list[Revision], reason: str
) -> Remembered | ProposalRejected:
    """Propose an agent's write, unless the same one is already waiting."""
    review = _why_it_waits(tx, item, replaced)
    waits = Remembered(tx.version(), item.kind, item.name, False, "waiting")
    if (review or tx.restraints().policy == "approve") and (same := _already_waiting(tx, item)):
        return replace(waits, reason="The same write is already waiting.", revision=same)
    change = proposals.write(tx, item, cause=None).added()
    proposal = proposals.propose(tx, "outsider", [change], subject=item.subject, reasoning=reason)
    verdict = Verdict("key", True, "Its author may write this memory.")
    verdict = Verdict.unchecked("key", review) if review else verdict
    match proposals.settle(tx, proposal, [verdict]).event:
        case ProposalRejected() as rejection:
            return rejection
        case ProposalDeferred() as deferral:
            _supersede(tx, proposal)
            return replace(waits, reason=deferral.reason, revision=change.revision)
    return Remembered(tx.version(), item.kind, item.name, changed=True, revision=change.revision)


def _supersede(tx: Transaction, newer: Record[ProposalMade]) -> None:
    """Reject the same author's earlier write of the item, so that one waits at most."""
    for older in proposals.waiting(tx):
        same_item = [c.key for c in older.event.changes] == [c.key for c in newer.event.changes]
        if same_item and older.actor == newer.actor and older.position < newer.position:
            proposals.supersede(tx, older.position, by=newer.position)


def _why_it_waits(tx: Transaction, item: Item, replaced: list[Revision]) -> str:
    """Return why an agent's write must wait, or "" if it need not."""
    if any(_has_operator_approval(tx, revision) for revision in replaced):
        return "It would replace what an operator wrote or approved."
    if item.subject is None and _has_subjects(tx):
        return "It would reach every subject, so a gate or a person must pass it."
    return ""


def _has_subjects(tx: Transaction) -> bool:
    """Whether the log has any subject's text. The cheap test of the family comes first."""
    in_family = sa.exists().where(subjects.c.family == tx.agent.family)
    in_log = sa.exists().where(tx.log.owns_row(bodies), bodies.c.subjects.is_not(None))
    return all(tx.connection.scalar(sa.select(found)) for found in (in_family, in_log))


def _already_waiting(tx: Transaction, item: Item) -> int | None:
    """Return the revision of a waiting proposal that writes this item and nothing else."""
    keys = lookup.keys(tx, item.name, item.kind, item.subject)
    waiting = proposals.waiting(tx)
    changes = [made.event.changes[0] for made in waiting if len(made.event.changes) == 1]
    written = tx.written(one.revision for one in changes if one.revision and one.key in keys)
    return next((one.position for one in written if one.item.normalised() == item), None)


def _has_operator_approval(tx: Transaction, revision: Revision) -> bool:
    version = tx.first_version(revision.position)
    verdicts = admission(tx, version).verdicts if version else []
    return any(verdict.gate == proposals.OPERATOR for verdict in verdicts)
