"""Holds a file's rows on disk, so that all can be checked before any is used."""

import sqlite3
import weakref
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from minutebook.events.encoding import Json, decode, encode_quickly
from minutebook.events.errors import MinutebookError

_IN_ORDER = """
    SELECT value FROM spool AS this
    ORDER BY (SELECT min(rowid) FROM spool WHERE label = this.label), rowid
"""


class Spool:
    """Values in a temporary SQLite file, which goes when the spool does.

    They can be read many times, in order, except that those of one `group` follow its first.
    """

    def __init__(
        self, values: Iterable[Json], group: Callable[[Json], bytes] | None = None
    ) -> None:
        self._database = sqlite3.connect("")
        weakref.finalize(self, self._database.close)
        self._query = _IN_ORDER if group else "SELECT value FROM spool ORDER BY rowid"
        rows = ((group(value) if group else None, encode_quickly(value)) for value in values)
        with _explained():
            self._database.execute("CREATE TABLE spool (label BLOB, value BLOB)")
            self._size = self._database.executemany(
                "INSERT INTO spool VALUES (?, ?)", rows
            ).rowcount
            if group:
                self._database.execute("CREATE INDEX by_label ON spool (label)")

    def __len__(self) -> int:
        return self._size

    def __iter__(self) -> Iterator[Json]:
        with _explained():
            for (value,) in self._database.execute(self._query):
                yield decode(value)


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except sqlite3.OperationalError as error:
        raise MinutebookError(
            f"Cannot keep the rows in a temporary file: {error}. Set TMPDIR to a folder with room."
        ) from error
