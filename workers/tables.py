"""The job queue's tables."""

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import JSONB

from minutebook.events.storage.tables import metadata

NOW = sa.func.clock_timestamp(type_=sa.DateTime(timezone=True))
"""The database's clock, which is the same for every worker."""

jobs = sa.Table(
    "jobs",
    metadata,
    sa.Column("id", sa.BigInteger, sa.Identity(), primary_key=True),
    sa.Column("agent", sa.Integer, nullable=False),
    sa.Column("lane", sa.Text, nullable=False),
    sa.Column("stage", sa.Text, nullable=False),
    sa.Column("cause", sa.BigInteger, nullable=False),
    sa.Column("payload", JSONB, nullable=False),
    sa.Column("trace", JSONB, nullable=False),
    sa.Column("state", sa.Text, nullable=False),
    sa.Column("joinable", sa.Boolean, nullable=False),
    sa.Column("attempts", sa.Integer, nullable=False),
    sa.Column("due", sa.DateTime(timezone=True), nullable=False),
    sa.Index("jobs_by_lane", "agent", "lane"),
)
"""Unfinished work. A job's row goes when its result is appended."""

reservations = sa.Table(
    "reservations",
    metadata,
    sa.Column("id", sa.BigInteger, sa.Identity(), primary_key=True),
    sa.Column("agent", sa.Integer, nullable=False),
    sa.Column("job", sa.BigInteger, nullable=False),
    sa.Column("attempts", sa.Integer, nullable=False),
    sa.Column("expires", sa.DateTime(timezone=True), nullable=False),
    sa.Column("tokens", sa.BigInteger, nullable=False),
    sa.Column("nanodollars", sa.Numeric, nullable=False),
)
"""The most that each model call under way can use. It counts while its job's lease holds."""

spent_budgets = sa.Table(
    "spent_budgets",
    metadata,
    sa.Column("agent", sa.Integer, primary_key=True),
    sa.Column("time", sa.DateTime(timezone=True), nullable=False),
)
"""When each agent's daily budget last had no room for a model call. Webhooks and gauges read it."""

installation = sa.Table(
    "installation",
    metadata,
    sa.Column("id", sa.Uuid, primary_key=True),
)
"""One row. It names this database's queue, so that databases can share a broker."""
