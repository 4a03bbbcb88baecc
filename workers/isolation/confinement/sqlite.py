"""Guards SQLite, which writes its files without passing the audit hook.

A new connection gets a copy of the database, so that a module may set up its tables as it loads. A
decision may read through any connection. Its writes are refused and reported.
"""

import gc
import os
import shutil
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial, wraps
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from minutebook.workers.isolation.confinement import bypasses, files
from minutebook.workers.isolation.confinement.audit import AuditHook

_ROW_CHANGES = (sqlite3.SQLITE_INSERT, sqlite3.SQLITE_UPDATE, sqlite3.SQLITE_DELETE)
_TABLE_CHANGES = (sqlite3.SQLITE_ALTER_TABLE, sqlite3.SQLITE_DROP_TABLE)
_LARGEST_COPY = 256 << 20
_IMMUTABLE = "?immutable=1"


class SqliteGuard:
    def __init__(self, audit: AuditHook, copies: Path) -> None:
        self._audit, self._copies = audit, copies
        self._connect: Callable[..., sqlite3.Connection] = sqlite3.connect
        self.opened = False

    def install(self) -> None:
        @wraps(self._connect)
        def connect(database: Any, *args: Any, **kwargs: Any) -> sqlite3.Connection:
            path = _file_of(os.fsdecode(database))
            if path is None or self._audit.is_scratch(path):
                return self._connect(database, *args, **kwargs)
            for file in (str(path), *filter(os.path.exists, [f"{path}-wal"])):
                self._audit.note_read(file)
            self.opened = True
            connection = self._connect(self._stand_in(path), *args, **kwargs | {"uri": True})
            connection.set_authorizer(partial(_authorize, path))
            return connection

        sqlite3.connect = sqlite3.dbapi2.connect = connect  # type: ignore[assignment]
        self._audit.checks["sqlite3.connect"] = self._refuse_direct

    def guard_open_connections(self) -> None:
        """Guard every open connection, even inherited ones and their prepared statements."""
        for connection in _connections(sqlite3.Connection):
            with suppress(sqlite3.Error):  # It is closed, or another thread's.
                cursor = sqlite3.Cursor(connection)
                cursor.row_factory = None
                if file := os.fsdecode(cursor.execute("PRAGMA database_list").fetchall()[0][2]):
                    path = Path(file)
                    if path.is_relative_to(self._copies):
                        path = "/" / path.relative_to(self._copies)
                    if not self._audit.is_scratch(path):
                        connection.set_authorizer(partial(_authorize, path))

    def _refuse_direct(self, event: str, database: Any) -> None:
        """Block the unpatched `connect`, which a fork may hold under another name."""
        name = os.fsdecode(database)
        if (path := _file_of(name)) and not (self._audit.is_scratch(path) or _IMMUTABLE in name):
            bypasses.block(f"open the SQLite database {path} ({event})")

    def _stand_in(self, path: Path) -> str:
        if path.exists() and path.stat().st_size > _LARGEST_COPY:
            return f"{path.as_uri()}{_IMMUTABLE}"
        copy = files.copy_of(path, self._copies)
        if not copy.exists():
            for suffix in ("", "-wal"):
                with suppress(FileNotFoundError):
                    shutil.copyfile(f"{path}{suffix}", f"{copy}{suffix}")
        return copy.as_uri()


def _file_of(database: str) -> Path | None:
    """Return a database's file, or None if it is in memory."""
    if database.startswith("file:"):
        uri = urlsplit(database)
        database = "" if "mode=memory" in uri.query else unquote(uri.path)
    return None if database in ("", ":memory:") else Path(database).resolve()


def _connections(kind: type[sqlite3.Connection]) -> Iterator[sqlite3.Connection]:
    yield from (found for found in gc.get_referrers(kind) if type(found) is kind)
    for subclass in kind.__subclasses__():
        yield from _connections(subclass)


def _authorize(
    path: Path, action: int, table: str | None, _: object, schema: str | None, __: object
) -> int:
    """Deny writes, except to SQLite's own tables: `CREATE TABLE IF NOT EXISTS` always asks."""
    changes_rows = action in _ROW_CHANGES and not str(table).startswith("sqlite_")
    writes = (changes_rows or action in _TABLE_CHANGES) and schema != "temp"
    at_fault = writes and bypasses.report(f"write to the SQLite database {path} (sqlite3)")
    return sqlite3.SQLITE_DENY if at_fault else sqlite3.SQLITE_OK
