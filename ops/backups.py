"""Backups are Postgres's own archives of one schema, so `pg_restore` reads them without us."""

import os
import re
import subprocess
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from psycopg.conninfo import conninfo_to_dict, make_conninfo

from minutebook.ops.embedded.programs import postgres_client
from minutebook.ops.errors import SetupError, cause_in

_OURS = re.compile(rb"TABLE DATA minutebook alembic_version ")
_PGVECTOR_SCHEMA = re.compile(rb'(?:\w+|"[^"]+")(?=\.halfvec)')
_FIND_PGVECTOR = (
    b"SELECT extnamespace::regnamespace AS pgvector FROM pg_extension "
    b"WHERE extname = 'vector' \\gset\n"
)


@dataclass(frozen=True)
class Archiver:
    url: str
    major: int
    """The server's major version. The tools must match it, to read it and to write its SQL."""

    def dump(self, file: IO[bytes]) -> None:
        """Write a consistent snapshot of the database, while it goes on serving."""
        # Unless it is named, pg_dump can only append to it, and cannot fill in the index.
        output = "--file=/dev/stdout", "--no-sync"
        options = "--format=custom", "--schema=minutebook", *output
        dump = self._start("pg_dump", *options, stdout=file, stderr=subprocess.PIPE)
        _, errors = dump.communicate()
        if dump.returncode:
            raise SetupError(f"The backup failed, and no file was written: {_cause(errors)}.")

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
        """Restore an archive in one transaction. The restoring user becomes the owner."""
        options = ["--single-transaction", "--no-owner", *([] if grants else ["--no-privileges"])]
        # The script ends in COMMIT, so one that is cut short changes nothing.
        options += ["--file=-", str(path.absolute())]
        command = [str(postgres_client("pg_restore", self.major)), *options]
        with (
            tempfile.TemporaryFile() as errors,
            subprocess.Popen(command, stdout=subprocess.PIPE, stderr=errors) as script,
        ):
            strictly = "--no-psqlrc", "--set=ON_ERROR_STOP=1", "--set=VERBOSITY=terse"
            psql = self._start(
                "psql", *strictly, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, stderr=errors
            )
            assert script.stdout
            assert psql.stdin
            with suppress(BrokenPipeError), psql:
                psql.stdin.writelines(_with_local_pgvector(script.stdout))
            if psql.wait() or script.wait():
                errors.seek(0)
                raise SetupError(
                    f"Nothing was restored from {path}: {_cause(errors.read())}. "
                    "If the file is damaged, try another copy."
                )

    def _start(self, tool: str, *arguments: str, **streams: Any) -> "subprocess.Popen[bytes]":
        options = conninfo_to_dict(re.sub(r"^(postgresql)\+\w+", r"\1", self.url))
        # Every user of the machine can read a command's arguments, but not its environment.
        password = options.pop("password", None)
        target = f"--dbname={make_conninfo('', **options)}"
        return subprocess.Popen(
            [postgres_client(tool, self.major), "--no-password", target, *arguments],
            env=os.environ | ({"PGPASSWORD": str(password)} if password else {}),
            **streams,
        )


def _with_local_pgvector(script: Iterable[bytes]) -> Iterator[bytes]:
    """Rewrite a dump to use this server's schema for pgvector, and not the original's."""
    yield _FIND_PGVECTOR
    in_data = False
    for line in script:
        yield line if in_data else _PGVECTOR_SCHEMA.sub(b" :pgvector", line)
        in_data = line != b"\\.\n" if in_data else line.startswith(b"COPY ")


def _cause(errors: bytes) -> str:
    return re.sub(r"^(pg_\w+|psql): error: ", "", cause_in(errors.decode(errors="replace")))
