"""Checkpoints as text, for a caller whose files are on another machine."""

from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from minutebook.daemon.service.integrity import proofs
from minutebook.daemon.session import Session
from minutebook.events.errors import MinutebookError
from minutebook.events.proofs.signing import PublicKey


@dataclass(frozen=True, slots=True)
class SignedCheckpoint:
    checkpoint: str
    """What `minutebook checkpoint` writes to its file."""
    events: int
    root: str
    public_key: str


def checkpoint(session: Session, agent: str) -> SignedCheckpoint:
    """Sign the log's size and root. Keep the result where the database's owner cannot change it."""
    with TemporaryDirectory() as folder:
        file = Path(folder, "checkpoint")
        made = proofs.checkpoint(session, agent, file)
        return SignedCheckpoint(file.read_text("utf-8"), made.events, made.root, made.public_key)


def verify(
    session: Session, agent: str, checkpoint: str | None = None, public_key: str | None = None
) -> proofs.Verification:
    """Check the log against its hashes and, if one is given, against a checkpoint."""
    if checkpoint is None:
        return proofs.verify(session, agent)
    key = None if public_key is None else PublicKey.parse(public_key.strip())
    if key is None and public_key is not None:
        raise MinutebookError("That is no public key. Give the checkpoint's `public_key`.")
    with TemporaryDirectory() as folder:
        file = Path(folder, "checkpoint")
        file.write_text(checkpoint, "utf-8", errors="replace")
        return proofs.verify(session, agent, file, key)
