"""The installation's key for signing checkpoints and bundles."""

from pathlib import Path

from minutebook.daemon.session import Settings
from minutebook.events.errors import (
    MinutebookError,
)
from minutebook.events.proofs.checkpoint_store import (
    FILE_NAME,
)
from minutebook.events.proofs.signing import PublicKey, SigningKey

_KEY_FILE = "signing-key.pem"


def key_file(settings: Settings) -> Path:
    return settings.signing_key or settings.home / _KEY_FILE


def signing_key(settings: Settings) -> SigningKey:
    """Load the signing key. The home's is made on first use; a configured one must exist."""
    path = key_file(settings)
    return SigningKey.load(path) if settings.signing_key else SigningKey.load_or_create(path)


def public_key(settings: Settings) -> PublicKey:
    """Return the public half of the signing key. Unlike `signing_key`, it creates none."""
    if not (path := key_file(settings)).exists():
        raise MinutebookError(
            f"This installation has no signing key at {path}. "
            "Give the public key of the checkpoint's signer with --key."
        )
    return SigningKey.load(path).public


def protect_keys(settings: Settings, output: Path) -> None:
    """Refuse to write a file over a key, or over the kept checkpoints."""
    for kind, path in (
        ("signing key", key_file(settings)),
        ("sealing key", settings.sealing_key_file),
        ("file of kept checkpoints", settings.home / FILE_NAME),
    ):
        if output.resolve() == path.resolve():
            raise MinutebookError(f"{output} is the {kind}. Write to another file.")
