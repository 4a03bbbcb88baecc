"""Work on the whole database, with its owner's rights: backing up, restoring and compacting."""

from pathlib import Path

import sqlalchemy as sa

from minutebook.daemon.bootstrap import Installation
from minutebook.daemon.tables import requests
from minutebook.events.errors import MinutebookError
from minutebook.events.proofs import files
from minutebook.events.storage import compaction
from minutebook.migrations.restoring import vacated
from minutebook.ops.backups import Archiver
from minutebook.projections.erasure import erasing, ledger


def back_up(installation: Installation, path: Path) -> None:
    """Write a backup. Nothing is migrated, so a new release can back up an old database."""
    with installation.owner().connect() as connection:
        if not connection.scalar(sa.select(sa.func.to_regclass("minutebook.agents"))):
            raise MinutebookError(
                "The database is empty, so there is nothing to back up. "
                "Check MINUTEBOOK_HOME and MINUTEBOOK_DATABASE_URL."
            )
    with files.atomic_write(path) as file:
        _archiver(installation).dump(file)


def restore(installation: Installation, path: Path) -> None:
    archiver = _archiver(installation)
    archiver.check(path)
    ledger.read(installation.settings.home)  # If it is damaged, erased text must not come back.
    with vacated(installation.owner()) as has_role:
        archiver.load(path, grants=has_role)


def compact(installation: Installation) -> None:
    """Rewrite the tables that erasure deletes from, so that their files keep no dead rows."""
    compaction.compact(installation.owner(), (*erasing.TABLES, requests))


def _archiver(installation: Installation) -> Archiver:
    with installation.owner().connect() as connection:
        version = connection.execute(sa.text("SHOW server_version_num")).scalar_one()
    return Archiver(installation.database_url(), int(version) // 10_000)
