"""The checkpoints that an installation keeps for itself, in a SQLite file outside the database.

There is one for each database and origin. They lie beside the signing key, and are signed only
when they are handed out.
"""

import os
import sqlite3
import threading
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from uuid import UUID

from minutebook.events.agents import Agent
from minutebook.events.errors import MinutebookError
from minutebook.events.log import Log
from minutebook.events.proofs.checkpoints import Checkpoint, history_of, leaves
from minutebook.events.proofs.merkle import Tree

FILE_NAME = "checkpoints.db"

_SCHEMA = """
    CREATE TABLE IF NOT EXISTS checkpoints (
        id INTEGER PRIMARY KEY,
        database TEXT NOT NULL,
        agent TEXT NOT NULL,
        history TEXT NOT NULL,
        name TEXT,  -- NULL once the agent's loss has been accepted.
        size INTEGER NOT NULL,
        frontier TEXT NOT NULL,
        last_leaf BLOB NOT NULL,
        time TEXT NOT NULL,
        UNIQUE (agent, database, history)
    );
    CREATE INDEX IF NOT EXISTS by_name ON checkpoints (database, name);
"""
_COLUMNS = "database, agent, history, name, size, frontier, last_leaf, time"
_WAIT_SECONDS = 30

# A child that was forked while the file was open would find it locked for ever.
_open = threading.Lock()
os.register_at_fork(
    before=_open.acquire, after_in_parent=_open.release, after_in_child=_open.release
)


class UnusableHomeError(MinutebookError):
    """The file of checkpoints cannot be read, or cannot be written."""


@dataclass(frozen=True, slots=True)
class CheckpointState:
    """A checkpoint, with the Merkle frontier needed to extend it without rereading the log."""

    database: str
    checkpoint: Checkpoint
    name: str | None
    frontier: tuple[bytes, ...]
    last_leaf: bytes
    time: datetime


def extend(base: CheckpointState | None, log: Log, database: str) -> CheckpointState | None:
    """Add the log's later leaves to `base`. None if the log has a gap, or lacks its last leaf.

    The result extends `base` whatever the log now holds, so a rewritten log never matches it.
    """
    size = log.size()
    tree = Tree.resumed(base.checkpoint.size, base.frontier) if base else Tree()
    fresh = leaves(log, size, first=max(tree.size, 1))
    last = next(fresh, None) if base else None
    if base and last != base.last_leaf:
        return None
    for last in fresh:
        tree.add(last)
    if last is None or tree.size != size:
        return None
    made = Checkpoint(log.agent.uuid, size, tree.root(), history_of(log, size))
    return CheckpointState(database, made, log.agent.name, tree.frontier(), last, datetime.now(UTC))


class CheckpointStore:
    """One home's checkpoints of one database. Processes and threads may share the file.

    Read a checkpoint before the log that it is compared with, or it may be the newer of the two.
    """

    def __init__(self, home: Path, database: str) -> None:
        self.path, self.database = home / FILE_NAME, database

    def latest(self, agent: UUID, history: str) -> CheckpointState | None:
        """Return the checkpoint that an agent's log must extend.

        A log that is new to this database is held to its checkpoints from any other, so that
        changing the database's id hides nothing.
        """
        with self._opened() as file:
            return self._latest(file, agent, history)

    def knows(self, agent: UUID, history: str) -> bool:
        """Whether there is a checkpoint of this history, from any database."""
        query = "SELECT 1 FROM checkpoints WHERE agent = ? AND history = ?"
        with self._opened() as file:
            return file.execute(query, (agent.hex, history)).fetchone() is not None

    def sizes(self, agents: Iterable[Agent] | None = None) -> dict[str, int]:
        """Return how many events of each agent are covered, by the hex of its UUID."""
        query = "SELECT agent, size FROM checkpoints WHERE database = ? {} ORDER BY id"
        with self._opened() as file:
            if agents is None:
                return dict(file.execute(query.format(""), (self.database,)))
            one = query.format("AND agent = ?")
            return dict(r for a in agents for r in file.execute(one, (self.database, a.uuid.hex)))

    def names(self, name: str | None = None) -> set[tuple[str, str]]:
        """Return the name and hex UUID of each agent of this database, or of those so named."""
        query = "SELECT name, agent FROM checkpoints WHERE database = ? AND name "
        with self._opened() as file:
            if name is None:
                return set(file.execute(f"{query} IS NOT NULL", (self.database,)))
            return set(file.execute(f"{query} = ?", (self.database, name)))

    def release(self, name: str, agent: str) -> None:
        """Stop expecting an agent under this name. Its checkpoints stay."""
        update = "UPDATE checkpoints SET name = NULL WHERE database = ? AND name = ? AND agent = ?"
        with self._opened(writing=True) as file:
            file.execute(update, (self.database, name, agent))

    def require_writable(self) -> None:
        with self._opened(writing=True) as file:
            file.execute("DELETE FROM checkpoints WHERE false")

    def save(self, changes: Iterable[tuple[CheckpointState | None, CheckpointState]]) -> bool:
        """Save each pair's new checkpoint, if its old one is still the latest.

        Return whether all of them were saved.
        """
        saved = True
        with self._opened(writing=True) as file:
            for base, new in changes:
                made = new.checkpoint
                if self._latest(file, made.agent, made.history) != base:
                    saved = False
                    continue
                frontier = ",".join(peak.hex() for peak in new.frontier)
                key = self.database, made.agent.hex, made.history
                file.execute(
                    f"REPLACE INTO checkpoints ({_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                    (*key, new.name, made.size, frontier, new.last_leaf, new.time.isoformat()),
                )
        return saved

    def _latest(
        self, file: sqlite3.Connection, agent: UUID, history: str
    ) -> CheckpointState | None:
        query = f"""
            SELECT {_COLUMNS} FROM checkpoints WHERE agent = ?
            ORDER BY CASE WHEN database = ? THEN id END DESC, history = ? DESC, size DESC, id
        """
        if not (row := file.execute(query, (agent.hex, self.database, history)).fetchone()):
            return None
        database, _, history, name, size, peaks, last_leaf, time = row
        frontier = tuple(map(bytes.fromhex, peaks.split(",")))
        made = Checkpoint(agent, size, Tree.resumed(size, frontier).root(), history)
        return CheckpointState(
            database, made, name, frontier, last_leaf, datetime.fromisoformat(time)
        )

    @contextmanager
    def _opened(self, *, writing: bool = False) -> Iterator[sqlite3.Connection]:
        """Open a transaction. Reading creates no file, so it works in a read-only home."""
        try:
            if writing and not self.path.exists():
                self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                self.path.touch(mode=0o600)
            target = self.path if self.path.exists() else ":memory:"
            with _open, closing(sqlite3.connect(target, _WAIT_SECONDS)) as file, file:
                file.executescript(_SCHEMA)
                file.execute("BEGIN IMMEDIATE" if writing else "BEGIN")
                yield file
        except (sqlite3.Error, OSError) as error:
            raise UnusableHomeError(
                f"Cannot use the checkpoints in {self.path}: {error}. Check that the home is "
                "writable. If the file is damaged, put back a copy, or move it away to start anew."
            ) from error
