"""Plans which events an erasure must take from one agent's log.

A plan is made with no lock. Under the lock it is extended, from the events written meanwhile.
"""

from abc import ABC, abstractmethod
from collections.abc import Set
from datetime import datetime
from functools import cache

import sqlalchemy as sa

from minutebook.events import erasure, general_texts, ranges, subjects
from minutebook.events.log import Log
from minutebook.events.ranges import Ranges
from minutebook.events.types import Event
from minutebook.events.types.acting import WorldDeclared
from minutebook.events.types.handling import HandlersRegistered
from minutebook.events.types.housekeeping import AgentForked, ErasureMade, FileStored, StoredCode
from minutebook.events.types.learning import PromotionMade, RevisionWritten
from minutebook.events.types.skills import AccessGranted
from minutebook.memory.conversations.facts import quoted_turn
from minutebook.memory.items import Item
from minutebook.projections import decisions, spellings
from minutebook.projections.erasure import holds, quotation
from minutebook.projections.erasure.mentions import MentionSearch
from minutebook.projections.memory import Memory
from minutebook.projections.tables import OPEN, spans

_SETTINGS: tuple[type[Event], ...] = (
    AccessGranted,
    AgentForked,
    FileStored,
    HandlersRegistered,
    PromotionMade,
    StoredCode,
    WorldDeclared,
)
"""Settings and origins stay in force however old they are, so retention keeps them."""


class ErasurePlan(ABC):
    to_erase: Ranges = ()
    derived: Ranges = ()
    """The revisions learned from the events to erase. They may be erased too."""
    to_keep: Ranges = ()
    """The positions to keep, even if a relative's plan would erase them."""
    held: Set[bytes] = frozenset()
    """The subjects whose events must stay, in every relative's log."""
    _next = 1

    def extend(self, memory: Memory) -> None:
        size = memory.log.size()
        if size >= self._next:
            self._search(memory, self._next)
        self._next = size + 1

    @abstractmethod
    def _search(self, memory: Memory, first: int) -> None:
        """Bring the plan up to date. It already covers the events before `first`."""


class _RequestPlan(ErasurePlan):
    def __init__(self, with_derived: bool) -> None:
        self._with_derived = with_derived
        self._quoting: set[int] = set()
        self._learned: set[int] = set()
        self._learned_quoting: set[int] = set()

    def _finish(self, log: Log, found: Set[int], first: int) -> None:
        """Set `to_erase` and `derived`. Routers always go, since nobody can review weights."""
        found = {*found, *quotation.routers(log, self._learned)}
        derived = self._learned - found
        if self._with_derived:
            self._learned_quoting = _add_quotations(log, self._learned_quoting, derived, first)
            derived = self._learned_quoting - found
            found |= derived
        self.to_erase, self.derived = ranges.of(log.unerased(found)), ranges.of(derived)


class SubjectPlan(_RequestPlan):
    """Erases a subject's own events, the general text that quotes them, and what quotes that."""

    def __init__(self, subject: str, with_derived: bool, whose: str | None = None) -> None:
        """`subject` may be a conversation's label. `whose` then narrows it to one subject's."""
        super().__init__(with_derived)
        self._subject, self._whose, self._mentions = subject, whose, MentionSearch(subject)

    def _search(self, memory: Memory, first: int) -> None:
        log = memory.log
        tokens = subjects.tokens_to_erase(log.connection, log.agent.family, self._subject)
        own = erasure.positions_about(log, tokens)
        if self._whose is not None:
            own &= erasure.positions_about(
                log, subjects.tokens(log.connection, log.agent.family, self._whose)
            )
        self._learned = quotation.influenced_by(log, own, self._learned, first)
        quotes = self._mentions.find(log, own, self._learned)
        quotes |= quotation.authoring_events(log, quotes)
        self._quoting = _add_quotations(log, self._quoting, quotes, first, rewrites=False)
        self._finish(log, own | self._quoting | _facts_quoting(log, self._learned, own), first)


class ItemPlan(_RequestPlan):
    """Erases every revision of an item, adopted or not, and whatever wrote or quoted one."""

    def __init__(self, name: str, kind: str | None, subject: str | None, with_derived: bool):
        super().__init__(with_derived)
        self._name, self._kind, self._subject = name, kind, subject

    def revisions(self, log: Log, first: int = 1) -> set[int]:
        if self._subject is None:
            candidates = set(general_texts.positions(log, first))
        else:
            tokens = subjects.tokens(log.connection, log.agent.family, self._subject)
            candidates = erasure.positions_about(log, tokens)

        @cache
        def keys(kind: str) -> set[str]:
            item = Item(kind, self._name, "", subject=self._subject)
            return spellings.keys(Memory(log), [item.identity])

        return {
            record.position
            for record in log.many(candidates, RevisionWritten, facts_only=True)
            if self._kind in (None, record.event.kind)
            and record.event.key in keys(record.event.kind)
        }

    def _search(self, memory: Memory, first: int) -> None:
        log = memory.log
        found = self.revisions(log, first)
        found |= quotation.authoring_events(log, found)
        self._quoting = _add_quotations(log, self._quoting, found, first)
        self._learned = quotation.influenced_by(log, self._quoting, self._learned, first)
        self._finish(log, self._quoting, first)


class AgePlan(ErasurePlan):
    """Erases all that was written before a time, except what is still needed or on hold."""

    def __init__(self, time: datetime) -> None:
        self._time, self._version = time, 0

    def _search(self, memory: Memory, first: int) -> None:
        log, version = memory.log, memory.version()
        old = ranges.merge([*self.to_erase, (first, log.position_at(self._time))])
        self.to_erase = ranges.subtract(old, erasure.erased(log, first))
        adopted = sa.select(spans.c.revision).where(
            spans.c.agent == log.agent.id, spans.c.since > self._version, spans.c.until == OPEN
        )
        unsettled = decisions.with_open_effects(memory)
        needed = {
            *filter(None, log.connection.scalars(adopted)),
            *(record.position for record in log.scan(*_SETTINGS, first=first, facts_only=True)),
            *_textless_erasures(log, first),
            *unsettled,
            *(record.position for record in log.caused_by(unsettled, Event, facts_only=True)),
        }
        self.to_keep, self._version = ranges.merge([*self.to_keep, *ranges.of(needed)]), version
        self.held = {token for hold in holds.in_force(log) for token in hold.tokens}


def _textless_erasures(log: Log, first: int) -> list[int]:
    """Return the erasures by age that gave no reason. Erasing one would only write another."""
    made = log.scan(ErasureMade, first=first)
    return [r.position for r in made if r.event.basis == "retention" and not r.event.reason]


def _facts_quoting(log: Log, learned: Set[int], own: Set[int]) -> set[int]:
    """Return the facts that quote one of these decisions, and all that holds their text."""
    written = log.many(learned - own, RevisionWritten)
    turns = {decisions.decision_id(position) for position in own}
    facts = {r.position for r in written if r.event.subject and quoted_turn(r.event.data) in turns}
    return quotation.with_quotations(log, facts, min(facts, default=0), rewrites=False)


def _add_quotations(
    log: Log, reached: Set[int], found: Set[int], first: int, *, rewrites: bool = True
) -> set[int]:
    """Add `found` and the events that quote them to `reached`, which is complete up to `first`."""
    start = min([first, *(found - reached)]) if reached else min(found, default=first)
    return quotation.with_quotations(log, {*reached, *found}, start, rewrites=rewrites)
