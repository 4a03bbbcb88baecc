"""Proposals: listing them, proposing a note, and a person's approval or rejection."""

import re
from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from typing import Literal, TypeAlias

from minutebook.daemon import waiting
from minutebook.daemon.audit import changes
from minutebook.daemon.audit.changes import ItemChange
from minutebook.daemon.audit.provenance import VerdictView, reasoning_behind, verdict_view
from minutebook.daemon.service import validation
from minutebook.daemon.session import Session
from minutebook.events.errors import CheckFailedError, ConflictError, NotFoundError
from minutebook.events.records import Record
from minutebook.events.redaction import redact
from minutebook.events.types import Event
from minutebook.events.types.housekeeping import JobFailed
from minutebook.events.types.learning import (
    AdoptionMade,
    ProposalDeferred,
    ProposalMade,
    ProposalRejected,
    VerdictGiven,
)
from minutebook.memory.gates import Verdict
from minutebook.memory.items import NOTE, Item
from minutebook.projections import proposals as settling
from minutebook.projections.memory import Memory
from minutebook.projections.rulebook import rulebooks
from minutebook.workers import handlers
from minutebook.workers.feedback import lesson

State: TypeAlias = Literal["checking", "waiting", "adopted", "rejected"]
"""A proposal is "checking" while its gates run, and "waiting" for a person."""


@dataclass(frozen=True, slots=True)
class ProposalView:
    id: str
    state: State
    reason: str
    """Why it waits, or was rejected."""
    version: int | None
    """The one that adopted it."""
    time: datetime
    proposer: str
    actor: str
    base: int
    reasoning: str
    changes: list[ItemChange]
    evidence: list[int]
    verdicts: list[VerdictView]


@dataclass(frozen=True, slots=True)
class Proposals:
    proposals: list[ProposalView]


def proposals(
    session: Session, agent: str, *, everything: bool = False, limit: int = 200
) -> Proposals:
    """The latest proposals that wait for a person, or of any state. Oldest first."""
    with session.reading(agent) as memory:
        if everything:
            made = memory.log.scan(ProposalMade, backwards=True, facts_only=True)
            newest = [record.position for record in islice(made, limit)]
        else:
            newest = settling.waiting(memory)[::-1][:limit]
        return Proposals([outcome(memory, position) for position in reversed(newest)])


def proposal(session: Session, agent: str, identifier: str) -> ProposalView:
    with session.reading(agent) as memory:
        return outcome(memory, _find(memory, identifier).position)


def approve(session: Session, agent: str, identifier: str, reason: str = "") -> ProposalView:
    """Adopt a waiting proposal, unless memory has moved on from what it was based on."""
    # Catch up with the agent outside its lock, so that little is left to check under it.
    with session.reading(agent) as memory:
        checked = memory.log.size()
        made, deferral = _find_waiting(memory, identifier)
        against = _late_verdict(session, memory, made.event, deferral.position)
    with session.writing(agent) as tx:
        made, deferral = _find_waiting(tx, identifier)
        if tx.restraints().stop([change.key for change in made.event.changes]):
            raise CheckFailedError(
                "Learning is frozen, paused or pinned for what it changes. Lift that, then approve."
            )
        against = against or _late_verdict(session, tx, made.event, checked)
        about = _revisions(tx, made.event)
        approval = VerdictGiven(gate=settling.OPERATOR, passed=True, reason=reason, sources=about)
        tx.append(against.event() if against else approval, cause=made.position)
        verdicts = tx.log.caused_by([made.position], VerdictGiven, facts_only=True)
        settling.settle(tx, made, verdicts, deferral.event.stats)
        return outcome(tx, made.position)


def reject(session: Session, agent: str, identifier: str, reason: str = "") -> ProposalView:
    with session.writing(agent) as tx:
        made, _ = _find_waiting(tx, identifier)
        reason, about = reason or "An operator rejected it.", _revisions(tx, made.event)
        refusal = ProposalRejected(ground="operator", reason=reason, sources=about)
        tx.append(refusal, cause=made.position)
        return outcome(tx, made.position)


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
    found = session.store.find_or_create(agent, session.actor)
    with session.store.reading(found) as memory:
        gated = handlers.at_work(memory.connection, found.id)
    publisher = session.facilities.summon_workers(found) if gated else None
    with session.store.writing(found, session.actor) as tx:
        revision = settling.write(tx, item, cause=None)
        event = ProposalMade(
            proposer="outsider", base=tx.version(), changes=(revision.added(),), reasoning=reasoning
        )
        made = tx.append(event, cause=revision.position, subject=subject)
        if publisher is None:
            settling.settle(tx, made, [], doubt=lesson.NO_GATE)
        else:
            lane = lesson.check_alone(tx, publisher, made.position)
    if publisher is not None:
        waiting.until_idle(session, found, lane)
    with session.store.reading(found) as memory:
        return outcome(memory, made.position)


def outcome(memory: Memory, position: int) -> ProposalView:
    """The proposal at a position, and what has become of it."""
    made = memory.log.get(position, ProposalMade)
    effects = memory.log.caused_by([position], Event)
    state, reason, version = _fate([record.event for record in effects])
    return ProposalView(
        id=f"p{position}",
        state=state,
        reason=reason,
        version=version,
        time=made.time,
        proposer=made.event.proposer,
        actor=made.actor,
        base=made.event.base,
        reasoning=reasoning_behind(memory, made),
        changes=changes.proposed(memory, made.event.base, made.event.changes),
        evidence=list(made.event.evidence),
        verdicts=[
            verdict_view(r.holding(r.event)) for r in effects if isinstance(r.event, VerdictGiven)
        ],
    )


def _revisions(memory: Memory, made: ProposalMade) -> tuple[int, ...]:
    """What a reviewer's reason may quote, so that it is erased with them."""
    written = memory.written(change.revision for change in made.changes if change.revision)
    return tuple(revision.position for revision in written)


def _fate(effects: list[Event]) -> tuple[State, str, int | None]:
    for event in reversed(effects):
        match event:
            case AdoptionMade():
                return "adopted", "", event.version
            case ProposalRejected():
                return "rejected", event.reason, None
            case ProposalDeferred():
                return "waiting", event.reason, None
    failures = [event.error for event in effects if isinstance(event, JobFailed)]
    if failures:
        return "rejected", f"Its gates could not run. {failures[-1]}", None
    return "checking", "", None


def _find(memory: Memory, identifier: str) -> Record[ProposalMade]:
    found = re.fullmatch(r"p?([0-9]{1,18})", identifier)
    for record in memory.log.many([int(found[1])] if found else [], ProposalMade):
        return record
    raise NotFoundError(
        f"Agent {memory.agent.name!r} has no proposal {identifier!r}. "
        f"`minutebook proposals {memory.agent.name}` lists those that wait."
    )


def _find_waiting(
    memory: Memory, identifier: str
) -> tuple[Record[ProposalMade], Record[ProposalDeferred]]:
    made = _find(memory, identifier)
    effects = [record.event for record in memory.log.caused_by([made.position], Event)]
    if (state := _fate(effects)[0]) != "waiting":
        raise ConflictError(f"Proposal {identifier} does not wait for review: it is {state}.")
    return made, memory.log.caused_by([made.position], ProposalDeferred)[-1]


def _late_verdict(
    session: Session, memory: Memory, made: ProposalMade, checked: int
) -> Verdict | None:
    """A rulebook must also hold for the evidence that has arrived since position `checked`."""
    from minutebook.workers.rulebook import verify  # The inducer is slow to import.

    source = rulebooks.proposed(memory, made).source
    if not (rulebooks.is_rulebook(made) and source):
        return None
    incumbent = rulebooks.at(memory, made.base, made.member).source
    return verify.late_verdict(session.facilities.sandbox, memory.log, checked, incumbent, source)
