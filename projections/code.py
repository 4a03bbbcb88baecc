"""Stored code. A snapshot names its files by position, so each is kept once however many share it.

Digests are of the redacted text, so that none can confirm a guess at a secret. Two events that
differ only in a secret have the same digest, and are told apart by unsealing them.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from hashlib import sha256
from typing import TypeVar

from minutebook.events.encoding import encode
from minutebook.events.errors import SealedError
from minutebook.events.keyring import Keyring
from minutebook.events.log import Log
from minutebook.events.records import Record
from minutebook.events.sealing import seal, unseal
from minutebook.events.types.handling import DecisionClosed, DecisionOpened
from minutebook.events.types.housekeeping import (
    CodeStored,
    FileStored,
    SnapshotEntry,
    SnapshotStored,
    StoredCode,
)
from minutebook.memory.decisions.code.snapshot import Snapshot
from minutebook.projections.store import Transaction

D = TypeVar("D", FileStored, SnapshotStored)

_DETAILS = (
    "added",
    "folders",
    "import_roots",
    "root",
    "cwd",
    "commit",
    "dirty",
    "python",
    "libraries",
)
"""The fields that a snapshot and its event have in common."""


@dataclass(frozen=True, slots=True)
class CodeSummary:
    """Which code a decision ran, without its text."""

    files: list[str]
    commit: str | None
    dirty: bool | None
    python: str
    libraries: dict[str, str]


def digest(modules: Mapping[str, str]) -> str:
    return sha256(encode(sorted(modules.items()))).hexdigest()


def store(tx: Transaction, modules: Mapping[str, str]) -> int:
    """Return the position of the event that holds these modules, appending one if need be."""
    wanted = digest(modules)
    for record in tx.log.scan(CodeStored, backwards=True, facts_only=True):
        # An imported event may claim any digest.
        if (
            record.event.digest == wanted
            and snapshot_at(tx.log, record.position, None).modules == modules
        ):
            return record.position
    return tx.append(CodeStored(digest=wanted, modules=dict(modules))).position


def sealed_files(
    snapshot: Snapshot, keyring: Keyring, known: Collection[str]
) -> dict[str, FileStored]:
    """Return a sealed event for each distinct content. Call it before taking the agent's lock."""
    contents = dict.fromkeys(text for _, text in _entries(snapshot))
    return {text: _sealed(FileStored(digest="", content=text), keyring, known) for text in contents}


def store_snapshot(
    tx: Transaction,
    snapshot: Snapshot,
    files: Mapping[str, FileStored],
    keyring: Keyring,
    known: Collection[str],
) -> int:
    """Return the position of a snapshot's event, appending only what is not yet stored."""
    if snapshot == Snapshot(snapshot.modules) and not any(file.sealed for file in files.values()):
        return store(tx, snapshot.modules)
    positions = dict(zip(files, _store_once(tx, list(files.values()), keyring), strict=True))
    named = list(_entries(snapshot))
    event = SnapshotStored(
        digest="",
        files=tuple(positions[text] for _, text in named),
        entries=tuple(entry for entry, _ in named),
        **{name: getattr(snapshot, name) for name in _DETAILS},
    )
    return _store_once(tx, [_sealed(event, keyring, known)], keyring)[0]


def position_for(log: Log, opened: Record[DecisionOpened]) -> int | None:
    """Return the position of a decision's code. Its closing may name more than its opening."""
    closings = log.caused_by([opened.position], DecisionClosed, facts_only=True)
    return (closings[-1].event.code if closings else None) or opened.event.code


def snapshot_at(log: Log, position: int, keyring: Keyring | None) -> Snapshot:
    """Read stored code. Without a keyring, its secrets stay redacted."""
    event = log.get(position, StoredCode).event
    if isinstance(event, CodeStored):
        return Snapshot(event.modules)
    assert isinstance(event, SnapshotStored)
    files = {record.position: record.event for record in log.many(event.files, FileStored)}
    if keyring:
        event, files = unseal(event, keyring), {p: unseal(f, keyring) for p, f in files.items()}
    named = [(entry, files[p].content) for entry, p in zip(event.entries, event.files, strict=True)]
    declared = [(e.path, e.earlier, text) for e, text in named if e.module is None and e.path]
    return Snapshot(
        modules={entry.module: text for entry, text in named if entry.module is not None},
        paths={e.module: e.path for e in event.entries if e.module is not None and e.path},
        files={path: text for path, earlier, text in declared if not earlier},
        earlier={path: text for path, earlier, text in declared if earlier},
        redacted=any(one.sealed for one in (event, *files.values())),
        **{name: getattr(event, name) for name in _DETAILS},
    )


def summary(log: Log, position: int) -> CodeSummary:
    event = log.get(position, StoredCode).event
    if isinstance(event, CodeStored):
        return CodeSummary(sorted(Snapshot(event.modules).contents()), None, None, "", {})
    assert isinstance(event, SnapshotStored)
    files = sorted({entry.path or entry.module or "" for entry in event.entries})
    return CodeSummary(files, event.commit, event.dirty, event.python, event.libraries)


def positions_for(log: Log, opened: Record[DecisionOpened]) -> set[int]:
    """Return the positions of all the events that hold a decision's code."""
    named = set(filter(None, (opened.event.code, position_for(log, opened))))
    snapshots = log.many(named, SnapshotStored, facts_only=True)
    return named.union(*(record.event.files for record in snapshots))


def _entries(snapshot: Snapshot) -> Iterator[tuple[SnapshotEntry, str]]:
    for name, text in sorted(snapshot.modules.items()):
        yield SnapshotEntry(path=snapshot.paths.get(name), module=name), text
    for earlier, files in ((False, snapshot.files), (True, snapshot.earlier)):
        for path, text in sorted(files.items()):
            yield SnapshotEntry(path=path, module=None, earlier=earlier), text


def _sealed(event: D, keyring: Keyring, known: Collection[str]) -> D:
    """Seal an event, and then fill in its digest."""
    event = seal(event, keyring, known)
    redacted = encode(event.model_dump(exclude={"digest", "sealed"}))
    return event.model_copy(update={"digest": sha256(redacted).hexdigest()})


def _store_once(tx: Transaction, events: Sequence[D], keyring: Keyring) -> list[int]:
    """Append the events that are not yet stored, and return the position of each."""
    if not events:
        return []
    kind, candidates = type(events[0]), defaultdict(list)
    for record in tx.log.scan(kind, backwards=True, facts_only=True):
        candidates[record.event.digest].append(record.position)
    alike = tx.log.many([p for event in events for p in candidates[event.digest]], kind)
    stored = {record.position: record.event for record in alike if not record.erased}

    def position(event: D) -> int:
        for found in candidates[event.digest]:
            with suppress(SealedError):  # A host without the key cannot compare secrets.
                if found in stored and unseal(stored[found], keyring) == unseal(event, keyring):
                    return found
        return tx.append(event).position

    return [position(event) for event in events]
