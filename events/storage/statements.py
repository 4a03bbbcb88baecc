"""Statements that run for every event or search. They go straight to the driver.

SQLAlchemy's own work on a statement costs more than Postgres takes to answer a simple one.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any, NamedTuple, NoReturn, TypeAlias, cast

import psycopg
import sqlalchemy as sa
from psycopg.pq import TransactionStatus
from psycopg.types.string import BytesBinaryDumper
from sqlalchemy.dialects.postgresql.psycopg import dialect

from minutebook.events.encoding import Json, encode
from minutebook.events.errors import UnencodableError
from minutebook.events.storage.database import is_alive, translate_error
from minutebook.events.storage.pool import QueuingPool, discard, free_slot

Row: TypeAlias = tuple[Any, ...]

_DIALECT = dialect(paramstyle="pyformat")  # type: ignore[no-untyped-call]
_FEW_ROWS = 64


class Clause(NamedTuple):
    """A write that can run inside an append's statement, which may be for several agents.

    Its SQL joins the table `head`, which has a column `agent`, to that agent's `:rows`, as JSON.
    """

    text: str
    rows: list[Json]

    def run(self, connection: sa.Connection, agent: int) -> None:
        """Run it as a statement of its own."""
        _alone(self.text)(connection, agent=agent, rows=encode(self.rows).decode())


class Statement:
    """SQL with `:name` parameters. Calling it runs it, and returns its rows."""

    def __init__(self, text: str) -> None:
        self._text = str(sa.text(text).compile(dialect=_DIALECT))

    def __call__(self, connection: sa.Connection, /, **parameters: object) -> list[Row]:
        driver = driver_of(connection)
        if not (driver.autocommit or connection.in_transaction()):
            connection.begin()
        # A cursor that runs one statement again and again remembers how to convert its values.
        kept = connection.info
        try:
            cursor = kept.pop(self, None) or driver.cursor(binary=True)
            cursor.execute(self._text, parameters)
            rows: list[Row] = [] if cursor.rownumber is None else cursor.fetchall()
        except psycopg.Error as error:
            _fail(connection, error)
        if len(rows) <= _FEW_ROWS:  # It also holds on to its last result.
            kept[self] = cursor
        return rows


@contextmanager
def autocommitting(engine: sa.Engine) -> Iterator[sa.Connection]:
    """Yield a connection on which each statement is a transaction of its own."""
    with engine.connect() as connection:
        driver = driver_of(connection)
        driver.autocommit = True
        try:
            yield connection
        finally:
            if driver.pgconn.transaction_status == TransactionStatus.IDLE:
                driver.autocommit = False
            else:
                connection.invalidate()


@contextmanager
def reserved(engine: sa.Engine) -> Iterator[sa.Connection]:
    """Like `autocommitting`, for one thread at a time, with a connection that stays checked out.

    To check one out and in again costs as much as to append an event.
    """
    if not isinstance(pool := engine.pool, QueuingPool):
        with autocommitting(engine) as connection:
            yield connection
        return
    kept, pool.reserved = pool.reserved, None
    if kept and not is_alive(driver_of(kept), kept.info):
        discard(kept)
        kept = None
    if kept is None:
        kept = engine.connect()
        free_slot(kept.connection.record_info)
        driver_of(kept).autocommit = True
    try:
        yield kept
    except BaseException:
        discard(kept)
        raise
    pool.reserved = kept


def array(numbers: Iterable[int]) -> str:
    """Format numbers as a Postgres array literal. The driver adapts a list far more slowly."""
    return f"{{{','.join(map(str, numbers))}}}"


def copying_cursor(driver: psycopg.Connection[Row]) -> psycopg.Cursor[Row]:
    """Return a cursor for COPY. By default, psycopg would convert each `bytea` in Python."""
    cursor = driver.cursor()
    cursor.adapters.register_dumper(None, BytesBinaryDumper)
    return cursor


def driver_of(connection: sa.Connection) -> psycopg.Connection[Row]:
    return cast("psycopg.Connection[Row]", connection.connection.dbapi_connection)


def was_refused(error: Exception) -> bool:
    """Whether a statement that raised this has surely stored nothing.

    One whose connection was cut, or whose thread was interrupted, may have committed.
    """
    if isinstance(error, UnencodableError):
        return True
    cause = error.__cause__
    return isinstance(cause, psycopg.Error) and cause.diag.severity_nonlocalized == "ERROR"


@cache
def _alone(clause: str) -> Statement:
    return Statement(f"WITH head AS (SELECT CAST(:agent AS integer) AS agent) {clause}")


def _fail(connection: sa.Connection, error: psycopg.Error) -> NoReturn:
    if driver_of(connection).closed:
        connection.invalidate(error)
    wrapped = sa.exc.DBAPIError.instance(None, None, error, psycopg.Error)
    raise translate_error(error) or wrapped from error
