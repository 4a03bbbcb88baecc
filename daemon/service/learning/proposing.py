"""Proposals from outside the learning loop: a person's or another agent's."""

from collections.abc import Callable, Sequence

from minutebook.daemon.service import validation
from minutebook.daemon.service.learning.review import ProposalView, outcome, through_gates
from minutebook.daemon.service.options import NO_MODEL, LearningOptions
from minutebook.daemon.session import Session
from minutebook.events.records import Record
from minutebook.events.redaction import redact
from minutebook.events.types.learning import (
    Change,
    ProposalMade,
)
from minutebook.memory.gates import RERUN, Verdict
from minutebook.memory.items import NOTE, Item
from minutebook.projections import proposals
from minutebook.projections.store import Transaction
from minutebook.workers import handlers


def propose_item(
    session: Session,
    agent: str,
    name: str,
    text: str,
    *,
    kind: str = NOTE,
    subject: str | None = None,
    reasoning: str = "",
) -> ProposalView:
    """Propose an item's text, and wait for the verdict. If no gate can check it, a person must."""
    validation.require_ungated(kind)
    item = validation.checked(Item(kind, redact(name), redact(text), subject=subject))

    def write(tx: Transaction) -> Record[ProposalMade]:
        change = proposals.write(tx, item, cause=None).added()
        return proposals.propose(
            tx, "outsider", [change], cause=change.revision, subject=subject, reasoning=reasoning
        )

    found = session.store.find_or_create(agent, session.actor)
    with session.store.writing(found, session.actor) as tx:
        if not handlers.has_worker(tx.connection, found.id):  # No gate could check it.
            proposals.settle(tx, made := write(tx), [Verdict.unchecked(RERUN, handlers.ABSENT)])
            return outcome(tx, made.position)
    return through_gates(session, found, write, LearningOptions(NO_MODEL))


def submit(
    session: Session,
    agent: str,
    write: Callable[[Transaction], Sequence[Change]],
    *,
    model: str | None,
    reasoning: str,
    reads: Callable[[Transaction], Sequence[str]] = lambda _: (),
) -> ProposalView:
    """Propose an outsider's changes, which `write` records, and wait for the verdict."""

    def propose(tx: Transaction) -> Record[ProposalMade]:
        changes = write(tx)
        last = max(change.revision or 0 for change in changes)
        return proposals.propose(
            tx, "outsider", changes, cause=last, reasoning=reasoning, reads=tuple(reads(tx))
        )

    (learning := LearningOptions(model)).model_name(session.facilities.settings)
    return through_gates(
        session, session.store.find_or_create(agent, session.actor), propose, learning
    )
