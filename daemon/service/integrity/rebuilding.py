"""Checking projections against the log, and mending them."""

from dataclasses import dataclass

from minutebook.daemon.session import Session
from minutebook.projections.folding import rebuild as projections


@dataclass(frozen=True, slots=True)
class RebuildReport:
    ok: bool
    """False only where a check found differences."""
    events: int
    rebuilt: bool
    differences: dict[str, int]
    """By table, the rows that did not agree with the log."""


def rebuild(session: Session, name: str, *, check: bool = False) -> RebuildReport:
    if check:
        with session.store.snapshot(session.store.find(name)) as memory:
            differences = projections.differences(memory.log)
            return RebuildReport(not differences, memory.log.size(), False, differences)
    with session.writing(name) as tx:
        projections.rebuild(tx.log)
        return RebuildReport(True, tx.log.size(), True, {})
