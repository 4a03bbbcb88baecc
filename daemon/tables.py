"""What the daemon keeps beside the log, such as API keys, heartbeats, runs and webhooks."""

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

webhooks = sa.Table(
    "webhooks",
    metadata,
    sa.Column("id", sa.Integer, sa.Identity(), primary_key=True),
    sa.Column("url", sa.Text, nullable=False),
    sa.Column("types", ARRAY(sa.Text), nullable=False),
    sa.Column("sealed", sa.Text, nullable=False),
    sa.Column("created", sa.DateTime(timezone=True), nullable=False),
    sa.Column("creator", sa.Text, nullable=False),
    sa.Column("due", sa.DateTime(timezone=True)),
    sa.Column("delivered", sa.DateTime(timezone=True)),
    sa.Column("failures", sa.Integer, nullable=False, server_default="0"),
    sa.Column("error", sa.Text),
    sa.Column("dropped", sa.BigInteger, nullable=False, server_default="0"),
)
"""`sealed` holds the secret and the whole URL. `due` is when a worker may next send to it: the end
of a lease or of a back-off. It is NULL once the receiver has said that it is gone."""

deliveries = sa.Table(
    "deliveries",
    metadata,
    sa.Column("id", sa.BigInteger, sa.Identity(), primary_key=True),
    sa.Column("webhook", sa.ForeignKey(webhooks.c.id, ondelete="CASCADE"), nullable=False),
    sa.Column("message", sa.Text, nullable=False),
    sa.Column("body", sa.Text, nullable=False),
    sa.Column("attempts", sa.Integer, nullable=False, server_default="0"),
    sa.Column("expires", sa.DateTime(timezone=True)),
    sa.Index("deliveries_in_turn", "webhook", "attempts", "id"),
)
"""Messages that a receiver has yet to accept. One gets its `expires` at its receiver's failure."""

webhook_cursors = sa.Table(
    "webhook_cursors",
    metadata,
    sa.Column("agent", sa.Integer, primary_key=True),
    sa.Column("position", sa.BigInteger, nullable=False),
)
"""How far each log has been read for webhooks."""

announced = sa.Table(
    "announced",
    metadata,
    sa.Column("agent", sa.Integer, primary_key=True),
    sa.Column("type", sa.Text, primary_key=True),
    sa.Column("occasion", sa.BigInteger, primary_key=True),
)
"""The conditions that webhooks have been told of, among those that no event marks."""

retention_runs = sa.Table(
    "retention_runs",
    metadata,
    sa.Column("agent", sa.Integer, primary_key=True),
    sa.Column("due", sa.DateTime(timezone=True)),
    sa.Column("time", sa.DateTime(timezone=True)),
    sa.Column("outcome", sa.Text),
    sa.Column("bodies", sa.BigInteger),
)
"""When retention next runs, unless it is off or paused, and how its last run went."""

trusted_code = sa.Table(
    "trusted_code",
    metadata,
    sa.Column("agent", sa.Integer, primary_key=True),
    sa.Column("position", sa.BigInteger, primary_key=True),
)
"""The snapshots that an operator has stored. This is no event, so that no bundle can claim it."""
