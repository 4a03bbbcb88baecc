"""How a revision came to be in memory."""

from dataclasses import dataclass, field
from datetime import datetime

from minutebook.events.records import Record
from minutebook.events.types import Event
from minutebook.events.types.learning import (
    AdoptionMade,
    CompileAttempted,
    Figures,
    PromotionMade,
    ProposalMade,
    ReflectionMade,
    StatisticsUpdated,
    VerdictGiven,
    VersionMade,
)
from minutebook.projections.memory import Memory


@dataclass(frozen=True, slots=True)
class VerdictView:
    position: int
    gate: str
    passed: bool
    reason: str
    figures: Figures
    needs_review: bool = False
    """Whether the proposal has neither passed nor failed."""


@dataclass(frozen=True, slots=True)
class Origin:
    """Where a promoted change came from."""

    agent: str
    version: int
    revisions: list[int]
    """Positions in that agent's log. A retirement has none."""


@dataclass(frozen=True, slots=True)
class Admission:
    version: int
    time: datetime
    actor: str
    proposer: str = "operator"
    reasoning: str = ""
    evidence: list[int] = field(default_factory=list)
    """Positions of the observations, or the feedback, that the change answered."""
    verdicts: list[VerdictView] = field(default_factory=list)
    origin: Origin | None = None


def verdict_view(record: Record[VerdictGiven]) -> VerdictView:
    event = record.event
    return VerdictView(
        record.position, event.gate, event.passed, event.reason, event.figures, event.needs_review
    )


def admission(memory: Memory, version: int) -> Admission:
    """Return who made a version, on what evidence, and what the gates said."""
    made: Record[VersionMade] = memory.version_event(version)
    log = memory.log
    if isinstance(made.event, StatisticsUpdated):
        return Admission(version, made.time, made.actor, proposer="statistics")
    if not isinstance(made.event, AdoptionMade) or made.cause is None:
        # A revert that needed a new executable shares its cause with that executable's verdicts.
        verdicts = log.caused_by([made.cause] if made.cause else [], VerdictGiven)
        views, reason = list(map(verdict_view, verdicts)), made.event.reason
        return Admission(version, made.time, made.actor, reasoning=reason, verdicts=views)
    proposal = log.get(made.cause, ProposalMade)
    return Admission(
        version,
        made.time,
        proposal.actor,
        proposal.event.proposer,
        reasoning_behind(memory, proposal) or made.event.reason,
        list(proposal.event.evidence),
        [verdict_view(verdict) for verdict in log.many(made.event.verdicts, VerdictGiven)],
        origin_of(memory, proposal.position),
    )


def origin_of(memory: Memory, proposal: int) -> Origin | None:
    """Return where a proposal came from, if it was promoted."""
    for record in memory.log.caused_by([proposal], PromotionMade):
        made = record.event
        originals = sorted(item.original for item in made.items if item.original)
        return Origin(made.name or made.sender, made.version, originals)
    return None


def reasoning_behind(memory: Memory, proposal: Record[ProposalMade]) -> str:
    return proposal.event.reasoning or _reasoning(memory, proposal.cause)


def _reasoning(memory: Memory, cause: int | None) -> str:
    record = memory.log.get(cause, Event) if cause else None
    if record and isinstance(record.event, CompileAttempted):
        return _reasoning(memory, record.cause)
    return record.event.reasoning if record and isinstance(record.event, ReflectionMade) else ""
