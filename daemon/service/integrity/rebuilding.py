"""Checking projections against the log, and mending them."""

from dataclasses import dataclass

from minutebook.daemon.session import Session
from minutebook.projections import spellings
from minutebook.projections.folding import rebuild as projections
from minutebook.projections.search import checking


@dataclass(frozen=True, slots=True)
class RebuildReport:
    ok: bool
    """False only where a check found differences."""
    events: int
    rebuilt: bool
    differences: dict[str, int]
    """By table, the rows that did not agree with the log."""


def rebuild(session: Session, name: str, *, check: bool = False) -> RebuildReport:
    agent = session.store.find(name)
    if check:
        with session.store.snapshot(agent) as memory:
            differences = projections.differences(memory.log)
            differences |= spellings.differences(memory) | checking.differences(memory)
            return RebuildReport(not differences, memory.log.size(), False, differences)
    with session.writing(name) as tx:
        projections.rebuild(tx.log)
        spellings.rebuild(tx)
        size = tx.log.size()
    checking.mend(session.store, agent)
    return RebuildReport(True, size, True, {})
