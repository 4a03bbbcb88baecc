"""The public halves of the keys that seal secrets."""

from alembic import op

from minutebook.migrations.upgrade import sql

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.get_bind().exec_driver_sql(sql("0006_sealing"))
