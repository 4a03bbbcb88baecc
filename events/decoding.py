"""Decodes users' files as text. The encoding is never guessed."""

import io
from collections.abc import Iterator
from typing import IO

from minutebook.events.errors import MinutebookError
from minutebook.events.limits import MAX_BYTES

UTF_8 = "utf-8-sig"
"""UTF-8, with or without a byte order mark."""


class NotTextError(MinutebookError):
    """Some bytes are not text in the encoding that they were read in."""


def decode(data: bytes, name: object, encoding: str | None = None) -> str:
    return "".join(decode_lines(io.BytesIO(data), name, encoding))


def decode_lines(file: IO[bytes], name: object, encoding: str | None = None) -> Iterator[str]:
    """Yield lines with Unix line ends, then close the file. One over `MAX_BYTES` comes in pieces.

    `encoding` is the value of `--encoding`, or None where only UTF-8 is taken.
    """

    def refusal(line: int, cause: str) -> NotTextError:
        tried = "UTF-8" if encoding in (None, UTF_8) else encoding
        option = ", or name its encoding, as in --encoding cp1252 or --encoding utf-16"
        return NotTextError(
            f"{name}, line {line}: this is not {tried} text ({cause}). "
            f"Save the file as UTF-8{option if encoding else ''}."
        )

    number = 1
    with io.TextIOWrapper(file, encoding or UTF_8) as text:
        try:
            while line := text.readline(MAX_BYTES):
                if number == 1 and "\0" in line:
                    raise refusal(number, "it holds NUL bytes, as UTF-16 does")
                yield line.removeprefix("\ufeff")  # Files that were joined keep each one's mark.
                number += line.endswith("\n")
        except UnicodeDecodeError as error:
            unread = error.object[: error.start].decode(error.encoding, "ignore")
            cause = f"byte {error.object[error.start]:#04x}: {error.reason}"
            raise refusal(number + unread.count("\n"), cause) from error
        except UnicodeError as error:
            raise refusal(number, str(error)) from error
