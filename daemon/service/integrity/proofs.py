"""Checking a log against its hashes, and signing checkpoints that fix them."""

from base64 import b64encode
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import datetime
from itertools import islice
from pathlib import Path

from minutebook.daemon.service.integrity import checkpointing
from minutebook.daemon.service.integrity.signing_keys import protect_keys, public_key, signing_key
from minutebook.daemon.session import Session
from minutebook.events.encoding import fields_of
from minutebook.events.errors import (
    CheckFailedError,
    DamagedError,
    DatabaseError,
    MinutebookError,
    NotFoundError,
)
from minutebook.events.log import Log
from minutebook.events.proofs import files, merkle
from minutebook.events.proofs.checkpoint_store import (
    CheckpointState,
    UnusableHomeError,
    extend,
)
from minutebook.events.proofs.checkpoints import Checkpoint, history_of, leaves
from minutebook.events.proofs.integrity import Problem, check_log, require_intact
from minutebook.events.proofs.signing import PublicKey
from minutebook.events.types.housekeeping import HistoryRestored
from minutebook.projections.memory import Memory
from minutebook.projections.verifications import note_verification

_MAX_PROBLEMS = 100


@dataclass(frozen=True, slots=True)
class KeptCheckpoint:
    origin: str
    events: int
    root: str
    time: datetime


@dataclass(frozen=True, slots=True)
class Restoration:
    position: int
    time: datetime
    lost: int
    """The least number of events that were lost."""
    of: int
    """How many events the lost history had, at its last checkpoint."""
    reason: str


@dataclass(frozen=True, slots=True)
class Verification:
    ok: bool
    events: int
    problems: list[Problem]
    signed: int | None = None
    """How many events a checkpoint was found to vouch for."""
    kept: KeptCheckpoint | None = None
    """The latest checkpoint that this installation made by itself, which was also checked."""
    restored: list[Restoration] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class SignedCheckpoint:
    checkpoint: str
    """What `minutebook checkpoint` writes to its file."""
    events: int
    root: str
    public_key: str
    origin: str
    verifier_key: str
    """The same key, named for the origin, as a witness wants it."""


@dataclass(frozen=True, slots=True)
class CheckpointReport(SignedCheckpoint):
    file: str


@dataclass(frozen=True, slots=True)
class Consistency:
    old_size: int
    size: int
    proof: list[str]
    """The hashes of RFC 6962's consistency proof, in base64."""
    checkpoint: str
    """The newer one."""
    request: str
    """All of that as the body of `add-checkpoint`, in https://c2sp.org/tlog-witness."""


def verify(
    session: Session, name: str, checkpoint: Path | str | None = None, key: PublicKey | None = None
) -> Verification:
    """Verify a log, and any `checkpoint` file or text. Without `key`, that must be our own."""
    with session.store.engine.connect() as connection:
        kept = checkpointing.open_store(connection, session.facilities.settings.home)
    known = {uuid for _, uuid in kept.names(name)}
    try:
        agent = session.store.find(name)
    except NotFoundError:
        if not known:
            raise
        return Verification(False, 0, [_loss(name, "The agent was deleted or renamed.")])
    with session.store.reading(agent) as memory:
        base = checkpointing.latest(kept, memory.log)

    problems, signed = [], None
    if known - {agent.uuid.hex}:
        problems.append(_loss(name, "The agent was replaced by another of the same name."))
    with session.store.snapshot(agent) as memory:
        log = memory.log
        if checkpoint is not None:
            try:
                trusted = _read_checkpoint(
                    checkpoint, key or public_key(session.facilities.settings)
                )
                _require_extends(log, trusted)
                signed = trusted.size
            except CheckFailedError as error:
                problems.append(Problem(None, str(error)))
        damage = list(islice(check_log(log), _MAX_PROBLEMS))
        if not damage:
            try:
                _require_extends_kept(log, base)
            except CheckFailedError as error:
                problems.append(Problem(None, str(error)))
        problems += damage
        restored = [] if damage else _restorations(log)
        result = Verification(
            not problems, log.size(), problems, signed, _kept_view(base), restored
        )
    with suppress(DatabaseError), session.reading(name) as memory:  # A replica takes no note.
        note_verification(memory.log, result.events, ok=result.ok)
    return result


@contextmanager
def verified_snapshot(session: Session, name: str) -> Iterator[tuple[Memory, Checkpoint]]:
    """Yield a snapshot of a log and its latest checkpoint, if it is intact and extends that."""
    with session.reading(name) as memory:
        kept = checkpointing.open_store(memory.connection, session.facilities.settings.home)
        try:
            checkpointing.advance(kept, [memory.log])
            made = base = checkpointing.latest(kept, memory.log)
        except UnusableHomeError:  # A home that is read-only can still sign.
            base = checkpointing.latest(kept, memory.log)
            made = extend(base, memory.log, kept.database)
    with session.store.snapshot(memory.agent) as memory:
        require_intact(memory.log)
        _require_extends_kept(memory.log, made or base)
        if made is None:
            raise DamagedError(f"The log changed as it was read. Run `minutebook verify {name}`.")
        yield memory, made.checkpoint


def sign(session: Session, name: str) -> SignedCheckpoint:
    """Sign the log's size and root, unless it is damaged or has lost events."""
    with verified_snapshot(session, name) as (_, made):
        key = signing_key(session.facilities.settings)
    public, named = str(key.public), str(key.public.named(made.origin))
    return SignedCheckpoint(made.sign(key), made.size, made.root.hex(), public, made.origin, named)


def checkpoint(session: Session, name: str, path: Path) -> CheckpointReport:
    protect_keys(session.facilities.settings, path)
    signed = sign(session, name)
    with files.atomic_write(path) as file:
        file.write(signed.checkpoint.encode())
    return CheckpointReport(**fields_of(signed), file=str(path))


def consistency(
    session: Session, name: str, old: Path | str | int, new: Path | str | None = None
) -> Consistency:
    """Prove that `new`, or else the log as it stands, extends `old`: a checkpoint or a size."""
    key = signing_key(session.facilities.settings)
    with verified_snapshot(session, name) as (memory, newer):
        if new is not None:
            _require_extends(memory.log, newer := _read_checkpoint(new, key.public))
        if not isinstance(old, int):
            _require_extends(memory.log, older := _read_checkpoint(old, key.public))
            old = older.size
        if not 0 <= old <= newer.size:
            raise MinutebookError(
                f"A checkpoint of {newer.size:,} events cannot extend one of {old:,}. "
                "Give the older one first."
            )
        spans = merkle.consistency_subtrees(old, newer.size) if old else []
        hashes = merkle.Tree(leaves(memory.log, newer.size), spans).hashes()
    proof, note = [b64encode(hashes[span]).decode() for span in spans], newer.sign(key)
    return Consistency(old, newer.size, proof, note, "\n".join([f"old {old}", *proof, "", note]))


def _require_extends(log: Log, checkpoint: Checkpoint) -> None:
    try:
        checkpoint.require_prefix_of(log)
    except CheckFailedError as error:
        if checkpoint.agent != log.agent.uuid or checkpoint.history == history_of(log):
            raise
        raise CheckFailedError(
            f"{error} It is of another history of this agent, which has been restored."
        ) from error


def _require_extends_kept(log: Log, kept: CheckpointState | None) -> None:
    if kept is None:
        return
    try:
        kept.checkpoint.require_prefix_of(log)
    except CheckFailedError as error:
        made = f"This installation made that checkpoint at {kept.time:%Y-%m-%d %H:%M:%S} UTC."
        raise CheckFailedError(_loss(log.agent.name, f"{error} {made}").cause) from error


def _loss(name: str, cause: str) -> Problem:
    remedy = f"If a failover or a recovery explains it, run `minutebook accept-loss {name}`."
    return Problem(None, f"{cause} {remedy}")


def _kept_view(kept: CheckpointState | None) -> KeptCheckpoint | None:
    if kept is None:
        return None
    made = kept.checkpoint
    return KeptCheckpoint(made.origin, made.size, made.root.hex(), kept.time)


def _restorations(log: Log) -> list[Restoration]:
    marks = log.scan(HistoryRestored, first=log.agent.segments[-1].first)
    return [
        Restoration(r.position, r.time, r.event.lost, r.event.size, r.event.reason) for r in marks
    ]


def _read_checkpoint(checkpoint: Path | str, key: PublicKey) -> Checkpoint:
    if isinstance(checkpoint, Path):
        return Checkpoint.read(checkpoint, key)
    return Checkpoint.parse(checkpoint, key, "The text given")
