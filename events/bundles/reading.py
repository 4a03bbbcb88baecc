"""Opening a bundle: its format, its limits, and the signature that covers all its bytes."""

import gzip
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import sha256
from io import BufferedIOBase
from pathlib import Path

from pydantic import ValidationError

from minutebook.events.bundles import lines
from minutebook.events.errors import CheckFailedError, DamagedError, MinutebookError
from minutebook.events.proofs.checkpoints import Checkpoint
from minutebook.events.proofs.signing import PublicKey

_GZIP = b"\x1f\x8b"
_OPENING = re.compile(rb'\{\s*"format":\s*"minutebook-bundle",\s*"version":\s*([0-9]{1,9})\b')
_LONGEST_HEAD = 64 * 1024


class Bundle:
    """An open bundle whose manifest is signed by `key`, or failing that by the key it names."""

    def __init__(self, stream: BufferedIOBase, path: Path, key: PublicKey | None) -> None:
        self._stream, self.path = stream, path
        self._require_format()
        manifest_line = stream.readline(_LONGEST_HEAD)
        signature_line = stream.readline(_LONGEST_HEAD)
        try:
            self.manifest = lines.Manifest.model_validate_json(manifest_line)
            signature = lines.Signature.model_validate_json(signature_line).signature
        except ValidationError:
            raise self.damaged("its manifest or signature cannot be read") from None
        named = PublicKey.parse(self.manifest.public_key)
        if key and named and key.raw != named.raw:
            raise CheckFailedError(
                f"{path} was not signed by the key given: it names {named}. "
                "Check that --key is the signer's public key."
            )
        if named is None or not named.verifies(manifest_line, signature):
            raise self.damaged("its manifest does not match its signature")
        if (checkpoint := Checkpoint.verified(self.manifest.checkpoint, named)) is None:
            raise self.damaged("its checkpoint does not match its signature")
        self.key, self.checkpoint = named, checkpoint
        if self.manifest.length > lines.LONGEST_CONTENT:
            raise self._oversized()

    def entries(self) -> Iterator[lines.Entry]:
        """Stream the entries. They are the signed ones only if this ends without an error."""
        remaining, digest, number = self.manifest.length, sha256(), 2
        while line := self._stream.readline(min(remaining, lines.LONGEST_LINE) + 1):
            remaining, number = remaining - len(line), number + 1
            if remaining < 0:
                raise self.damaged("it is longer than its manifest says")
            if len(line) > lines.LONGEST_LINE:
                raise self._oversized()
            if remaining and not line.endswith(b"\n"):
                break
            digest.update(line)
            try:
                yield lines.ENTRY.validate_json(line)
            except ValidationError:
                raise self.damaged(f"line {number} cannot be read") from None
        if remaining:
            raise self.damaged("it is truncated, or entries have been taken out")
        if digest.digest() != self.manifest.sha256:
            raise self.damaged("its entries are not those that its manifest signs")

    def damaged(self, cause: str) -> DamagedError:
        return _damaged(self.path, cause)

    def _require_format(self) -> None:
        # Reading well past the manifest makes gzip check it, so damage is not taken for a format.
        opening = _OPENING.match(self._stream.read(_LONGEST_HEAD))
        self._stream.seek(0)
        if opening is None:
            raise MinutebookError(
                f"{self.path} is not a bundle. Give a file that `minutebook export` wrote."
            )
        if (version := int(opening[1])) > lines.VERSION:
            raise MinutebookError(
                f"{self.path} is in a newer format (version {version}; this release reads "
                f"{lines.VERSION}). Upgrade Minutebook to read it."
            )

    def _oversized(self) -> MinutebookError:
        return MinutebookError(
            f"{self.path} is too large: {lines.LIMITS}. Ask for a bundle of fewer decisions."
        )


@contextmanager
def open_bundle(path: Path, key: PublicKey | None) -> Iterator[Bundle]:
    """Open a bundle, whether or not it is still gzipped, and check its manifest."""
    if path.exists() and not path.is_file():
        raise MinutebookError(f"{path} is not a regular file. Give the bundle's own file.")
    with path.open("rb") as file:
        stream = gzip.GzipFile(fileobj=file) if file.peek().startswith(_GZIP) else file
        try:
            yield Bundle(stream, path, key)
        except EOFError:
            raise _damaged(path, "it is truncated") from None
        except (gzip.BadGzipFile, zlib.error):
            raise _damaged(path, "its compressed data is corrupt") from None


def _damaged(path: Path, cause: str) -> DamagedError:
    return DamagedError(f"{path} is damaged or has been altered: {cause}. Ask for a new copy.")
