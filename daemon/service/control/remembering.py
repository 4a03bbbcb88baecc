"""`remember`, by whoever asks: an operator's is a decree, and an agent's is a proposal."""

from dataclasses import dataclass
from typing import Literal

from minutebook.daemon.audit.provenance import admission
from minutebook.daemon.service.control import items
from minutebook.daemon.session import Session
from minutebook.events.errors import CheckFailedError
from minutebook.events.redaction import redact
from minutebook.events.types.learning import (
    ProposalDeferred,
    ProposalMade,
    ProposalRejected,
    VerdictGiven,
)
from minutebook.memory.items import NOTE, Item, Revision
from minutebook.projections import proposals
from minutebook.projections.store import Transaction


@dataclass(frozen=True, slots=True)
class Remembered(items.ItemReport):
    state: Literal["adopted", "waiting"] = "adopted"
    reason: str = ""
    """Why it waits for an operator."""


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
    if initial:
        with session.writing(agent, create=True) as tx:
            if any(map(tx.history, items.keys(tx, redact(name), kind, subject))):
                return Remembered(tx.version(), kind, redact(name), changed=False)
    if session.role == "operator":
        made = items.remember(session, agent, name, text, kind=kind, subject=subject, reason=reason)
        return Remembered(made.version, made.kind, made.name, made.changed)
    items.require_ungated(kind)
    item = items.checked(Item(kind, redact(name), redact(text), subject=subject))
    with session.writing(agent, create=True) as tx:
        replaced = items.named(tx, tx.version(), item.name, kind, subject)
        if any(revision.item == item for revision in replaced):
            return Remembered(tx.version(), kind, item.name, changed=False)
        settled, version = _propose(tx, item, replaced, reason).event, tx.version()
    if isinstance(settled, ProposalRejected):
        raise CheckFailedError(f"It was not remembered. {settled.reason} Ask an operator.")
    if isinstance(settled, ProposalDeferred):
        return Remembered(version, kind, item.name, False, "waiting", settled.reason)
    return Remembered(version, kind, item.name, changed=True)


def _propose(
    tx: Transaction, item: Item, replaced: list[Revision], reason: str
) -> proposals.Settled:
    overrules = any(_is_an_operators(tx, revision) for revision in replaced)
    change = proposals.write(tx, item, cause=None).added()
    made = ProposalMade(proposer="outsider", base=tx.version(), changes=(change,), reasoning=reason)
    proposal = tx.append(made, subject=item.subject)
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
