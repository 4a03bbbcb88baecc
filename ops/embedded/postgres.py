"""The embedded Postgres: durable, and reachable only through a socket in the home."""

import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil

from minutebook.events.proofs.files import sync_folder
from minutebook.ops.embedded.home import Home
from minutebook.ops.embedded.locks import locked_or_raise
from minutebook.ops.embedded.processes import live_process, script, server_environment
from minutebook.ops.embedded.programs import program
from minutebook.ops.embedded.service import EmbeddedService
from minutebook.ops.errors import SetupError

OWNER = "postgres"
DATABASE = "minutebook"
PORT = 5432  # Only names the socket. It is in the URL so that PGPORT has no say.


class Postgres(EmbeddedService):
    name = "postgres"
    stop_signal = signal.SIGINT  # "Fast shutdown": SIGTERM would wait for every client to leave.
    grace_seconds = 30

    def __init__(self, home: Home) -> None:
        super().__init__(home)
        self.data = home.postgres / "data"
        self.url: str = f"postgresql://{OWNER}@/{DATABASE}?host={home.sockets}&port={PORT}"

    def is_marked(self, process: psutil.Process) -> bool:
        # The mark is the cluster's name, which every backend shows in its title.
        return process.name() == "postgres" and self.home.mark in " ".join(process.cmdline())

    def ensure(self) -> None:
        if os.environ.get("PGHOSTADDR"):  # libpq prefers it to the socket in the URL.
            raise SetupError(
                "PGHOSTADDR would lead away from the embedded Postgres. "
                "Unset it, or set MINUTEBOOK_DATABASE_URL to use that server."
            )
        if self._is_ready():
            return
        with self.lock() as lock:
            if self._is_ready() or (self.main_process() and self.wait_for(self._is_ready)):
                return
            self.stop()  # A killed postmaster's backends would keep a new one from starting.
            if not self.data.exists():
                self._create(lock)
            self._start()

    def _is_ready(self) -> bool:
        from psycopg import pq

        answer = pq.PGconn.ping(f"{self.url}&connect_timeout=5".encode())
        if answer == pq.Ping.NO_ATTEMPT:
            raise SetupError(
                "libpq cannot connect with the PG* variables that are set. Correct or unset them."
            )
        return answer == pq.Ping.OK

    def _create(self, lock: int) -> None:
        """Build the data folder under another name, so that it is either whole or absent."""
        postgres = program("postgres")
        draft = self.data.with_name("draft")
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir(mode=0o700)

        def run(path: Path, *arguments: str, sql: str = "") -> None:
            with self.log.open("wb") as log:
                done = subprocess.run(
                    _not_as_root(draft, path, *arguments),
                    env=server_environment() | {"PGDATA": "draft"},
                    cwd=draft.parent,
                    input=sql.encode(),
                    stdout=log,
                    stderr=log,
                    pass_fds=[lock],  # If this process is killed, the next waits for the child.
                )
            if done.returncode:
                failure = self.failure()
                shutil.rmtree(draft, ignore_errors=True)
                raise failure

        run(
            postgres.with_name("initdb"),
            f"--username={OWNER}",
            "--auth-local=trust",
            "--auth-host=reject",
            "--encoding=UTF8",
            "--locale=C",  # An order that no upgrade of the C library changes under an index.
            f"--lc-ctype={'en_US' if sys.platform == 'darwin' else 'C'}.UTF-8",
            "--data-checksums",
        )
        run(
            postgres,
            *("--single", "-c", "exit_on_error=on", "postgres"),
            sql=f"CREATE DATABASE {DATABASE}",
        )
        draft.rename(self.data)
        sync_folder(self.data.parent)

    def _start(self) -> None:
        settings = {
            "cluster_name": self.home.mark,
            "listen_addresses": "",
            "port": PORT,
            "unix_socket_directories": self.home.sockets,
            "unix_socket_permissions": "0700",
            "max_connections": 200,
            "shared_buffers": "512MB",  # Holds the graph of 100,000 items. It is taken as needed.
            "timezone": "UTC",
            "log_checkpoints": "off",
        }
        options = [f"--{name}={value}" for name, value in settings.items()]
        postgres = program("postgres", postgres_major=self._major_version())
        with self._claim_data() as claim:
            command = _not_as_root(self.data, postgres, "-D", str(self.data), *options)
            self.spawn(command, server_environment(), locks=[claim])
        if not self.wait_for(self._is_ready):
            raise self.failure()

    def _major_version(self) -> int:
        try:
            return int((self.data / "PG_VERSION").read_text())
        except (FileNotFoundError, ValueError):
            raise SetupError(
                f"{self.data} is damaged: it has no readable PG_VERSION. "
                "Restore it from a backup, or move it away to start empty."
            ) from None

    @contextmanager
    def _claim_data(self) -> Iterator[int]:
        """Check that no server uses the data, and remove the lock files that a dead one left.

        Postgres would trust them if their pid has been reused. The server and its backends
        inherit the claim, so it also shows one that runs in another container.
        """
        in_use = SetupError(
            f"{self.data} is in use by a Postgres that does not answer here. "
            "Stop it where it was started, then try again."
        )
        pid_file = self.data / "postmaster.pid"
        with suppress(psutil.Error):
            by_hand = live_process(pid_file)
            if by_hand and by_hand.name() == "postgres" and self.data.samefile(by_hand.cwd()):
                raise in_use
        with ExitStack() as stack:
            try:
                claim = stack.enter_context(locked_or_raise(self.data.with_name("claim")))
            except BlockingIOError:
                raise in_use from None
            pid_file.unlink(missing_ok=True)
            (self.home.run / f".s.PGSQL.{PORT}.lock").unlink(missing_ok=True)
            yield claim


def _not_as_root(data: Path, path: Path, *arguments: str) -> list[str]:
    if os.geteuid() != 0:
        return [str(path), *arguments]
    if sys.platform != "linux":
        raise SetupError("Postgres refuses to run as root. Run this as an ordinary user.")
    return script("unprivileged.py", str(data), str(path), *arguments)
