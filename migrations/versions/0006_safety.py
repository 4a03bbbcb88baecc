"""Sealed secrets, heartbeats, erasure by index, clock setbacks, normal spellings and budgets."""

from alembic import op

from minutebook.migrations.upgrade import sql

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    for part in ("sealing", "calls", "erasure", "setbacks", "spellings", "budgets"):
        op.get_bind().exec_driver_sql(sql(f"0006_{part}"))
