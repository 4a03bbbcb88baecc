"""Indexes that find subjects and items by the normal form of their names; new search terms."""

from alembic import op

from minutebook.migrations.upgrade import sql

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    op.get_bind().exec_driver_sql(sql("0010_spellings"))
