"""Accepts and records the loss of events, as after a restore or a failover."""

from contextlib import suppress
from dataclasses import dataclass, field

from minutebook.daemon.service.control import retention
from minutebook.daemon.service.integrity import checkpointing
from minutebook.daemon.session import Session
from minutebook.events import agents
from minutebook.events.errors import CheckFailedError, DamagedError
from minutebook.events.log import Log
from minutebook.events.proofs.checkpoint_store import CheckpointState, CheckpointStore
from minutebook.events.proofs.checkpoints import history_of
from minutebook.events.proofs.integrity import require_intact
from minutebook.events.storage.statements import autocommitting
from minutebook.events.types.housekeeping import HistoryRestored


@dataclass(frozen=True, slots=True)
class Losses:
    events: dict[str, int] = field(default_factory=dict)
    """The least number of events that each agent has lost."""
    agents: list[str] = field(default_factory=list)
    """Those that are gone altogether."""


def accept(session: Session, name: str | None, reason: str) -> Losses:
    """Begin a new history for one agent, or for each, whose log does not extend its checkpoint.

    A damaged log is refused if it is named, and otherwise passed over. Retention is paused
    where a hold or a later setting may have been lost.
    """
    losses, home = Losses(), session.facilities.settings.home
    with autocommitting(session.store.engine) as connection:
        kept = checkpointing.open_store(connection, home)
        expected = kept.names(name)
        present = {(named, uuid): n for n, uuid, named, _ in checkpointing.heads(connection)}
        if name is not None and not expected:
            agents.find(connection, name)
        sources = set()
        for number in (n for (named, _), n in present.items() if name in (None, named)):
            log = Log(connection, agents.by_id(connection, number))
            base = checkpointing.latest(kept, log)
            if base and base.database != kept.database:
                sources.add(base.database)
            with suppress(*([DamagedError] if name is None else [])):
                if lost := _reconcile(session, kept, log, base, reason):
                    losses.events[log.agent.name] = lost
    if name is None:
        expected.update(*(CheckpointStore(home, source).names() for source in sources))
    for gone, uuid in sorted(expected - present.keys()):
        retention.pause(session)  # Nothing says whose fork it was.
        kept.release(gone, uuid)
        losses.agents.append(gone)
    return losses


def _reconcile(
    session: Session, kept: CheckpointStore, log: Log, base: CheckpointState | None, reason: str
) -> int:
    """Bring the checkpoint into line with the log. Return the least number of events lost."""
    with suppress(CheckFailedError):
        if base:
            base.checkpoint.require_prefix_of(log)
        checkpointing.advance(kept, [log])
        return 0
    assert base is not None
    with session.store.snapshot(log.agent) as memory:
        require_intact(memory.log)
    old, history = base.checkpoint, history_of(log)
    event = HistoryRestored(
        lost=max(old.size - log.size(), 1),
        origin=old.origin,
        size=old.size,
        root=old.root.hex(),
        reason=reason,
    )
    retention.pause(session, log.agent.name)
    # A history that this home has never seen was begun by another host, for the same loss.
    if not history or kept.knows(log.agent.uuid, history):
        with session.store.writing(log.agent, session.actor) as tx:
            tx.append(event)
    checkpointing.begin(kept, log)
    return event.lost
