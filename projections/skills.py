"""Reads and writes of the skill library: skills in force, their outcomes and their grants."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping

import sqlalchemy as sa

from minutebook.events import ranges
from minutebook.events.records import Record
from minutebook.events.types.learning import Figures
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


def tally(tx: Transaction, reported: Iterable[Record[OutcomeReported]]) -> int:
    """Count outcomes into the success rates of the revisions in force. Return the version."""
    uses, successes, last = Counter[tuple[str, int | None]](), Counter[tuple[str, int | None]](), 0
    for record in reported:
        outcome, last = record.event, record.position
        if outcome.key:
            uses[outcome.key, outcome.revision] += 1
            successes[outcome.key, outcome.revision] += outcome.success
    states = tx.states(tx.version(), {key for key, _ in uses})
    counted = [
        state.model_copy(update={"stats": _counted(state.stats, count, successes[key, revision])})
        for (key, revision), count in uses.items()
        if (state := states.get(key)) and state.revision == revision
    ]
    if not counted or tx.restraints().stop(()):
        return tx.version()
    return proposals.restate(tx, counted, cause=last)


def grants(memory: Memory) -> dict[int, Access]:
    """By revision. A grant is for the content that the operator saw, so a rewrite has none."""
    return {grant.revision: _access(grant) for grant in _standing(memory)}


def revoke_grants(tx: Transaction, reason: str, keep: Mapping[int, Access]) -> None:
    """Revoke every grant that is not among `keep`, also of revisions that are not in force."""
    for grant in _standing(tx):
        if keep.get(grant.revision) != _access(grant):
            tx.append(AccessGranted(key=grant.key, revision=grant.revision, reason=reason))


def _standing(memory: Memory) -> list[AccessGranted]:
    latest = {record.event.key: record.event for record in memory.log.scan(AccessGranted)}
    return [grant for grant in latest.values() if _access(grant)]


def _access(grant: AccessGranted) -> Access:
    return Access(grant.network, grant.readable, grant.writable)


def _counted(stats: Figures, uses: float, successes: float) -> Figures:
    uses, successes = stats.get("uses", 0) + uses, stats.get("successes", 0) + successes
    return {"uses": uses, "successes": successes, "success_rate": round(successes / uses, 4)}
