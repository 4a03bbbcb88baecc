"""A file's text, whether or not it is gzipped."""

import gzip
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO, cast

from minutebook.events.decoding import decode_lines
from minutebook.events.errors import MinutebookError, TooLargeError

MAX_BYTES = 512 << 20
"""The largest file that is read, once unpacked."""

_GZIP = b"\x1f\x8b"
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def read_text(path: Path, encoding: str | None = None) -> str:
    return "".join(read_lines(path, encoding))


def read_lines(path: Path, encoding: str | None = None) -> Iterator[str]:
    """Stream a file's lines. A file that is too large is refused before the first."""
    try:
        with path.open("rb") as file:
            if file.peek().startswith(_WORKBOOKS):
                raise MinutebookError(f"{path} is a workbook or a zip archive. Save it as CSV.")
            zipped = file.peek().startswith(_GZIP)
            unpacked = cast("IO[bytes]", gzip.GzipFile(fileobj=file)) if zipped else file
            if file.seekable():
                unpacked.seek(MAX_BYTES)
                if unpacked.read(1):
                    raise TooLargeError(f"{path} holds over {MAX_BYTES >> 20} MB. Split it.")
                unpacked.seek(0)
            yield from decode_lines(unpacked, path, encoding)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise MinutebookError(f"{path} is damaged or cut short: {error}. Copy it again.") from error
    except OSError as error:
        raise MinutebookError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
