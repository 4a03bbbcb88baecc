"""What the daemon keeps beside the log: API keys, answered requests, heartbeats, runs, owners."""

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import ARRAY

from minutebook.events.storage.tables import metadata

keys = sa.Table(
    "keys",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("digest", sa.LargeBinary, nullable=False, unique=True),
    sa.Column("role", sa.Text, nullable=False),
    sa.Column("agents", ARRAY(sa.Text)),
    sa.Column("created", sa.DateTime(timezone=True), nullable=False),
    sa.Column("creator", sa.Text, nullable=False),
    sa.Column("revoked", sa.DateTime(timezone=True)),
    sa.Column("proxy", sa.Boolean, nullable=False, server_default=sa.false()),
)
"""A revoked key keeps its row, so that its name in the log never comes to mean another."""

requests = sa.Table(
    "requests",
    metadata,
    sa.Column("id", sa.LargeBinary, primary_key=True),
    sa.Column("agent", sa.Text, nullable=False),
    sa.Column("fingerprint", sa.LargeBinary, nullable=False),
    sa.Column("time", sa.DateTime(timezone=True), nullable=False),
    sa.Column("answer", sa.LargeBinary),
    sa.Column("erased", sa.Boolean, nullable=False),
    sa.Index("requests_by_time", "time"),
    sa.Index("requests_unerased", "agent", postgresql_where=sa.text("NOT erased")),
)
"""Writes that came with an idempotency key. A trigger drops the answers when bodies are erased."""

heartbeats = sa.Table(
    "heartbeats",
    metadata,
    sa.Column("agent", sa.Integer, primary_key=True),
    sa.Column("decision", sa.BigInteger, primary_key=True),
    sa.Column("time", sa.DateTime(timezone=True), nullable=False),
)
"""When a process last said that it is still making one of a decision's effects."""

runs = sa.Table(
    "runs",
    metadata,
    sa.Column("id", sa.Integer, sa.Identity(), primary_key=True),
    sa.Column("agent", sa.Integer, nullable=False),
    sa.Column("actor", sa.Text, nullable=False),
    sa.Column("time", sa.DateTime(timezone=True), nullable=False),
    sa.Column("since", sa.BigInteger, nullable=False),
    sa.Column("plan", sa.Text, nullable=False),
    sa.Column("subject", sa.LargeBinary),
    sa.Column("state", sa.Text, nullable=False),
    sa.Column("false_starts", sa.Integer, nullable=False),
    sa.Column("error", sa.Text),
    sa.Index("runs_one_active", "agent", unique=True, postgresql_where=sa.text("state = 'active'")),
)
"""What each detached run was asked to do. How far it has come is read from the log."""

owners = sa.Table(
    "owners",
    metadata,
    sa.Column("digest", sa.LargeBinary, primary_key=True),
    sa.Column("agent", sa.Integer, nullable=False),
)
"""Which agent owns each id that has passed the proxy. Deleting a row frees its id for any agent."""
