"""The log's tables. `migrations/` creates them, with the triggers and grants that guard them."""

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import ARRAY

SCHEMA = "minutebook"
metadata = sa.MetaData(schema=SCHEMA)

STEP_TYPES = ("call.made", "decision.closed", "decision.resumed")
STEPS = f"type IN {STEP_TYPES}"
"""The condition that an event is a step in the course of a decision."""

agents = sa.Table(
    "agents",
    metadata,
    sa.Column("id", sa.Integer, sa.Identity(), primary_key=True),
    sa.Column("name", sa.Text, nullable=False, unique=True),
    sa.Column("uuid", sa.Uuid, nullable=False, unique=True),
    sa.Column("family", sa.Uuid, nullable=False),
    sa.Column("parent", sa.ForeignKey("agents.id")),
    sa.Column("forked_at", sa.BigInteger, nullable=False),
    sa.Index("agents_by_family", "family"),
)

heads = sa.Table(
    "heads",
    metadata,
    sa.Column("agent", sa.ForeignKey(agents.c.id), primary_key=True),
    sa.Column("origin", sa.Uuid, nullable=False),
    sa.Column("size", sa.BigInteger, nullable=False),
    sa.Column("time", sa.DateTime(timezone=True), nullable=False),
    sa.Column("setbacks", ARRAY(sa.BigInteger), nullable=False, server_default="{}"),
)

events = sa.Table(
    "events",
    metadata,
    sa.Column("agent", sa.Integer, primary_key=True),
    sa.Column("type_version", sa.Integer, nullable=False),
    sa.Column("position", sa.BigInteger, primary_key=True),
    sa.Column("time", sa.DateTime(timezone=True), nullable=False),
    sa.Column("cause", sa.BigInteger),
    sa.Column("origin", sa.Uuid, nullable=False),
    sa.Column("type", sa.Text, nullable=False),
    sa.Column("actor", sa.Text, nullable=False),
    sa.Column("trace_id", sa.LargeBinary),
    sa.Column("facts", sa.LargeBinary, nullable=False),
    sa.Column("body_hash", sa.LargeBinary),
    sa.Column("leaf_hash", sa.LargeBinary, nullable=False),
    sa.Index("events_by_type", "agent", "type", "position"),
    sa.Index("events_by_cause", "agent", "cause", postgresql_where=sa.text("cause IS NOT NULL")),
    sa.Index("events_by_step", "agent", "cause", "position", postgresql_where=sa.text(STEPS)),
)

bodies = sa.Table(
    "bodies",
    metadata,
    sa.Column("agent", sa.Integer, primary_key=True),
    sa.Column("position", sa.BigInteger, primary_key=True),
    sa.Column("salt", sa.LargeBinary, nullable=False),
    sa.Column("subjects", ARRAY(sa.LargeBinary)),
    sa.Column("data", sa.LargeBinary, nullable=False),
    sa.Index(
        "bodies_by_subject",
        "subjects",
        postgresql_using="gin",
        postgresql_where=sa.text("subjects IS NOT NULL"),
    ),
)

subjects = sa.Table(
    "subjects",
    metadata,
    sa.Column("family", sa.Uuid, primary_key=True),
    sa.Column("token", sa.LargeBinary, primary_key=True),
    sa.Column("salt", sa.LargeBinary, nullable=False),
    sa.Column("name", sa.Text, nullable=False),
    # A hash index keeps no copy of the names that it finds.
    sa.Index("subjects_by_name", sa.text("minutebook.normal_name(name)"), postgresql_using="hash"),
)

parts = sa.Table(
    "parts",
    metadata,
    sa.Column("id", sa.BigInteger, sa.Identity(always=True), primary_key=True),
    sa.Column("agent", sa.Integer, nullable=False),
    sa.Column("hash", sa.LargeBinary, nullable=False),
    sa.Column("data", sa.LargeBinary, nullable=False),
    sa.UniqueConstraint("agent", "hash"),
)

assemblies = sa.Table(
    "assemblies",
    metadata,
    sa.Column("agent", sa.Integer, primary_key=True),
    sa.Column("position", sa.BigInteger, primary_key=True),
    sa.Column("parts", ARRAY(sa.BigInteger), nullable=False),
)

general_texts = sa.Table(
    "general_texts",
    metadata,
    sa.Column("agent", sa.Integer, primary_key=True),
    sa.Column("position", sa.BigInteger, primary_key=True),
)
"""Revisions, and reasons for changing memory, that have no subject. A trigger lists them."""

decision_keys = sa.Table(
    "decision_keys",
    metadata,
    sa.Column("agent", sa.Integer, primary_key=True),
    sa.Column("position", sa.BigInteger, primary_key=True),
    sa.Column("hash", sa.Text, nullable=False),
    sa.Column("sealed", sa.Text),
    sa.Index("decision_keys_by_hash", "hash"),
)
"""Finds a decision by its key. It lies outside the envelope, so that erasure can change it."""

_LISTED = r"""substring(encode(facts, 'escape'), '"{}":\[([0-9,]*)')""".format
CITED = f"string_to_array(coalesce({_LISTED('derived_from')}, {_LISTED('evidence')}), ',')"
CITING = "type IN ('revision.written', 'proposal.made')"
events.append_constraint(
    sa.Index(
        "events_by_citation",
        sa.literal_column(CITED),
        postgresql_using="gin",
        postgresql_where=sa.text(CITING),
    )
)

FIRST = r"""CAST(substring(encode(facts, 'escape'), '"first":([0-9]+)') AS bigint)"""
SCORE = r"""CAST(substring(encode(facts, 'escape'), '"score":([-+.e0-9]+)') AS numeric)"""
SCORING = "type IN ('feedback.given', 'conversation.scored')"
VERSION = r"""CAST(substring(encode(facts, 'escape'), '"version":([0-9]+)') AS bigint)"""
DECIDING = "type IN ('decision.made', 'decision.opened')"
sa.Index(
    "events_by_version",
    events.c.agent,
    sa.literal_column(VERSION),
    events.c.position,
    postgresql_where=sa.text(DECIDING),
)
sa.Index(
    "events_by_conversation",
    events.c.agent,
    sa.literal_column(FIRST),
    postgresql_where=sa.text("type = 'decision.opened'"),
)
sa.Index(
    "events_by_score", events.c.agent, sa.literal_column(SCORE), postgresql_where=sa.text(SCORING)
)

histories = sa.Table(
    "histories",
    metadata,
    sa.Column("agent", sa.Integer, primary_key=True),
    sa.Column("position", sa.BigInteger, primary_key=True),
    sa.Column("digest", sa.Text, primary_key=True),
    sa.Index("histories_by_digest", "digest"),
)
"""A cache of the histories that decisions left. If one is lost, a new conversation starts."""

sealing_keys = sa.Table(
    "sealing_keys",
    metadata,
    sa.Column("generation", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("public_key", sa.LargeBinary, nullable=False),
)
"""The public sealing keys. The latest seals new secrets. The private halves are in a file."""
