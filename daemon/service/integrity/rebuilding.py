"""Checks the projections against the log, and repairs them."""

from dataclasses import dataclass

from minutebook.daemon.session import Session
from minutebook.events import general_texts
from minutebook.events.storage.tables import decision_keys
from minutebook.projections import keys, spellings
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
            counts = {
                decision_keys.name: len(keys.missing(memory.log, session.keyring)),
                "general_texts": general_texts.count_unlisted(memory.log),
            }
            differences |= {table: count for table, count in counts.items() if count}
            return RebuildReport(not differences, memory.log.size(), False, differences)
    with session.reading(name) as memory:
        general_texts.add_unlisted(memory.log)
        missing = keys.missing(memory.log, session.keyring)
    with session.writing(name) as tx:
        keys.repair(tx.log, missing)
        projections.rebuild(tx.log)
        spellings.rebuild(tx)
        size = tx.log.size()
    checking.repair(session.store, agent)
    return RebuildReport(True, size, True, {})
