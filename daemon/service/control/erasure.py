"""Erasure on request and by age. It covers an agent's whole family."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial

from minutebook.daemon.service.control import receipts
from minutebook.daemon.service.control.receipts import Receipt
from minutebook.daemon.session import Session
from minutebook.events import agents, erasure, ranges, subjects
from minutebook.events.agents import Agent
from minutebook.events.errors import CheckFailedError, ConflictError, MinutebookError, NotFoundError
from minutebook.events.types.housekeeping import Basis
from minutebook.projections import conversations
from minutebook.projections.erasure import copies, erasing, holds, identifiers, ledger
from minutebook.projections.erasure.erasing import ErasureScope
from minutebook.projections.erasure.plans import AgePlan, ErasurePlan, ItemPlan, SubjectPlan
from minutebook.projections.store import Transaction


@dataclass(frozen=True, slots=True)
class EraseOptions:
    reason: str = ""
    derived: bool = False
    dry_run: bool = False
    expect: str | None = None
    """A dry run's `digest`. Nothing is erased if it has changed."""


def erase_subject(session: Session, agent: str, subject: str, options: EraseOptions) -> Receipt:
    _refuse_wrong_case(session, agent, subjects.check(subject))
    plan = partial(SubjectPlan, subjects.check(subject), options.derived)
    return _erase(session, agent, plan, "subject", _anonymised(options, subject))


def erase_conversation(
    session: Session,
    agent: str,
    conversation: str,
    options: EraseOptions,
    *,
    subject: str | None = None,
) -> Receipt:
    """Erase a conversation, and the facts that quote it. `subject` says whose it is."""
    label = subjects.conversation_label(conversation)
    with session.reading(agent) as memory:
        owners = {min(held) for held in conversations.openings(memory.log, label).values() if held}
    if subject is None and len(owners) > 1:
        raise MinutebookError(
            f"{len(owners)} subjects have a conversation of that name. Give its subject too."
        )
    plan = partial(SubjectPlan, label, options.derived, subject and subjects.check(subject))
    anonymous = _anonymised(_anonymised(options, conversation), subject)
    return _erase(session, agent, plan, "conversation", anonymous)


def erase_item(
    session: Session,
    agent: str,
    name: str,
    options: EraseOptions,
    *,
    kind: str | None = None,
    subject: str | None = None,
) -> Receipt:
    """Erase every revision of an item, adopted or not, and whatever wrote or quoted one."""
    plan = partial(ItemPlan, name, kind, subject, options.derived)
    with session.reading(agent) as memory:
        if not plan().revisions(memory.log):
            hint = "" if subject else " An item with a subject needs --subject."
            raise NotFoundError(
                f"Agent {agent!r} never had an item named {name!r}. "
                f"`minutebook show {agent}` lists them.{hint}"
            )
    return _erase(session, agent, plan, "item", _anonymised(options, subject))


def erase_before(session: Session, agent: str, time: datetime, options: EraseOptions) -> Receipt:
    return _erase(session, agent, partial(AgePlan, time), "retention", options)


def erase_again(session: Session) -> int:
    """Repeat this home's erasures on a restored database. Return how many events lost their text.

    A hold in the backup stops nothing: it was released before the erasure could be made.
    """
    entries, bodies = ledger.read(session.facilities.settings.home), 0
    with session.store.engine.connect() as connection:
        affected = {
            one.family: one for one in agents.list_agents(connection) if one.uuid in entries
        }
    for agent in affected.values():
        with erasing.family_locked(session.store, agent, session.actor) as family:
            scope = {
                tx.agent.id: ledger.still_present(tx.log, entries.get(tx.agent.uuid, []))
                for tx in family
            }
            bodies += erasing.count_bodies(family, scope)
            reason = "Erased again after a restore."
            erasing.erase(family, scope, "inherited", reason, session.keyring)
    return bodies


def _refuse_wrong_case(session: Session, agent: str, subject: str) -> None:
    """Raise if there is no such subject, but there is one that differs from it only in case."""
    with session.reading(agent) as memory:
        if subjects.tokens(memory.connection, memory.agent.family, subject):
            return
        known = subjects.names(memory.connection, memory.agent.family).values()
    if similar := sorted({name for name in known if name.casefold() == subject.casefold()}):
        raise NotFoundError(
            f"Nothing was erased: there is no subject {subject!r}, and subjects are "
            f"case-sensitive. Did you mean {' or '.join(map(repr, similar))}?"
        )


def _anonymised(options: EraseOptions, subject: str | None) -> EraseOptions:
    """Remove the subject's name and any e-mail address from the reason, which stays on record."""
    if subject is None:
        return options
    reason = identifiers.prepared(options.reason)
    emails = (one.text for one in identifiers.found_in(reason) if one.sort == "email")
    names = "|".join(map(re.escape, (*emails, identifiers.prepared(subjects.check(subject)))))
    named = re.compile(rf"(?<!\w)(?:{names})(?!\w)", re.IGNORECASE)
    return replace(options, reason=named.sub("[subject]", reason))


def _erase(
    session: Session,
    name: str,
    new_plan: Callable[[], ErasurePlan],
    basis: Basis,
    options: EraseOptions,
) -> Receipt:
    agent = session.store.find(name)
    with session.store.reading(agent) as memory:
        relatives = agents.list_agents(memory.connection, agent.family)
    plans: defaultdict[Agent, ErasurePlan] = defaultdict(new_plan)
    for relative in relatives * 2:  # The second round leaves less to catch up on under the lock.
        with session.store.reading(relative) as memory:
            plans[relative].extend(memory)
    with erasing.family_locked(session.store, agent, session.actor) as family:
        for tx in family:
            plans[tx.agent].extend(tx)
        scope = _scope(family, plans)
        if basis != "retention":
            scope = copies.with_family_copies(family, scope)
        _require_no_hold(family, scope)
        learned = erasing.scope_of((member, plan.derived) for member, plan in plans.items())
        receipt = receipts.describe(family, scope, learned, derived=options.derived)
        if options.expect not in (None, receipt.digest):
            raise ConflictError(
                "What this would erase has changed since the preview. Nothing was erased."
            )
        if options.dry_run or not receipt.bodies:
            return replace(receipt, done=not options.dry_run)
        made = erasing.erase(family, scope, basis, options.reason, session.keyring)
        # Before the commit, so that no crash leaves an erasure that a restore would undo.
        _add_to_ledger(session, family, scope, basis)
        return replace(receipt, done=True, entries=receipts.entries(family, made))


def _scope(family: Sequence[Transaction], plans: dict[Agent, ErasurePlan]) -> ErasureScope:
    held = {token for plan in plans.values() for token in plan.held}
    to_keep = erasing.scope_of(
        (tx.agent, (*plans[tx.agent].to_keep, *ranges.of(erasure.positions_about(tx.log, held))))
        for tx in family
    )
    to_erase = erasing.scope_of((agent, plan.to_erase) for agent, plan in plans.items())
    return erasing.subtract(to_erase, to_keep)


def _add_to_ledger(
    session: Session, family: Sequence[Transaction], scope: ErasureScope, basis: Basis
) -> None:
    """Note the erasure outside the database, so that a restore can repeat it.

    A request's events are listed singly, because a restored log may share only some of them.
    """
    erased = []
    for tx in family:
        within = scope.get(tx.agent.id, ())
        singly = ((position, position) for position in ranges.positions(within))
        erased.append((tx.log, within if basis == "retention" else tuple(singly)))
    ledger.record(session.facilities.settings.home, erased)


def _require_no_hold(family: Sequence[Transaction], scope: ErasureScope) -> None:
    concerned = erasing.tokens_on(family, scope)
    for held in (one for tx in family for one in holds.in_force(tx.log)):
        if not held.tokens or held.tokens & concerned:
            raise CheckFailedError(
                f"A legal hold on agent {held.agent!r} blocks this ({held.reason}). "
                "Nothing was erased. `minutebook holds` lists them, and `hold --release` lifts one."
            )
