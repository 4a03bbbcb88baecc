"""A record of erasures outside the database, so that a restore can repeat them.

Each erasure is one file. It holds agents' ids, positions, times and leaf hashes. A leaf hash
covers its body only through a salt that is erased with it, so the ledger confirms no guess.
"""

from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path
from typing import TypeAlias
from uuid import UUID, uuid4

import sqlalchemy as sa
from pydantic import TypeAdapter, ValidationError

from minutebook.events import erasure, ranges
from minutebook.events.errors import MinutebookError
from minutebook.events.log import Log, any_of
from minutebook.events.proofs import files
from minutebook.events.ranges import Ranges
from minutebook.events.storage.tables import events

ErasedRange: TypeAlias = tuple[int, int, str, datetime | None]
"""A range of positions, its first leaf hash and, if it has several, the time of its last.

The hash tells one history from another. The time does so if they part within the range.
"""

_FILE = TypeAdapter(dict[UUID, list[ErasedRange]])


def record(home: Path, erased: Iterable[tuple[Log, Ranges]]) -> None:
    """Write a ledger file that lists the ranges erased from each agent's own rows."""
    entries = {}
    for log, within in erased:
        leaves = _leaves(log, [first for first, _ in within])
        entries[log.agent.uuid] = [
            (first, last, leaves[first], _time(log, last) if last > first else None)
            for first, last in within
        ]
    folder = home / "erasures"
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with files.atomic_write(folder / f"{uuid4().hex}.json") as file:
            file.write(_FILE.dump_json(entries))
        files.sync_folder(folder)
    except OSError as error:
        raise MinutebookError(
            f"Cannot note the erasure in {folder}: {error.strerror}. Nothing was erased. "
            "Make that folder writable, and try again."
        ) from error


def read(home: Path) -> dict[UUID, list[ErasedRange]]:
    """Return everything erased from this home, by the agent whose rows held it."""
    entries: dict[UUID, list[ErasedRange]] = defaultdict(list)
    for path in (home / "erasures").glob("*.json"):
        try:
            for agent, erased_ranges in _FILE.validate_json(path.read_bytes()).items():
                entries[agent] += erased_ranges
        except (OSError, ValidationError) as error:
            raise MinutebookError(
                f"Cannot read the record of an erasure, {path}. Nothing was restored. "
                "Mend or remove it, and try again."
            ) from error
    return entries


def still_present(log: Log, erased_ranges: list[ErasedRange]) -> Ranges:
    """Return the positions in an agent's entries that its log has and has not erased."""
    leaves = _leaves(log, [first for first, *_ in erased_ranges])
    same = ranges.merge(
        (first, last if time is None else min(last, log.position_at(time)))
        for first, last, leaf, time in erased_ranges
        if leaves.get(first) == leaf
    )
    return ranges.subtract(ranges.clip(same, 1, log.size()), erasure.erased(log))


def _time(log: Log, position: int) -> datetime:
    return next(log.stored(None, position, position, facts_only=True)).envelope.time


def _leaves(log: Log, positions: list[int]) -> dict[int, str]:
    query = sa.select(events.c.position, events.c.leaf_hash).where(
        events.c.agent == log.agent.id, events.c.position == any_of(positions)
    )
    return {position: leaf.hex() for position, leaf in log.connection.execute(query)}
