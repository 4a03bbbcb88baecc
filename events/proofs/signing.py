"""Ed25519 keys, and texts signed with them in the form of https://c2sp.org/signed-note."""

import re
from base64 import b64decode, b64encode
from contextlib import suppress
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from cryptography.hazmat.primitives.asymmetric.types import PrivateKeyTypes

from minutebook.events.errors import MinutebookError
from minutebook.events.proofs import files

_ED25519 = b"\x01"
_PUBLIC_KEY = re.compile(r"([^\s+]+)\+[0-9a-f]{8}\+([A-Za-z0-9+/]{44})")
_SIGNATURE = re.compile(r"— (\S+) ([A-Za-z0-9+/]{91}=)")


@dataclass(frozen=True, slots=True)
class PublicKey:
    raw: bytes
    name: str = "minutebook"

    @classmethod
    def parse(cls, text: str) -> "PublicKey | None":
        """Parse a key as `str` writes it, or return None. Its id serves as a checksum."""
        found = _PUBLIC_KEY.fullmatch(text) if text.isprintable() else None
        key = cls(b64decode(found[2])[1:], found[1]) if found else None
        return key if key and str(key) == text else None

    @classmethod
    def from_argument(cls, argument: str) -> "PublicKey":
        """Read a key that a user gave, either as text or as the name of a file."""
        key = cls.parse(argument.strip())
        if key is None:
            with suppress(OSError, ValueError):
                key = cls.parse(files.read_short_text(Path(argument)))
        if key is None:
            # The argument is not repeated: it may be a private key.
            raise MinutebookError(
                "The key given is neither a public key nor a readable file that holds one. "
                "Give the `public_key` that `minutebook checkpoint` printed."
            )
        return key

    def __str__(self) -> str:
        return f"{self.name}+{self.id.hex()}+{b64encode(_ED25519 + self.raw).decode()}"

    @property
    def id(self) -> bytes:
        return sha256(self.name.encode() + b"\n" + _ED25519 + self.raw).digest()[:4]

    def named(self, name: str) -> "PublicKey":
        return PublicKey(self.raw, name)

    def verifies(self, message: bytes, signature: bytes) -> bool:
        try:
            Ed25519PublicKey.from_public_bytes(self.raw).verify(signature, message)
        except InvalidSignature:
            return False
        return True

    def verifies_note(self, note: str) -> bool:
        """Whether one of a note's signatures is this key's. Witnesses may have added others."""
        text, _, lines = note.rpartition("\n\n")
        for found in filter(None, map(_SIGNATURE.fullmatch, lines.splitlines())):
            signature = b64decode(found[2])[len(self.id) :]
            if found[0] == _signature_line(self, signature):
                return self.verifies(f"{text}\n".encode(), signature)
        return False


class SigningKey:
    """A private key in a PEM file, as `openssl genpkey -algorithm ed25519` writes it."""

    def __init__(self, private: Ed25519PrivateKey) -> None:
        self._private = private
        self.public = PublicKey(private.public_key().public_bytes_raw())

    @classmethod
    def load(cls, path: Path) -> "SigningKey":
        advice = "Restore it, or make one with `openssl genpkey -algorithm ed25519 -out FILE`."
        try:
            private = serialization.load_pem_private_key(files.read_short_text(path).encode(), None)
        except OSError as error:
            raise MinutebookError(
                f"Cannot read the signing key {path}: {error.strerror}. {advice}"
            ) from error
        except (TypeError, ValueError, UnsupportedAlgorithm):
            private = None
        if not isinstance(private, Ed25519PrivateKey):
            raise MinutebookError(f"{path} is not an unencrypted Ed25519 key in PEM. {advice}")
        return cls(private)

    @classmethod
    def load_or_create(cls, path: Path) -> "SigningKey":
        if not path.exists():
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            # Of two processes that both found no key, the first to finish wins.
            with suppress(FileExistsError), files.atomic_write(path, replace=False) as file:
                file.write(to_pem(Ed25519PrivateKey.generate()))
        return cls.load(path)

    def sign(self, message: bytes) -> bytes:
        return self._private.sign(message)

    def sign_note(self, text: str, name: str) -> str:
        """Sign under the key's own name and under `name`. `text` must end with a newline."""
        signature, keys = self.sign(text.encode()), (self.public, self.public.named(name))
        return f"{text}\n" + "".join(f"{_signature_line(key, signature)}\n" for key in keys)


def to_pem(private: PrivateKeyTypes) -> bytes:
    return private.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )


def _signature_line(key: PublicKey, signature: bytes) -> str:
    return f"— {key.name} {b64encode(key.id + signature).decode()}"
