"""Rewriting tables, so that their files keep no deleted rows."""

import time
from collections.abc import Iterable

import sqlalchemy as sa

from minutebook.events.errors import MinutebookError

TIMEOUT_SECONDS = 120.0
_PAUSE_SECONDS = 0.2

_MARK = sa.text("SELECT CAST(pg_current_xact_id() AS text)")
# A writer in any database holds back the rewrite's own snapshot. A reader counts only in this one.
_OLDER = sa.text("""
    WITH mark AS (SELECT age(CAST(CAST(:mark AS xid8) AS xid)) AS age)
    SELECT 'process ' || pid FROM pg_stat_activity, mark
    WHERE pid <> pg_backend_pid() AND backend_type IS DISTINCT FROM 'autovacuum worker' AND (
        age(backend_xid) > mark.age
        OR age(backend_xmin) > mark.age AND coalesce(datname = current_database(), true)
    )
    UNION ALL SELECT 'replication slot ' || slot_name FROM pg_replication_slots, mark
    WHERE age(xmin) > mark.age
    UNION ALL SELECT 'prepared transaction ' || gid FROM pg_prepared_xacts, mark
    WHERE age(transaction) > mark.age
""")


def compact(owner: sa.Engine, tables: Iterable[sa.Table]) -> None:
    """Vacuum the tables in full, once no older transaction can still see their deleted rows."""
    with owner.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
        mark, deadline = connection.scalar(_MARK), time.monotonic() + TIMEOUT_SECONDS
        while older := connection.scalar(_OLDER, {"mark": mark}):
            if time.monotonic() > deadline:
                raise MinutebookError(
                    f"The text is erased, but the files still hold it: Postgres keeps it for "
                    f"{older}. When that has ended, run the same command again."
                )
            time.sleep(_PAUSE_SECONDS)
        names = ", ".join(table.fullname for table in tables)
        connection.exec_driver_sql(f"VACUUM (FULL, ANALYZE) {names}")
