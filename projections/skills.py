"""Reads and writes of the skill library: skills in force, their outcomes and their grants."""

from collections.abc import Iterator, Sequence

import sqlalchemy as sa

from minutebook.events import ranges
from minutebook.events.records import Record
from minutebook.events.types.learning import Change, Figures
from minutebook.events.types.skills import AccessGranted, OutcomeReported
from minutebook.memory.items import Revision, item_key
from minutebook.memory.sandbox import Access
from minutebook.memory.skills.skill import ROUTER, SKILL
from minutebook.projections import proposals
from minutebook.projections.memory import Memory
from minutebook.projections.quarantine import quarantined
from minutebook.projections.store import Transaction
from minutebook.projections.tables import spans

ROUTER_KEY = item_key(ROUTER, ROUTER)


def library(memory: Memory, version: int) -> list[Revision]:
    """A version's general skills, by name."""
    return [r for r in memory.revisions(version, SKILL) if r.item.subject is None]


def keys(memory: Memory, version: int) -> dict[int, str]:
    """The key of each skill in a version, by revision. No content is read."""
    rows = memory.connection.execute(
        sa.select(spans.c.revision, spans.c.key)
        .where(spans.c.agent == memory.agent.id, spans.c.kind == SKILL)
        .where(spans.c.since <= version, spans.c.until > version, spans.c.revision.is_not(None))
        .order_by(spans.c.revision)
    )
    return {row.revision: row.key for row in rows}


def outcomes(memory: Memory) -> Iterator[Record[OutcomeReported]]:
    """Newest first, without those that are erased or in quarantine."""
    held = quarantined(memory.log)
    for record in memory.log.scan(OutcomeReported, backwards=True):
        if not (record.erased or ranges.contains(held, record.position)):
            yield record


def tally(tx: Transaction, reported: Sequence[Record[OutcomeReported]]) -> int:
    """Count outcomes into the success rates of the revisions in force. Return the version."""
    states = tx.states(tx.version(), {r.event.key for r in reported if r.event.key})
    counted: dict[str, Change] = {}
    for outcome in (record.event for record in reported):
        state = states.get(outcome.key or "")
        if state and state.revision == outcome.revision:
            stats = _counted(counted.get(state.key, state).stats, outcome.success)
            counted[state.key] = state.model_copy(update={"stats": stats})
    if not counted or tx.restraints().stop(()):
        return tx.version()
    return proposals.restate(tx, list(counted.values()), cause=reported[-1].position)


def grants(memory: Memory) -> dict[int, Access]:
    """By revision. A grant is for the content that the operator saw, so a rewrite has none."""
    latest = {record.event.key: record.event for record in memory.log.scan(AccessGranted)}
    found = {
        grant.revision: Access(grant.network, grant.readable, grant.writable)
        for grant in latest.values()
    }
    return {revision: access for revision, access in found.items() if access}


def _counted(stats: Figures, success: bool) -> Figures:
    uses, successes = stats.get("uses", 0) + 1, stats.get("successes", 0) + success
    return {"uses": uses, "successes": successes, "success_rate": round(successes / uses, 4)}
