"""Folds a whole log again. A rebuild reads facts alone, calls no model and enqueues nothing."""

import sqlalchemy as sa

from minutebook.events.batches import batched
from minutebook.events.log import Log
from minutebook.projections.folding.fold import FOLDED, fold
from minutebook.projections.folding.writes import apply
from minutebook.projections.tables import PROJECTED

_BATCH = 20_000


def differences(log: Log) -> dict[str, int]:
    """Count, for each table, the rows by which it and a fresh fold differ.

    The fresh rows are written under a scratch id, and rolled back.
    """
    agent, counts = log.agent.id, {}
    scratch = -log.connection.execute(sa.select(sa.func.pg_backend_pid())).scalar_one()
    with log.connection.begin_nested() as savepoint:
        _fold_into(log, scratch)
        for table in PROJECTED:
            rows = sa.select(*(column for column in table.c if column is not table.c.agent))
            kept, fresh = (rows.where(table.c.agent == one) for one in (agent, scratch))
            unmatched = sa.union_all(kept.except_(fresh), fresh.except_(kept)).subquery()
            if count := log.connection.scalar(sa.select(sa.func.count()).select_from(unmatched)):
                counts[table.name] = count
        savepoint.rollback()
    return counts


def rebuild(log: Log) -> None:
    """Replace the agent's projections. The caller must hold its lock."""
    for table in PROJECTED:
        log.connection.execute(table.delete().where(table.c.agent == log.agent.id))
    _fold_into(log, log.agent.id)


def _fold_into(log: Log, agent: int) -> None:
    records = log.scan(*FOLDED, facts_only=True)
    writes = (write for record in records for write in fold(record))
    for batch in batched(writes, _BATCH):
        apply(log.connection, agent, batch)
