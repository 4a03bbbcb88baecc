"""Reviewing proposals: listing them, and a person's approval or rejection."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from hashlib import sha256
from itertools import islice
from typing import Literal, TypeAlias

from minutebook.daemon import waiting
from minutebook.daemon.audit import changes
from minutebook.daemon.audit.changes import ItemChange
from minutebook.daemon.audit.provenance import (
    Origin,
    VerdictView,
    origin_of,
    reasoning_behind,
    verdict_view,
)
from minutebook.daemon.service.options import LearningOptions
from minutebook.daemon.session import Session
from minutebook.events.agents import Agent
from minutebook.events.errors import CheckFailedError, ConflictError, NotFoundError
from minutebook.events.records import Record
from minutebook.events.types import Event
from minutebook.events.types.housekeeping import JobFailed
from minutebook.events.types.learning import (
    AdoptionMade,
    Figures,
    ProposalDeferred,
    ProposalMade,
    ProposalRejected,
    VersionMade,
)
from minutebook.memory.gates import Verdict
from minutebook.projections import proposals as settling
from minutebook.projections.memory import Memory
from minutebook.projections.store import Transaction
from minutebook.workers.learning import candidates, engine, registry

State: TypeAlias = Literal["checking", "waiting", "adopted", "rejected"]
"""A proposal is "checking" while its gates run, and "waiting" for a person or for evidence."""


@dataclass(frozen=True, slots=True)
class ProposalView:
    id: str
    state: State
    reason: str
    """Why it waits, or was rejected."""
    version: int | None
    """The version that adopted it."""
    time: datetime
    proposer: str
    actor: str
    base: int
    reasoning: str
    changes: list[ItemChange]
    evidence: list[int]
    verdicts: list[VerdictView]
    """The latest verdict of each gate."""
    origin: Origin | None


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
            newest = [record.position for record in settling.waiting(memory)[::-1][:limit]]
        return Proposals([outcome(memory, position) for position in reversed(newest)])


def proposal(session: Session, agent: str, identifier: str) -> ProposalView:
    with session.reading(agent) as memory:
        return outcome(memory, find(memory, identifier).position)


def approve(
    session: Session, agent: str, identifier: str, reason: str = "", *, expect: str | None = None
) -> ProposalView:
    """Adopt a waiting proposal. If its items have changed since, the gates check it again first."""
    # Catch up with the agent outside its lock, so that little is left to check under it.
    with session.reading(agent) as memory:
        checked = memory.log.size()
        made, deferral = _find_waiting(memory, identifier)
        learner = registry.load(registry.name_for(made.event))
        against = candidates.check_late(
            memory, lambda: session.facilities.sandbox, learner, made.event, deferral.position
        )
    with session.writing(agent) as tx:
        made, deferral = _find_waiting(tx, identifier)
        if expect is not None and expect != fingerprint(tx, made):
            raise ConflictError(
                "The proposal, or an item that it rests on, has changed since it was shown. "
                "Nothing was done. Read it again."
            )
        if tx.restraints().blocks([change.key for change in made.event.changes]):
            raise CheckFailedError(
                "Learning is frozen, paused or pinned for what it changes. Lift that, then approve."
            )
        against = against or candidates.check_late(
            tx, lambda: session.facilities.sandbox, learner, made.event, checked
        )
        approval = Verdict(settling.OPERATOR, True, reason, sources=_revisions(tx, made.event))
        now = settling.conflicts(tx, made.event, settling.base_of(tx, made))
        if not (now.stale and learner.can_rebase) or now.undone or now.erased:
            settling.settle(tx, made, against or [approval], _statistics(tx, deferral))
            return outcome(tx, made.position)
        # The approval stands if only earlier proposals changed its items. Otherwise ask again.
        if refines := settling.builds_on_changes(tx, made):
            settling.record_verdicts(tx, made.position, [approval])
    return through_gates(session, tx.agent, lambda _: made, LearningOptions(), rebase=not refines)


def reject(session: Session, agent: str, identifier: str, reason: str = "") -> ProposalView:
    with session.writing(agent) as tx:
        made, _ = _find_waiting(tx, identifier)
        reason, about = reason or "An operator rejected it.", _revisions(tx, made.event)
        refusal = ProposalRejected(ground="operator", reason=reason, sources=about)
        tx.append(refusal, cause=made.position)
        settling.close_failures(tx, made, made.event.evidence)
        return outcome(tx, made.position)


def through_gates(
    session: Session,
    agent: Agent,
    propose: Callable[[Transaction], Record[ProposalMade]],
    learning: LearningOptions,
    *,
    rebase: bool = False,
) -> ProposalView:
    """Send the proposal that `propose` records to its gates, and wait for the verdict."""
    with session.store.reading(agent) as memory:
        config = learning.config(session.facilities.settings, memory.log.size() + 1)
    publisher = session.facilities.ensure_workers(agent)
    with session.store.writing(agent, session.actor) as tx:
        made = propose(tx)
        lane = engine.request_verdict(tx, publisher, made, config, rebase=rebase)
    waiting.until_idle(session, agent, lane)
    with session.store.reading(agent) as memory:
        return outcome(memory, made.position)


def outcome(memory: Memory, position: int) -> ProposalView:
    """The proposal at a position, and what has become of it."""
    made = memory.log.get(position, ProposalMade)
    effects = memory.log.caused_by([position], Event)
    state, reason, version = _state_of([record.event for record in effects])
    base = settling.base_of(memory, made)
    return ProposalView(
        id=f"p{position}",
        state=state,
        reason=reason,
        version=version,
        time=made.time,
        proposer=made.event.proposer,
        actor=made.actor,
        base=base,
        reasoning=reasoning_behind(memory, made),
        changes=changes.proposed(memory, base, made.event.changes),
        evidence=list(made.event.evidence),
        verdicts=list(map(verdict_view, settling.verdicts_on(memory, position).values())),
        origin=origin_of(memory, position),
    )


def fingerprint(memory: Memory, made: Record[ProposalMade]) -> str:
    """Identify a proposal's diff, and the content that it would now be applied to."""
    keys = {*(change.key for change in made.event.changes), *made.event.reads}
    now = sorted(state.revision or 0 for state in memory.states(memory.version(), keys).values())
    diff = changes.proposed(memory, settling.base_of(memory, made), made.event.changes)
    return sha256(ascii((now, diff)).encode()).hexdigest()


def _statistics(memory: Memory, deferral: Record[ProposalDeferred]) -> dict[str, Figures]:
    """Return the statistics that its gates measured, or an item's own if those are newer."""
    measured, made = deferral.event.stats, memory.log.latest(VersionMade, last=deferral.position)
    then = memory.states(made.event.version if made else 0, measured)
    now = memory.states(memory.version(), measured)
    return measured | {key: one.stats for key, one in now.items() if one != then.get(key)}


def _revisions(memory: Memory, made: ProposalMade) -> tuple[int, ...]:
    """Return the proposal's revisions. A reviewer's reason may quote them, and is erased too."""
    written = memory.written(change.revision for change in made.changes if change.revision)
    return tuple(revision.position for revision in written)


def _state_of(effects: list[Event]) -> tuple[State, str, int | None]:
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


def find(memory: Memory, identifier: str) -> Record[ProposalMade]:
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
    made = find(memory, identifier)
    effects = [record.event for record in memory.log.caused_by([made.position], Event)]
    if (state := _state_of(effects)[0]) != "waiting":
        raise ConflictError(f"Proposal {identifier} does not wait for review: it is {state}.")
    return made, memory.log.caused_by([made.position], ProposalDeferred)[-1]
