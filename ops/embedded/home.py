"""The folders of a home. Only the owner may enter them, which is what guards the sockets."""

import hashlib
import os
import re
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from minutebook.ops.errors import SetupError, writing_to

# A socket's path holds 103 bytes on macOS, and Postgres adds "/.s.PGSQL.5432". Other characters
# than these mean something to libpq, to Postgres's settings or to Celery's URL parser.
_FIT_FOR_SOCKETS = re.compile(r"[A-Za-z0-9/._-]{1,89}")


class Home:
    def __init__(self, path: Path) -> None:
        self.path = path.resolve()
        self.run = self.path / "run"
        self.logs = self.path / "logs"
        self.postgres = self.path / "postgres"
        self.mark = "minutebook-" + hashlib.sha256(bytes(self.path)).hexdigest()[:16]
        """A marker that this home's processes carry, to tell them from all others."""
        # Not TMPDIR: it can be long itself, and every command must arrive at the same URL.
        self._link = Path(f"/tmp/minutebook-{os.geteuid()}", self.mark)
        self.sockets = self.run if _FIT_FOR_SOCKETS.fullmatch(str(self.run)) else self._link
        """A short, plain name for `run`. The sockets stay in the home if the link is wiped."""

    def prepare(self) -> None:
        """Create whatever is missing."""
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        for folder in (self.run, self.logs, self.postgres):
            make_private(folder, "Run this as that user, or set MINUTEBOOK_HOME to another folder")
        if self.sockets == self._link:
            make_private(self._link.parent, "Remove it, or set MINUTEBOOK_HOME to a short path")
            with suppress(FileExistsError):
                self._link.symlink_to(self.run)

    @contextmanager
    def prepared(self) -> Iterator[None]:
        """Prepare the home, and explain any failure to write to it in this block."""
        with writing_to(self.path, "MINUTEBOOK_HOME"):
            self.prepare()
            yield

    def remove_link(self) -> None:
        if self.sockets == self._link:
            self._link.unlink(missing_ok=True)


def make_private(folder: Path, remedy: str) -> None:
    folder.mkdir(mode=0o700, exist_ok=True)
    found = folder.lstat()
    if found.st_uid != os.geteuid():
        raise SetupError(f"{folder} belongs to another user (uid {found.st_uid}). {remedy}.")
    if stat.S_IMODE(found.st_mode) != 0o700:
        folder.chmod(0o700)
