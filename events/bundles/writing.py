"""Writing a log, or a selection from it, as a bundle."""

import gzip
import shutil
import tempfile
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import IO

import sqlalchemy as sa

from minutebook.events import ranges
from minutebook.events.bundles import lines
from minutebook.events.errors import MinutebookError
from minutebook.events.log import Log
from minutebook.events.proofs import files, merkle
from minutebook.events.proofs.checkpoints import Checkpoint, history_of, leaves
from minutebook.events.proofs.integrity import erased_positions
from minutebook.events.proofs.signing import SigningKey
from minutebook.events.records import StoredEvent
from minutebook.events.storage.tables import subjects
from minutebook.events.types.housekeeping import ErasureMade


@dataclass(frozen=True, slots=True)
class ExportSelection:
    positions: Collection[int]
    subjects: frozenset[bytes]
    """The subjects' tokens. A body that carries any other token is withheld."""


def write_bundle(
    log: Log,
    key: SigningKey,
    path: Path,
    selection: ExportSelection | None = None,
    since: Checkpoint | None = None,
) -> None:
    """Write a signed bundle. The caller must have verified the log, in the same snapshot."""
    if since:
        since.require_prefix_of(log)
    size = log.size()
    erasures = _erasures(log, selection)
    proven = {*(e.envelope.position for e in erasures), *(selection.positions if selection else ())}
    wanted = {span for position in proven for span in merkle.inclusion_subtrees(position - 1, size)}
    wanted.update(merkle.consistency_subtrees(since.size, size) if since else ())
    tree = merkle.Tree(leaves(log, size), wanted)
    hashes = tree.hashes()
    proofs = {position: merkle.prove_inclusion(position - 1, size, hashes) for position in proven}
    consistency = None
    if since:
        proof = merkle.prove_consistency(since.size, size, hashes)
        consistency = lines.ConsistencyProof(size=since.size, proof=proof)

    def entries() -> Iterator[lines.Entry]:
        for envelope, _, _ in erasures:
            yield lines.ErasureEntry.of(envelope, proof=proofs[envelope.position])
        yield from _selected(log, selection, proofs) if selection else _whole(log)

    # The manifest comes first but holds the hash of the rest, which goes to a temporary file.
    with (
        files.atomic_write(path) as file,
        tempfile.TemporaryFile(dir=path.resolve().parent) as rest,
    ):
        length, digest = _compress(entries(), rest)
        manifest = lines.Manifest(
            agent=log.agent.name,
            whole=selection is None,
            public_key=str(key.public),
            checkpoint=Checkpoint(log.agent.uuid, size, tree.root(), history_of(log)).sign(key),
            since=consistency,
            length=length,
            sha256=digest,
        ).encoded()
        signature = lines.Signature(signature=key.sign(manifest)).encoded()
        file.write(gzip.compress(manifest + signature, mtime=0))
        rest.seek(0)
        shutil.copyfileobj(rest, file)


def _erasures(log: Log, selection: ExportSelection | None) -> list[StoredEvent]:
    """Return the erasure events that account for the bundle's missing bodies."""

    def needed(erasure: StoredEvent) -> bool:
        erased = erased_positions([erasure])
        return not selection or any(ranges.contains(erased, one) for one in selection.positions)

    return list(filter(needed, log.stored([ErasureMade.type_name], facts_only=True)))


def _whole(log: Log) -> Iterator[lines.Entry]:
    """Yield every event, and each subject before its first use. Other subjects are left out."""
    rows = log.connection.execute(sa.select(subjects).where(subjects.c.family == log.agent.family))
    unwritten = {row.token: row for row in rows}
    for envelope, _, body in log.stored():
        for token in body.subjects if body else ():
            if row := unwritten.pop(token, None):
                yield lines.SubjectEntry(name=row.name, salt=row.salt)
        yield lines.EventEntry.of(envelope, body=body and lines.content(body))


def _selected(
    log: Log, selection: ExportSelection, proofs: Mapping[int, list[bytes]]
) -> Iterator[lines.Entry]:
    for first, last in ranges.of(selection.positions):
        for envelope, _, body in log.stored(None, first, last):
            proof = proofs[envelope.position]
            if body and not selection.subjects.issuperset(body.subjects):
                yield lines.EventEntry.of(envelope, proof=proof, withheld=True)
            else:
                yield lines.EventEntry.of(envelope, proof=proof, body=body and lines.content(body))


def _compress(entries: Iterable[lines.Entry], file: IO[bytes]) -> tuple[int, bytes]:
    """Write the entries gzipped, and return their uncompressed length and hash."""
    length, digest = 0, sha256()
    with gzip.GzipFile("", "wb", compresslevel=6, fileobj=file, mtime=0) as packed:
        for entry in entries:
            line = entry.encoded()
            length += len(line)
            if len(line) > lines.LONGEST_LINE or length > lines.LONGEST_CONTENT:
                raise MinutebookError(
                    f"The bundle would be too large to read back: {lines.LIMITS}. "
                    "Export single decisions, or back up the database."
                )
            digest.update(line)
            packed.write(line)
    return length, digest.digest()
