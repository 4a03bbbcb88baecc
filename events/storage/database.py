"""Connections to Postgres: their role, their time-outs, and their errors."""

import os
import re
import select
import time
from collections.abc import Callable
from datetime import timedelta
from functools import cache, partial
from typing import Any
from weakref import WeakSet

import psycopg
import sqlalchemy as sa
from psycopg.conninfo import conninfo_to_dict, make_conninfo
from psycopg.types.json import Json
from sqlalchemy.engine import ExceptionContext

from minutebook.events.errors import DatabaseError
from minutebook.events.storage.pool import QueuingPool

ROLE = "minutebook_app"
"""The database role that may add events, and cannot change them."""

# A prepared statement keeps its plan, and one made for a new table must serve when it has grown.
_SETTINGS = {"timezone": "UTC", "enable_seqscan": "off", "jit": "off"}
_TAKE_ROLE = (
    "SELECT set_config('role', rolname, false) FROM pg_roles "
    "WHERE rolname = %s AND pg_has_role(oid, 'MEMBER')"
)
_DEFAULTS = {"connect_timeout": "10", "application_name": "minutebook", "client_encoding": "UTF8"}
_TRUSTED_SECONDS = 1.0
"""A connection that has been idle in the pool for longer is pinged before it is used."""
# A partition closes no socket. Left to the system's defaults, a client would wait two hours for its
# answer, and the server would keep that client's locks as long. With these, both wait 25 seconds.
_KEEPALIVES = {
    "keepalives_idle": "10",
    "keepalives_interval": "5",
    "keepalives_count": "3",
    "tcp_user_timeout": "25000",
}
# Managed services keep pgvector in a schema of its own, which may not be on the search path.
_CONFIGURE = """
    SELECT set_config(name, value, false) FROM (
        SELECT * FROM json_each_text(%s)
        UNION ALL SELECT 'search_path',
            concat_ws(', ', nullif(current_setting('search_path'), ''), extnamespace::regnamespace)
        FROM pg_extension WHERE extname = 'vector'
    ) AS given (name, value)
"""

_Connect = Callable[..., psycopg.Connection]
_engines: WeakSet[sa.Engine] = WeakSet()


def connect(
    url: str, *, owner: bool = False, pooled: bool = True, longest_stall: timedelta | None = None
) -> sa.Engine:
    """Return an engine for a libpq URL. Unless `owner`, it gives up all rights but `ROLE`'s.

    The server ends a transaction that has been idle for `longest_stall`, and frees its locks.
    """
    try:
        given = conninfo_to_dict(re.sub(r"^(postgresql)\+\w+", r"\1", url))
    except psycopg.ProgrammingError:
        raise DatabaseError(
            "The database URL cannot be read. Write it as postgresql://USER@HOST:PORT/DATABASE."
        ) from None
    options = _DEFAULTS | _KEEPALIVES | given
    # The server's names for the same limits, so that a URL that changes one changes both ends.
    settings = _SETTINGS | {
        f"tcp_{name.removeprefix('tcp_')}": options[name] for name in _KEEPALIVES
    }
    if longest_stall:
        milliseconds = longest_stall // timedelta(milliseconds=1)
        settings["idle_in_transaction_session_timeout"] = min(milliseconds, 2**31 - 1)

    new_connection: _Connect = partial(psycopg.connect, make_conninfo("", **options))
    require_sessions = cache(partial(_refuse_transaction_pooler, new_connection))

    def open_connection() -> psycopg.Connection:
        require_sessions()
        connection = new_connection()
        connection.execute(_CONFIGURE, [Json(settings)])
        if not owner:
            connection.execute(_TAKE_ROLE, [ROLE])
        connection.commit()
        return connection

    engine = sa.create_engine(
        "postgresql+psycopg://",
        creator=open_connection,
        hide_parameters=True,
        poolclass=QueuingPool if pooled else sa.NullPool,
    )
    sa.event.listen(engine, "checkout", _ping)
    sa.event.listen(engine, "handle_error", _on_error)
    _engines.add(engine)
    return engine


def _refuse_transaction_pooler(new_connection: _Connect) -> None:
    """Refuse a pooler that shares server connections among clients. This changes no setting."""
    with new_connection(autocommit=True, prepare_threshold=None) as first:
        if _backend(first) == first.info.backend_pid:  # A pooler makes one up for the handshake.
            return
        with new_connection(autocommit=True, prepare_threshold=None) as second:
            # Reusing the latest backend gives both clients one. Rotating gives one client several.
            pairs = {(one, _backend(one)) for one in (first, first, second, second) * 4}
    if not len(pairs) == len({backend for _, backend in pairs}) == 2:
        raise DatabaseError(
            "The database is behind a pooler in transaction or statement mode, which would hand "
            "our role and locks to other clients. Connect directly, or use session mode."
        )


def _backend(connection: psycopg.Connection) -> int:
    ((pid,),) = connection.execute("SELECT pg_backend_pid()")
    return int(pid)


def _dispose_after_fork() -> None:
    """Drop inherited connections, since two processes on one would read each other's replies."""
    for engine in _engines:
        engine.dispose(close=False)


os.register_at_fork(after_in_child=_dispose_after_fork)


def is_alive(connection: psycopg.Connection[Any], info: dict[str, Any]) -> bool:
    """Whether an idle connection still works. One that was just used is not pinged."""
    trusted, info["taken"] = _is_trusted(connection, info), time.monotonic()
    try:
        if not trusted:
            autocommit, connection.autocommit = connection.autocommit, True
            connection.execute(";")
            connection.autocommit = autocommit
    except psycopg.Error:
        return False
    return True


def trusted_info(engine: sa.Engine) -> dict[str, Any]:
    """Return the `info` of a connection that would pass with no ping, or else an empty one.

    This checks no connection out, which costs as much as a query.
    """
    latest = engine.pool.latest if isinstance(engine.pool, QueuingPool) else None
    return latest[1] if latest and _is_trusted(*latest) else {}


def _is_trusted(connection: psycopg.Connection[Any], info: dict[str, Any]) -> bool:
    """A server that hangs up leaves something to read. A network that fails may leave nothing."""
    now, socket = time.monotonic(), select.poll()
    try:
        socket.register(connection.fileno(), select.POLLIN)
    except psycopg.Error:
        return False
    return now - info.get("taken", now) <= _TRUSTED_SECONDS and not socket.poll(0)


def _ping(connection: psycopg.Connection, entry: sa.pool.ConnectionPoolEntry, _: object) -> None:
    """Have the pool replace a dead connection."""
    if not is_alive(connection, entry.info):
        raise sa.exc.DisconnectionError


def _on_error(context: ExceptionContext) -> DatabaseError | None:
    error = context.original_exception
    return translate_error(error) if isinstance(error, psycopg.Error) else None


def translate_error(error: psycopg.Error) -> DatabaseError | None:
    """Return the error to show the user, or None if the cause is a bug of ours."""
    cause = (error.diag.message_primary or str(error) or repr(error)).splitlines()[0].rstrip(".")
    if isinstance(error, psycopg.errors.DiskFull) or "No space left" in cause:
        return DatabaseError(
            "The database's disk is full; all that was recorded is kept. Free space and try again."
        )
    if isinstance(error, psycopg.errors.InsufficientPrivilege):
        return DatabaseError(f"The database refuses: {cause}. Connect as its owner, or as {ROLE}.")
    if isinstance(error, psycopg.errors.ReadOnlySqlTransaction):
        return DatabaseError(
            "The database is read-only. Point MINUTEBOOK_DATABASE_URL at one that takes writes."
        )
    if isinstance(error, psycopg.OperationalError | psycopg.errors.IdleInTransactionSessionTimeout):
        return DatabaseError(
            f"The database is out of reach: {cause}. "
            "Check MINUTEBOOK_DATABASE_URL, or run `minutebook up`."
        )
    return None
