"""Proposals as a reviewer reads them: a page at a time, with what approving each would do."""

from dataclasses import dataclass, replace
from datetime import datetime
from itertools import islice

from minutebook.daemon.service.learning import review
from minutebook.daemon.service.learning.review import ProposalView
from minutebook.daemon.session import Session
from minutebook.events.agents import END
from minutebook.events.records import Record
from minutebook.events.types.learning import ProposalMade, ProposalRejected
from minutebook.memory.adoption import rejection_for
from minutebook.projections import proposals
from minutebook.projections.memory import Memory
from minutebook.workers.learning import registry

PAGE = 20


@dataclass(frozen=True, slots=True)
class Reviewer:
    actor: str
    approved: bool
    time: datetime


@dataclass(frozen=True, slots=True)
class Entry:
    proposal: ProposalView
    reviewer: Reviewer | None
    erased: bool
    """Whether some of it is erased or, while it waits, something that it read."""
    stale: bool = False
    """Whether it waits, and its items have changed since the diff was made."""
    obstacle: str = ""
    """Why an approval would not adopt it."""
    fingerprint: str = ""
    """What `approve` takes as `expect`."""


@dataclass(frozen=True, slots=True)
class Page:
    entries: list[Entry]
    waiting: int
    """How many wait in all."""
    before: int | None
    """Where the next page starts, if there is one."""


def page(session: Session, agent: str, *, everything: bool, before: int | None = None) -> Page:
    """Return the proposals that wait, or those of any state, newest first."""
    last = END if before is None else before - 1
    with session.reading(agent) as memory:
        waiting = proposals.waiting(memory)
        listed = (
            memory.log.scan(ProposalMade, last=last, backwards=True, facts_only=True)
            if everything
            else (made for made in reversed(waiting) if made.position <= last)
        )
        positions = [made.position for made in islice(listed, PAGE + 1)]
        shown = reversed(memory.log.many(positions[:PAGE], ProposalMade))
        entries = [_entry(memory, made) for made in shown]
    return Page(entries, len(waiting), positions[PAGE - 1] if positions[PAGE:] else None)


def one(session: Session, agent: str, identifier: str) -> Page:
    with session.reading(agent) as memory:
        entry = _entry(memory, review.find(memory, identifier))
        return Page([entry], len(proposals.waiting(memory)), None)


def _entry(memory: Memory, made: Record[ProposalMade]) -> Entry:
    # Taken before the diff, so that a change in between refuses the approval.
    settled = proposals.is_settled(memory, made.position)
    fingerprint = "" if settled else review.fingerprint(memory, made)
    view, reviewer = review.outcome(memory, made.position), _reviewer(memory, made.position)
    written = {change.revision for change in made.event.changes if change.revision}
    erased = made.erased or len(memory.log.unerased(written)) < len(written)
    if view.state != "waiting":
        return Entry(view, reviewer, erased)
    now = proposals.conflicts(memory, made.event, view.base)
    rebases = now.stale and registry.load(registry.name_for(made.event)).can_rebase
    rejection = rejection_for(replace(now, stale=False) if rebases else now)
    stale, obstacle = now.stale or now.undone, rejection.reason if rejection else ""
    return Entry(view, reviewer, erased or now.erased, stale, obstacle, fingerprint)


def _reviewer(memory: Memory, proposal: int) -> Reviewer | None:
    for refusal in memory.log.caused_by([proposal], ProposalRejected, facts_only=True):
        if refusal.event.ground == "operator":
            return Reviewer(refusal.actor, False, refusal.time)
    approval = proposals.verdicts_on(memory, proposal).get(proposals.OPERATOR)
    return Reviewer(approval.actor, True, approval.time) if approval else None
