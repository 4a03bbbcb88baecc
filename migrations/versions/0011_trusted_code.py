"""The stored code that a worker may run for a server."""

from alembic import op

from minutebook.migrations.upgrade import sql

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    op.get_bind().exec_driver_sql(sql("0011_trusted_code"))
