"""Checking a log against its hashes, and signing checkpoints that fix them."""

from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from minutebook.daemon.session import Session, Settings
from minutebook.events.errors import CheckFailedError, DatabaseError, MinutebookError
from minutebook.events.proofs import files
from minutebook.events.proofs.checkpoints import Checkpoint, leaves
from minutebook.events.proofs.integrity import Problem, check_log, require_intact
from minutebook.events.proofs.merkle import Tree
from minutebook.events.proofs.signing import PublicKey, SigningKey
from minutebook.projections.verifications import note_verification

_MOST_PROBLEMS = 100
_KEY_FILE = "signing-key.pem"


@dataclass(frozen=True, slots=True)
class Verification:
    ok: bool
    events: int
    problems: list[Problem]
    signed: int | None = None
    """How many events a checkpoint was found to vouch for."""


@dataclass(frozen=True, slots=True)
class SignedCheckpoint:
    checkpoint: str
    """What `minutebook checkpoint` writes to its file."""
    events: int
    root: str
    public_key: str


@dataclass(frozen=True, slots=True)
class CheckpointReport:
    file: str
    events: int
    root: str
    public_key: str


def verify(
    session: Session, name: str, checkpoint: Path | str | None = None, key: PublicKey | None = None
) -> Verification:
    """`checkpoint` is a file, or its text. Without `key`, it must be this installation's own."""
    problems: list[Problem] = []
    signed = None
    with session.store.snapshot(session.store.find(name)) as memory:
        if checkpoint is not None:
            try:
                trusted = _opened(checkpoint, key or _own_key(session.facilities.settings))
                trusted.require_prefix_of(memory.log)
                signed = trusted.size
            except CheckFailedError as error:
                problems.append(Problem(None, str(error)))
        problems.extend(islice(check_log(memory.log), _MOST_PROBLEMS))
        result = Verification(not problems, memory.log.size() or 0, problems, signed)
    with suppress(DatabaseError), session.reading(name) as memory:  # A replica takes no note.
        note_verification(memory.log, result.events, ok=result.ok)
    return result


def sign(session: Session, name: str) -> SignedCheckpoint:
    """Sign the log's size and root, unless the log is damaged."""
    with session.store.snapshot(session.store.find(name)) as memory:
        key = signing_key(session.facilities.settings)
        require_intact(memory.log)
        tree = Tree(leaves(memory.log, memory.log.size()))
        made = Checkpoint(memory.agent.uuid, tree.size, tree.root())
    return SignedCheckpoint(made.signed(key), made.size, made.root.hex(), str(key.public))


def checkpoint(session: Session, name: str, path: Path) -> CheckpointReport:
    spare_keys(session.facilities.settings, path)
    signed = sign(session, name)
    with files.created(path) as file:
        file.write(signed.checkpoint.encode())
    return CheckpointReport(str(path), signed.events, signed.root, signed.public_key)


def signing_key(settings: Settings) -> SigningKey:
    """The home's own is made on first use. One that the settings name must exist."""
    path = key_file(settings)
    return SigningKey.load(path) if settings.signing_key else SigningKey.load_or_create(path)


def spare_keys(settings: Settings, output: Path) -> None:
    """Refuse to write a file over a key."""
    for kind, path in (("signing", key_file(settings)), ("sealing", settings.sealing_key_file)):
        if output.resolve() == path.resolve():
            raise MinutebookError(f"{output} is the {kind} key. Write to another file.")


def key_file(settings: Settings) -> Path:
    return settings.signing_key or settings.home / _KEY_FILE


def _opened(checkpoint: Path | str, key: PublicKey) -> Checkpoint:
    if isinstance(checkpoint, Path):
        return Checkpoint.read(checkpoint, key)
    return Checkpoint.parse(checkpoint, key, "The text given")


def _own_key(settings: Settings) -> PublicKey:
    if not (path := key_file(settings)).exists():
        raise MinutebookError(
            f"This installation has no signing key at {path}. "
            "Give the public key of the checkpoint's signer with --key."
        )
    return SigningKey.load(path).public
