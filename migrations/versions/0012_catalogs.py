"""What a process needs to keep a copy of the search index."""

from alembic import op

from minutebook.migrations.upgrade import sql

revision = "0012"
down_revision = "0011"


def upgrade() -> None:
    op.get_bind().exec_driver_sql(sql("0012_catalogs"))
