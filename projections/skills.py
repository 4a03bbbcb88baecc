"""Reads and writes of the skill library: skills in force, their outcomes and their grants."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping

import sqlalchemy as sa

from minutebook.events import ranges
from minutebook.events.records import Record
from minutebook.events.types.learning import Figures
from minutebook.events.types.skills import AccessGranted, OutcomeReported
from minutebook.memory.items import Revision, item_key
from minutebook.memory.rulebook.observations import brief
from minutebook.memory.sandbox import Access
from minutebook.memory.skills.skill import ROUTER, SKILL
from minutebook.projections import counterexamples, proposals
from minutebook.projections.memory import Memory
from minutebook.projections.quarantine import quarantined
from minutebook.projections.store import Transaction
from minutebook.projections.tables import in_force, spans

ROUTER_KEY = item_key(ROUTER, ROUTER)


def library(memory: Memory, version: int) -> list[Revision]:
    """Return a version's general skills, by name."""
    return [r for r in memory.revisions(version, SKILL) if r.item.subject is None]


def keys(memory: Memory, version: int) -> dict[int, str]:
    """Return the key of each skill in a version, by revision, reading no content."""
    rows = memory.connection.execute(
        sa.select(spans.c.revision, spans.c.key)
        .where(in_force(memory.agent.id, version), spans.c.kind == SKILL)
        .order_by(spans.c.revision)
    )
    return {row.revision: row.key for row in rows}


def outcomes(memory: Memory) -> Iterator[Record[OutcomeReported]]:
    """Yield outcomes newest first, without those that are erased, in quarantine or corrected."""
    held, reported = quarantined(memory.log), set()
    for record in memory.log.scan(OutcomeReported, backwards=True):
        use = record.cause or -record.position, record.event.key
        if not (record.erased or ranges.contains(held, record.position) or use in reported):
            yield record
        if record.cause:
            reported.add(use)


def is_informative(outcome: OutcomeReported) -> bool:
    """Whether it is a failure that says enough for a skill to be written or repaired."""
    return not outcome.success and bool(outcome.note or outcome.expected)


def report(
    tx: Transaction,
    outcome: OutcomeReported,
    version: int,
    *,
    decision: int | None,
    subject: str | None = None,
    queue: bool = True,
) -> Record[OutcomeReported]:
    """Record and count an outcome of some version. It replaces the decision's last one."""
    earlier = tx.log.caused_by([decision] if decision else [], OutcomeReported, facts_only=True)
    corrected = [record for record in earlier if record.event.key == outcome.key][-1:]
    queued = queue and is_informative(outcome)
    record = append(tx, outcome, version, decision=decision, subject=subject, queued=queued)
    update_success_rates(tx, [record], corrected)
    return record


def append(
    tx: Transaction,
    outcome: OutcomeReported,
    version: int,
    *,
    decision: int | None = None,
    subject: str | None = None,
    queued: bool = False,
) -> Record[OutcomeReported]:
    """Record an outcome, and for a failure its counterexample."""
    record = tx.append(outcome, cause=decision, subject=subject)
    if not outcome.success:
        summary = (
            f"{'A skill failed at' if outcome.key else 'No skill fitted'} {brief(outcome.query)}"
        )
        counterexamples.record(tx, record.position, version, summary, ["skills"] if queued else [])
    return record


def update_success_rates(
    tx: Transaction,
    reported: Iterable[Record[OutcomeReported]],
    corrected: Iterable[Record[OutcomeReported]] = (),
) -> int:
    """Count outcomes into the success rates of the revisions in force. Return the version."""
    uses, successes, last = Counter[tuple[str, int | None]](), Counter[tuple[str, int | None]](), 0
    for sign, records in ((-1, corrected), (1, reported)):
        for record in records:
            outcome, last = record.event, record.position
            if outcome.key:
                uses[outcome.key, outcome.revision] += sign
                successes[outcome.key, outcome.revision] += sign * outcome.success
    states = tx.states(tx.version(), {key for key, _ in uses})
    counted = [
        state.model_copy(update={"stats": _counted(state.stats, count, successes[key, revision])})
        for (key, revision), count in uses.items()
        if (state := states.get(key)) and state.revision == revision
    ]
    if not counted or tx.restraints().learning_stopped:
        return tx.version()
    return proposals.update_statistics(tx, counted, cause=last)


def grants(memory: Memory) -> dict[int, Access]:
    """Return grants by revision. A grant covers one revision, so a rewritten skill has none."""
    return {grant.revision: _access(grant) for grant in _active_grants(memory)}


def revoke_grants(tx: Transaction, reason: str, keep: Mapping[int, Access]) -> None:
    """Revoke every grant that is not among `keep`, also of revisions that are not in force."""
    for grant in _active_grants(tx):
        if keep.get(grant.revision) != _access(grant):
            tx.append(AccessGranted(key=grant.key, revision=grant.revision, reason=reason))


def _active_grants(memory: Memory) -> list[AccessGranted]:
    latest = {record.event.key: record.event for record in memory.log.scan(AccessGranted)}
    return [grant for grant in latest.values() if _access(grant)]


def _access(grant: AccessGranted) -> Access:
    return Access(grant.network, grant.readable, grant.writable)


def _counted(stats: Figures, uses: float, successes: float) -> Figures:
    uses, successes = stats.get("uses", 0) + uses, stats.get("successes", 0) + successes
    # A corrected outcome was never counted, if it came while learning was paused.
    uses, successes = max(uses, successes, 1), max(successes, 0)
    return {"uses": uses, "successes": successes, "success_rate": round(successes / uses, 4)}
