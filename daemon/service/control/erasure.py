"""Erasure on request and by age. It covers an agent's whole family."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from functools import cache

from minutebook.daemon.service import lookup
from minutebook.daemon.session import Session
from minutebook.events import erasure, ranges, subjects
from minutebook.events.errors import CheckFailedError, NotFoundError
from minutebook.events.names import normal
from minutebook.events.types.housekeeping import Basis
from minutebook.events.types.learning import RevisionWritten
from minutebook.projections.erasure import erasing, holds, quotation
from minutebook.projections.erasure.erasing import Scope
from minutebook.projections.memory import Memory
from minutebook.projections.store import Transaction


@dataclass(frozen=True, slots=True)
class ItemRef:
    agent: str
    kind: str
    name: str
    in_force: bool
    """False if only past versions, or proposals, held it."""


@dataclass(frozen=True, slots=True)
class Entry:
    """An erasure event. Any later checkpoint of that agent covers it."""

    agent: str
    position: int
    leaf_hash: str


@dataclass(frozen=True, slots=True)
class Receipt:
    done: bool
    """False for a dry run."""
    time: datetime
    actor: str
    bodies: int
    items: list[ItemRef]
    derived: list[ItemRef]
    """General items that were learned from what is erased."""
    derived_erased: bool
    entries: list[Entry]


@dataclass(frozen=True, slots=True)
class EraseOptions:
    reason: str = ""
    derived: bool = False
    dry_run: bool = False


def erase_subject(session: Session, agent: str, subject: str, options: EraseOptions) -> Receipt:
    def find(tx: Transaction) -> set[int]:
        return erasure.about(tx.log, subjects.tokens(tx.connection, tx.agent.family, subject))

    subjects.check(subject)
    return _erase_found(session, agent, find, "subject", _anonymous(options, subject))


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

    def revisions(memory: Memory) -> set[int]:
        keys = cache(lambda of_kind: lookup.keys(memory, name, of_kind, subject))
        return {
            record.position
            for record in memory.log.scan(RevisionWritten, facts_only=True)
            if kind in (None, record.event.kind) and record.event.key in keys(record.event.kind)
        }

    with session.reading(agent) as memory:
        if not revisions(memory):
            hint = "" if subject else " An item with a subject needs --subject."
            raise NotFoundError(
                f"Agent {agent!r} never had an item named {name!r}. "
                f"`minutebook show {agent}` lists them.{hint}"
            )

    def find(tx: Transaction) -> set[int]:
        found = revisions(tx)
        return quotation.with_quotations(tx.log, found | quotation.authorship(tx.log, found))

    return _erase_found(session, agent, find, "item", _anonymous(options, subject))


def erase_older(session: Session, agent: str, age: timedelta, options: EraseOptions) -> Receipt:
    return erase_before(session, agent, datetime.now(UTC) - age, options)


def erase_before(session: Session, agent: str, time: datetime, options: EraseOptions) -> Receipt:
    with erasing.family_locked(session.store, session.store.find(agent), session.actor) as family:
        scope = erasing.older_than(family, time)
        return _carry_out(family, scope, {}, "retention", options)


def _anonymous(options: EraseOptions, subject: str | None) -> EraseOptions:
    """The reason stays on record, so it must not name the subject."""
    if subject is None:
        return options
    named = re.compile(rf"(?<!\w){re.escape(subjects.check(subject))}(?!\w)", re.IGNORECASE)
    return replace(options, reason=named.sub("[subject]", normal(options.reason)))


def _erase_found(
    session: Session,
    agent: str,
    find: Callable[[Transaction], set[int]],
    basis: Basis,
    options: EraseOptions,
) -> Receipt:
    with erasing.family_locked(session.store, session.store.find(agent), session.actor) as family:
        doomed, learned = [], []
        for tx in family:
            found = find(tx)
            derived = quotation.shaped_by(tx.log, found)
            found |= quotation.routers(tx.log, derived)  # Weights: nobody could review them.
            derived -= found
            if options.derived:
                derived = quotation.with_quotations(tx.log, derived) - found
                found |= derived
            doomed.append((tx.agent, ranges.subtract(ranges.of(found), erasure.erased(tx.log))))
            learned.append((tx.agent, ranges.of(derived)))
        return _carry_out(
            family, erasing.scope_of(doomed), erasing.scope_of(learned), basis, options
        )


def _carry_out(
    family: Sequence[Transaction], scope: Scope, learned: Scope, basis: Basis, options: EraseOptions
) -> Receipt:
    _respect_holds(family, scope)
    bodies = sum(erasure.count_bodies(tx.log, scope.get(tx.agent.id, ())) for tx in family)
    asked = {
        holder: ranges.subtract(within, learned.get(holder, ())) for holder, within in scope.items()
    }
    items, derived = _items(family, asked), _items(family, learned)
    made = {}
    if bodies and not options.dry_run:
        made = erasing.erase(family, scope, basis, options.reason)
    entries = [
        Entry(tx.agent.name, position, next(tx.log.stored(None, position)).leaf_hash.hex())
        for tx in family
        if (position := made.get(tx.agent.name))
    ]
    return Receipt(
        done=not options.dry_run,
        time=datetime.now(UTC),
        actor=family[0].actor,
        bodies=bodies,
        items=items,
        derived=derived,
        derived_erased=options.derived,
        entries=entries,
    )


def _respect_holds(family: Sequence[Transaction], scope: Scope) -> None:
    for held in (one for tx in family for one in holds.in_force(tx.log)):
        if not held.tokens or any(_covers(tx, scope, held.tokens) for tx in family):
            raise CheckFailedError(
                f"A legal hold on agent {held.agent!r} blocks this ({held.reason}). "
                "Nothing was erased. `minutebook holds` lists them, and `hold --release` lifts one."
            )


def _covers(tx: Transaction, scope: Scope, tokens: Collection[bytes]) -> bool:
    """Whether an erasure would reach any of this agent's events about some subjects."""
    doomed = erasing.seen_by(tx.agent, scope)
    return any(ranges.contains(doomed, position) for position in erasure.about(tx.log, tokens))


def _items(family: Sequence[Transaction], scope: Scope) -> list[ItemRef]:
    found: dict[tuple[str, str, str], bool] = {}
    for tx in family:
        held = erasing.in_memory(tx)
        for record in erasing.revisions_in(tx, erasing.seen_by(tx.agent, scope)):
            item = tx.agent.name, record.event.kind, record.event.name
            found[item] = found.get(item, False) or record.position in held
    return [ItemRef(*item, in_force) for item, in_force in sorted(found.items())]
