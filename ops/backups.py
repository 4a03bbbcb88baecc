"""Backups are Postgres's own archives of one schema, so `pg_restore` reads them without us."""

import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from psycopg.conninfo import conninfo_to_dict, make_conninfo

from minutebook.ops.embedded.programs import postgres_client
from minutebook.ops.errors import SetupError, cause_in

_OURS = re.compile(rb"TABLE DATA minutebook alembic_version ")


@dataclass(frozen=True)
class Archiver:
    url: str
    major: int
    """The server's version. Its tools refuse a newer server, and write SQL that an older lacks."""

    def dump(self, file: IO[bytes]) -> None:
        """One moment of the database, taken while it goes on working."""
        # Unless it is named, pg_dump can only append to it, and cannot fill in the index.
        output = "--file=/dev/stdout", "--no-sync"
        done = self._run("pg_dump", "--format=custom", "--schema=minutebook", *output, stdout=file)
        if done.returncode:
            raise SetupError(f"The backup failed, and no file was written: {_cause(done)}.")

    def check(self, path: Path) -> None:
        with path.open("rb") as file:
            listing = subprocess.run(
                [postgres_client("pg_restore", self.major), "--list"],
                stdin=file,
                capture_output=True,
            )
        if b"unsupported version" in listing.stderr:
            raise SetupError(
                f"{path} is from a newer Postgres than this one, {self.major}. "
                "Restore it on the version that it came from, or a later one."
            )
        if not _OURS.search(listing.stdout):
            raise SetupError(
                f"{path} is not a backup, or not all of one. "
                "Give a file as `minutebook backup` wrote it. For a bundle, use `import`."
            )

    def load(self, path: Path, *, grants: bool) -> None:
        """All or nothing. Whoever restores becomes the owner."""
        options = ["--single-transaction", "--no-owner", *([] if grants else ["--no-privileges"])]
        done = self._run("pg_restore", *options, str(path.absolute()))
        if done.returncode:
            raise SetupError(
                f"Nothing was restored from {path}: {_cause(done)}. "
                "If the file is damaged, try another copy."
            )

    def _run(
        self, tool: str, *arguments: str, stdout: IO[bytes] | int = subprocess.DEVNULL
    ) -> subprocess.CompletedProcess[bytes]:
        options = conninfo_to_dict(re.sub(r"^(postgresql)\+\w+", r"\1", self.url))
        # Every user of the machine can read a command's arguments, but not its environment.
        password = options.pop("password", None)
        target = f"--dbname={make_conninfo('', **options)}"
        return subprocess.run(
            [postgres_client(tool, self.major), "--no-password", target, *arguments],
            env=os.environ | ({"PGPASSWORD": str(password)} if password else {}),
            stdin=subprocess.DEVNULL,
            stdout=stdout,
            stderr=subprocess.PIPE,
        )


def _cause(done: subprocess.CompletedProcess[bytes]) -> str:
    return re.sub(r"^pg_\w+: error: ", "", cause_in(done.stderr.decode(errors="replace")))
