"""The owners of what providers store for the proxy."""

from alembic import op

from minutebook.migrations.upgrade import sql

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.get_bind().exec_driver_sql(sql("0009_owners"))
