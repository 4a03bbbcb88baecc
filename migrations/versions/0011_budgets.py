"""Running totals of learning's model calls, and what is reserved for calls under way."""

from alembic import op

from minutebook.migrations.upgrade import sql

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    op.get_bind().exec_driver_sql(sql("0011_budgets"))
