"""Checkpoints as text, for a caller whose files are on another machine."""

from minutebook.daemon.service.integrity import proofs
from minutebook.daemon.session import Session
from minutebook.events.errors import MinutebookError
from minutebook.events.proofs.signing import PublicKey


def checkpoint(session: Session, agent: str) -> proofs.SignedCheckpoint:
    """Sign the log's size and root. Keep the result where the database's owner cannot change it."""
    return proofs.sign(session, agent)


def consistency(
    session: Session, agent: str, old: int | str, new: str | None = None
) -> proofs.Consistency:
    """Prove that a checkpoint, or else the log as it stands, extends an older one or its size."""
    return proofs.consistency(session, agent, old, new)


def verify(
    session: Session, agent: str, checkpoint: str | None = None, public_key: str | None = None
) -> proofs.Verification:
    """Check the log against its hashes, the latest checkpoint kept, and any that is given."""
    if checkpoint is None:
        return proofs.verify(session, agent)
    key = None if public_key is None else PublicKey.parse(public_key.strip())
    if key is None and public_key is not None:
        raise MinutebookError("That is no public key. Give the checkpoint's `public_key`.")
    return proofs.verify(session, agent, checkpoint, key)
