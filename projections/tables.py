"""The projected tables. They hold structure and no text, and a rebuild recreates every row."""

from typing import Any

import sqlalchemy as sa

from minutebook.events.storage.tables import metadata

OPEN = 2**31 - 1
"""The `until` of a span that is still in force."""

versions = sa.Table(
    "versions",
    metadata,
    sa.Column("agent", sa.Integer, primary_key=True),
    sa.Column("version", sa.Integer, primary_key=True),
    sa.Column("position", sa.BigInteger, nullable=False),
)

spans = sa.Table(
    "spans",
    metadata,
    sa.Column("agent", sa.Integer, primary_key=True),
    sa.Column("key", sa.Text, primary_key=True),
    sa.Column("until", sa.Integer, primary_key=True),
    sa.Column("since", sa.Integer, nullable=False),
    sa.Column("kind", sa.Text, nullable=False),
    sa.Column("revision", sa.BigInteger),
    sa.Column("stats", sa.LargeBinary, nullable=False),
    sa.Index("spans_by_since", "agent", "since"),
    sa.Index("spans_by_revision", "agent", "revision", "since"),
    sa.Index("spans_by_kind", "agent", "kind", "until"),
)
"""An item's state over versions [since, until). With no revision, the item is absent."""


def _point(agent: sa.ColumnElement[Any], version: sa.ColumnElement[Any]) -> sa.ColumnElement[Any]:
    """Map (agent, version) to one number, so that one range index serves all agents."""
    return sa.cast(agent, sa.BigInteger) * sa.literal_column("4294967296") + version


_LIFETIME = sa.func.int8range(
    _point(spans.c.agent, spans.c.since), _point(spans.c.agent, spans.c.until)
)
sa.Index(
    "spans_by_lifetime",
    _LIFETIME,
    postgresql_using="gist",
    postgresql_where=spans.c.revision.is_not(None),
)


def in_force(agent: int, version: int) -> sa.ColumnElement[bool]:
    """Return the condition that a span holds an item of that version."""
    point = _point(sa.literal(agent), sa.literal(version))
    return spans.c.revision.is_not(None) & _LIFETIME.bool_op("@>")(point)


marks = sa.Table(
    "marks",
    metadata,
    sa.Column("agent", sa.Integer, primary_key=True),
    sa.Column("mark", sa.Text, primary_key=True),
    sa.Column("target", sa.Text(collation="C"), primary_key=True),
)
"""Named sets, such as the items that are pinned. `fold.Mark` lists them."""

tallies = sa.Table(
    "tallies",
    metadata,
    sa.Column("agent", sa.Integer, primary_key=True),
    sa.Column("version", sa.Integer, primary_key=True),
    sa.Column("key", sa.Text, primary_key=True),
    sa.Column("tried", sa.BigInteger, nullable=False),
    sa.Column("missed", sa.BigInteger, nullable=False),
)
"""The predictions and misses of each version, and of each of its items, after adoption."""

spending = sa.Table(
    "spending",
    metadata,
    sa.Column("agent", sa.Integer, primary_key=True),
    sa.Column("calls", sa.BigInteger, nullable=False),
    sa.Column("input_tokens", sa.BigInteger, nullable=False),
    sa.Column("output_tokens", sa.BigInteger, nullable=False),
    # A whole number, so that a rebuild comes to the same sum in whatever batches it adds.
    sa.Column("nanodollars", sa.Numeric, nullable=False),
)

PROJECTED = (versions, spans, marks, tallies, spending)

usage_totals = sa.Table(
    "usage_totals",
    metadata,
    sa.Column("agent", sa.Integer, primary_key=True),
    sa.Column("position", sa.BigInteger, primary_key=True),
    sa.Column("tokens", sa.BigInteger, nullable=False),
    sa.Column("nanodollars", sa.Numeric, nullable=False),
    sa.Column("unpriced", sa.BigInteger, nullable=False),
)
"""A cache of what learning's model calls had used in all, up to and including each one."""

aliases = sa.Table(
    "aliases",
    metadata,
    sa.Column("agent", sa.Integer, primary_key=True),
    sa.Column("normal_key", sa.Text, primary_key=True),
    sa.Column("key", sa.Text, primary_key=True),
)
"""The keys of items whose names are not stored in their normal form. See `spellings`."""

verifications = sa.Table(
    "verifications",
    metadata,
    sa.Column("agent", sa.Integer, primary_key=True),
    sa.Column("time", sa.DateTime(timezone=True), nullable=False),
    sa.Column("events", sa.BigInteger, nullable=False),
    sa.Column("ok", sa.Boolean, nullable=False),
)
"""Each log's last verification. It is not folded from the log, so a rebuild leaves it."""
