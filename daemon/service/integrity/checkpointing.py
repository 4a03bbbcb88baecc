"""Keeps a checkpoint of each agent automatically, as its log grows."""

import atexit
import logging
import os
import threading
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from queue import Empty, SimpleQueue

import sqlalchemy as sa

from minutebook.events import agents
from minutebook.events.agents import Agent
from minutebook.events.append import last_appended
from minutebook.events.batches import batched
from minutebook.events.errors import DatabaseError, MinutebookError
from minutebook.events.log import Log
from minutebook.events.proofs.checkpoint_store import (
    CheckpointState,
    CheckpointStore,
    UnusableHomeError,
    extend,
)
from minutebook.events.proofs.checkpoints import history_of
from minutebook.events.storage.statements import Statement, autocommitting
from minutebook.projections.verifications import note_verification
from minutebook.workers.tables import installation

INTERVAL_SECONDS = 5.0
_BATCH = 200
_HEADS = Statement("""
    SELECT id, encode(uuid_send(uuid), 'hex'), name, coalesce(size, 0)
    FROM minutebook.agents LEFT JOIN minutebook.heads ON agent = id
""")

_logger = logging.getLogger(__name__)


def open_store(connection: sa.Connection, home: Path) -> CheckpointStore:
    """Return the checkpoints that a home keeps for this database."""
    return CheckpointStore(home, connection.execute(sa.select(installation)).scalar_one().hex)


def latest(kept: CheckpointStore, log: Log) -> CheckpointState | None:
    """Return the newest checkpoint that the log must extend, if one is kept."""
    return kept.latest(log.agent.uuid, history_of(log, log.size()))


def heads(connection: sa.Connection) -> list[tuple[int, str, str, int]]:
    """Return each agent's id, hex UUID, name and size."""
    return _HEADS(connection)


def advance(kept: CheckpointStore, logs: Iterable[Log]) -> list[Log]:
    """Extend each log's checkpoint to its end. Return the logs that no longer continue theirs."""
    broken = []
    for batch in batched(logs, _BATCH):
        kept.require_writable()  # Or whole logs would be read for nothing, round after round.
        changes = []
        for log in batch:
            base = latest(kept, log)
            if (new := extend(base, log, kept.database)) is None:
                broken.append(log)
            elif not base or (base.database, base.checkpoint) != (new.database, new.checkpoint):
                changes.append((log, base, new))
        if changes and not kept.save((base, new) for _, base, new in changes):
            broken += advance(kept, (log for log, _, _ in changes))  # Another process came between.
    return broken


def begin(kept: CheckpointStore, log: Log) -> None:
    """Checkpoint a log as it stands, replacing any earlier checkpoint of it."""
    while True:
        base, new = latest(kept, log), extend(None, log, kept.database)
        if new is None or kept.save([(base, new)]):
            return


def begin_imported(engine: sa.Engine, home: Path, agent: Agent) -> None:
    """Checkpoint an imported agent, which may be behind its original in another database."""
    with suppress(UnusableHomeError), autocommitting(engine) as connection:
        kept, log = open_store(connection, home), Log(connection, agent)
        if not kept.sizes([agent]):
            begin(kept, log)


class Checkpointer:
    """Checkpoints in a thread: every few seconds, and once more when it is closed or Python exits.

    A service covers `every` agent. Any other process covers those that it has appended to.
    """

    def __init__(self, engine: sa.Engine, home: Path, *, every: bool = False) -> None:
        self._engine, self._home, self._every = engine, home, every
        self._covered: dict[Agent, int] = {}
        self._problems: set[str] = set()
        self._stops: SimpleQueue[bool] = SimpleQueue()
        self._threads: dict[int, threading.Thread | None] = {}
        """By process. A forked child gets its own when it first uses the database."""
        self._start()
        if not every:
            sa.event.listen(engine, "connect", self._start)
        atexit.register(self.close)

    def stop(self) -> None:
        """Ask for the last round. It takes no lock, so a finalizer may call it."""
        self._stops.put(True)

    def close(self) -> None:
        if thread := self._threads.setdefault(os.getpid(), None):
            self.stop()
            thread.join()

    def _start(self, *_: object) -> None:
        thread = threading.Thread(target=self._run, name="checkpoints", daemon=True)
        if self._threads.setdefault(os.getpid(), thread) is thread:
            self._stops = SimpleQueue()  # The parent's thread was waiting on the old one.
            thread.start()

    def _run(self) -> None:
        stopped = False
        while not stopped:
            with suppress(Empty):
                stopped = self._stops.get(timeout=INTERVAL_SECONDS)
            self._round()
        atexit.unregister(self.close)

    def _round(self) -> None:
        try:
            problems = {
                f"The log of {name} does not extend its checkpoint. Run `minutebook verify {name}`."
                for name in self._checkpoint()
            }
        except (DatabaseError, sa.exc.SQLAlchemyError) as error:
            _logger.info("No checkpoints this time. %s", error)
            return
        except MinutebookError as error:
            problems = {str(error)}
        for problem in problems - self._problems:
            _logger.warning("%s", problem)
        self._problems = problems

    def _checkpoint(self) -> list[str]:
        written = last_appended(self._engine).copy()
        grown = [agent for agent, end in written.items() if self._covered.get(agent) != end]
        if not (grown or self._every):
            return []
        with autocommitting(self._engine) as connection:
            kept = open_store(connection, self._home)
            due = _changed(connection, kept) if self._every else grown
            broken = advance(kept, (Log(connection, agent) for agent in due))
            for log in broken:
                note_verification(log, log.size(), ok=False)
        # An append that has yet to commit is left for the next round.
        sizes = kept.sizes(grown)
        self._covered |= {a: written[a] for a in grown if sizes.get(a.uuid.hex, 0) >= written[a]}
        return [log.agent.name for log in broken]


def _changed(connection: sa.Connection, kept: CheckpointStore) -> list[Agent]:
    sizes = kept.sizes()
    changed = [number for number, uuid, _, size in heads(connection) if sizes.get(uuid) != size]
    return [agents.by_id(connection, number) for number in changed]
