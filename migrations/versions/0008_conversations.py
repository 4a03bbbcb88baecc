"""Indexes of conversations and scores, and keys for the proxy."""

from alembic import op

from minutebook.migrations.upgrade import sql

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.get_bind().exec_driver_sql(sql("0008_conversations"))
