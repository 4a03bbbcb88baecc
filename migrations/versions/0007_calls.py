"""An index for the latest call of a decision, and the heartbeats of running effects."""

from alembic import op

from minutebook.migrations.upgrade import sql

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.get_bind().exec_driver_sql(sql("0007_calls"))
