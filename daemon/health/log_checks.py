"""`doctor`'s checks of the clock that stamps events, and of the checkpoints kept in the home."""

from datetime import UTC, datetime, timedelta
from pathlib import Path

import sqlalchemy as sa

from minutebook.daemon.health.findings import Finding, some
from minutebook.daemon.service.integrity import checkpointing
from minutebook.events import clock

_MAX_SKEW = timedelta(seconds=30)
# One of the stamps around a setback is right, and so tells when it happened.
_MISDATED = sa.text("""
    SELECT name FROM minutebook.agents JOIN minutebook.heads ON agent = id,
        LATERAL (SELECT setbacks[cardinality(setbacks)] AS setback) AS latest
    WHERE time > :now OR setback = size OR setback IS NOT NULL AND EXISTS (
        SELECT FROM minutebook.events
        WHERE agent = id AND position BETWEEN setback - 1 AND setback + 1
            AND time BETWEEN :now - interval '7 days' AND :now
    )
    ORDER BY name
""")


def check_clock(connection: sa.Connection) -> Finding:
    there = connection.execute(sa.select(sa.func.clock_timestamp())).scalar_one()
    if abs(skew := there - datetime.now(UTC)) > _MAX_SKEW:
        return "warning", (
            f"Postgres's clock is {abs(skew).total_seconds():,.0f} seconds "
            f"{'ahead of' if skew > timedelta() else 'behind'} this host's. Set the wrong one."
        )
    now = clock.now(connection) + clock.TOLERANCE
    if names := connection.scalars(_MISDATED, {"now": now}).all():
        return "warning", (
            f"Postgres's clock was wrong when it stamped events of {some(list(names))}. `--at` "
            "and `--older-than` date them by the next event. Check that host's time service."
        )
    return "ok", "Postgres agrees with this host"


def check_checkpoints(home: Path, connection: sa.Connection) -> Finding:
    kept = checkpointing.open_store(connection, home)
    expected, sizes = kept.names(), kept.sizes()
    found = {(name, uuid): size for _, uuid, name, size in checkpointing.heads(connection)}
    if short := sorted(n for n, uuid in expected if found.get((n, uuid), 0) < sizes[uuid]):
        return "failed", (
            f"Events of {some(short)} are missing. `minutebook verify {short[0]}` says more."
        )
    return "ok", f"Agents covered: {len(expected)} of {len(found)}, in {kept.path}"
