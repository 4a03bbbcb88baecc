"""The installation's sealing keys: public halves in the database, private halves in a file.

Any host can therefore encrypt, and only one that has the file can decrypt. The file holds X25519
keys in PEM, oldest first. Encryption is HPKE (RFC 9180).
"""

import hmac
import re
from base64 import b64decode, b64encode
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache, partial
from hashlib import sha256
from pathlib import Path

import sqlalchemy as sa
from cryptography.exceptions import InvalidTag, UnsupportedAlgorithm
from cryptography.hazmat.primitives import hpke, serialization
from cryptography.hazmat.primitives.asymmetric.types import PrivateKeyTypes
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey
from sqlalchemy.dialects.postgresql import insert

from minutebook.events.errors import ConflictError, DamagedError, SealedError
from minutebook.events.proofs import files
from minutebook.events.proofs.signing import to_pem
from minutebook.events.storage.statements import autocommitting
from minutebook.events.storage.tables import sealing_keys

_SUITE = hpke.Suite(hpke.KEM.X25519, hpke.KDF.HKDF_SHA256, hpke.AEAD.CHACHA20_POLY1305)
_PURPOSE = b"minutebook seal"
_PEM = re.compile(r"-----BEGIN [^-]+-----[^-]+-----END [^-]+-----")
_REGISTERED = sa.select(sealing_keys.c.public_key).order_by(sealing_keys.c.generation)
_REGISTER = insert(sealing_keys).on_conflict_do_nothing().returning(sealing_keys.c.generation)
_REMEDY = "Copy the installation's key file there, or set MINUTEBOOK_SEALING_KEY to it."


@dataclass(frozen=True, slots=True)
class KeyStatus:
    current: str | None
    """The fingerprint of the key that seals now. None before the first seal."""
    missing: list[str]
    """The fingerprints of earlier keys that this host lacks."""


@dataclass(frozen=True, slots=True)
class Keyring:
    engine: sa.Engine
    path: Path

    def encrypt(self, data: bytes) -> str:
        """Return the current key's fingerprint and the ciphertext. The first use makes a key."""
        public = (self._registered() or self._register_first())[-1]
        ciphertext = _SUITE.encrypt(data, X25519PublicKey.from_public_bytes(public), _PURPOSE)
        return f"{_fingerprint(public)}:{b64encode(ciphertext).decode()}"

    def decrypt(self, text: str) -> bytes:
        """Undo `encrypt`. Raise `SealedError` if this host lacks the key that was used."""
        fingerprint, _, ciphertext = text.partition(":")
        private = self._private_key(fingerprint)
        try:
            return _SUITE.decrypt(b64decode(ciphertext), private, _PURPOSE)
        except (InvalidTag, ValueError):
            raise DamagedError("A sealed secret is damaged. Run `minutebook verify`.") from None

    def keyed_hashers(self) -> list[Callable[[str], str]]:
        """Return an HMAC function for each key that this host has, oldest first."""
        return [
            partial(_keyed_hash, key.private_bytes_raw()) for key in self._keys_in_file().values()
        ]

    def check(self) -> KeyStatus:
        """Raise `SealedError` unless this host has the key that seals now, if there is one."""
        held = self._keys_in_file()
        if not (registered := self._registered()):
            return KeyStatus(None, [])
        *earlier, current = map(_fingerprint, registered)
        self._private_key(current)
        return KeyStatus(current, [key for key in earlier if key not in held])

    def rotate(self, *, lost: bool = False) -> str:
        """Add a new key to the file, seal with it from now on, and return its fingerprint.

        Unless the current key is `lost`, the file must have it, so that one file opens every seal.
        """
        if not lost:
            self.check()
        private = X25519PrivateKey.generate()
        row = {"generation": len(self._registered()) + 1, "public_key": _public(private)}
        with self.engine.begin() as connection:
            # Another rotation waits at this row, so neither writes the file over the other's key.
            if not connection.scalar(_REGISTER, row):
                raise ConflictError("The sealing key has just been changed. Try again.")
            self._write([*self._keys_in_file().values(), private], replace=True)
        return _fingerprint(_public(private))

    def _private_key(self, fingerprint: str) -> X25519PrivateKey:
        if fingerprint in (held := self._keys_in_file()):
            return held[fingerprint]
        found = "holds another key" if held else "is missing"
        raise SealedError(
            f"Secrets are sealed with the sealing key {fingerprint}, and {self.path} {found}. "
            f"{_REMEDY} If it is lost, see docs/how-to/deploy.md."
        )

    def _registered(self) -> list[bytes]:
        """Return the public keys in the database, oldest first."""
        with autocommitting(self.engine) as connection:
            return list(connection.scalars(_REGISTERED))

    def _register_first(self) -> list[bytes]:
        """Create the first key. If two processes race, both use the first file and row made."""
        if not self.path.exists():
            with suppress(FileExistsError):
                self._write([X25519PrivateKey.generate()], replace=False)
        *_, newest = self._keys_in_file().values()
        with self.engine.begin() as connection:
            connection.execute(_REGISTER, {"generation": 1, "public_key": _public(newest)})
        return self._registered()

    def _keys_in_file(self) -> dict[str, X25519PrivateKey]:
        """Return the keys in the file, by fingerprint."""
        try:
            status = self.path.stat()
            keys = _read(self.path, (status.st_ino, status.st_ctime_ns, status.st_size))
        except FileNotFoundError:
            return {}
        except OSError as error:
            raise SealedError(
                f"Cannot read the sealing key {self.path}: {error.strerror}. {_REMEDY}"
            ) from error
        except (TypeError, ValueError, UnsupportedAlgorithm):
            keys = []
        held = [key for key in keys if isinstance(key, X25519PrivateKey)]
        if not held or held != keys:
            raise SealedError(f"{self.path} is not an unencrypted X25519 key in PEM. {_REMEDY}")
        return {_fingerprint(_public(key)): key for key in held}

    def _write(self, keys: list[X25519PrivateKey], *, replace: bool) -> None:
        with suppress(OSError):  # Creating the file then says what is wrong.
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with files.atomic_write(self.path, replace=replace) as file:
            file.writelines(map(to_pem, keys))
        files.sync_folder(self.path.parent)  # A seal must not outlast its key.


@lru_cache(maxsize=1)
def _read(path: Path, state: object) -> list[PrivateKeyTypes]:
    """Read a key file, unless its `state` is unchanged. Each decision with a key needs it."""
    blocks = _PEM.findall(files.read_short_text(path))
    return [serialization.load_pem_private_key(block.encode(), None) for block in blocks]


def _keyed_hash(secret: bytes, text: str) -> str:
    return hmac.new(secret, b"minutebook blind " + text.encode(), sha256).hexdigest()[:32]


def _public(private: X25519PrivateKey) -> bytes:
    return private.public_key().public_bytes_raw()


def _fingerprint(public: bytes) -> str:
    return sha256(public).hexdigest()[:16]
