"""People's own edits to a rulebook or its code, and their way through the gates."""

from collections.abc import Sequence
from dataclasses import dataclass

from minutebook.daemon.service import validation
from minutebook.daemon.service.learning import proposing, review
from minutebook.daemon.session import Session
from minutebook.events import limits
from minutebook.events.errors import MinutebookError, NotFoundError
from minutebook.events.redaction import redact
from minutebook.events.types.learning import Change
from minutebook.memory.items import Item, changes_between
from minutebook.memory.rulebook import markdown
from minutebook.memory.rulebook.proposer import EXECUTABLE
from minutebook.projections import proposals
from minutebook.projections.rulebook import rulebooks
from minutebook.projections.store import Transaction


@dataclass(frozen=True, slots=True)
class Checkout:
    version: int
    rulebook: str
    """As Markdown."""
    executable: str


def checkout(session: Session, agent: str, at: int | None = None) -> Checkout:
    with session.reading(agent) as memory:
        version = memory.resolve(at)
        edition = rulebooks.at(memory, version)
    if edition.source is None:
        raise NotFoundError(
            f"Agent {agent!r} has no rulebook at version {version}. "
            "Have it learn one, or write rulebook.md and executable.py and propose them."
        )
    return Checkout(version, markdown.written(edition.rulebook.rules), edition.source)


def propose_rulebook(
    session: Session,
    agent: str,
    rulebook: str,
    executable: str,
    *,
    reasoning: str = "",
    model: str | None = None,
) -> review.ProposalView:
    """Propose a whole rulebook in place of the one in force, and wait for the verdict."""
    rulebook, executable = redact(rulebook), redact(executable)
    limits.check_value([rulebook, executable], "The rulebook")
    for rule in markdown.parsed(rulebook):
        validation.checked(rule)
    return proposing.submit(
        session,
        agent,
        lambda tx: _write(tx, rulebook, executable),
        model=model,
        reasoning=reasoning,
        reads=lambda tx: [rule.key for rule in rulebooks.at(tx, tx.version()).rules],
    )


def _write(tx: Transaction, rulebook: str, executable: str) -> Sequence[Change]:
    base = tx.version()
    old = rulebooks.at(tx, base)
    wanted = markdown.parsed(rulebook, old.rulebook.rules)
    if (wanted, executable) == (old.rulebook.rules, old.source):
        raise MinutebookError(f"That is the rulebook of version {base}. Edit it, then propose it.")
    rules = rulebooks.write_rules(tx, wanted, old, cause=None)
    item = Item(EXECUTABLE, EXECUTABLE, executable)
    code = proposals.write(tx, item, cause=None, derived_from=[rule.position for rule in rules])
    return changes_between(old.revisions, [*rules, code])
