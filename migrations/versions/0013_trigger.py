"""A cheaper condition for the trigger that runs on every append."""

from alembic import op

from minutebook.migrations.upgrade import sql

revision = "0013"
down_revision = "0012"


def upgrade() -> None:
    op.get_bind().exec_driver_sql(sql("0013_trigger"))
