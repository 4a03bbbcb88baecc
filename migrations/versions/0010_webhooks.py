"""Webhooks and their deliveries, and the schedule of retention."""

from alembic import op

from minutebook.migrations.upgrade import sql

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    op.get_bind().exec_driver_sql(sql("0010_webhooks"))
