"""Finds the programs that Minutebook runs: the machine's own if they fit, else conda-forge's."""

import os
import platform
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import platformdirs

from minutebook.ops.embedded.locks import locked
from minutebook.ops.embedded.processes import SCRIPTS
from minutebook.ops.errors import SetupError, cause_in, writing_to

POSTGRES = ("postgresql=18.6", "pgvector=0.8.1")
VALKEY = ("valkey-server=9.1.0",)
BUBBLEWRAP = ("bubblewrap=0.11.1",)

OLDEST_POSTGRES = (15,)
OLDEST_PGVECTOR = (0, 8)
OLDEST_REDIS = (6, 2)
OLDEST_BUBBLEWRAP = (0, 8)

_POSTGRES_PROGRAMS = ("postgres", "initdb", "psql", "pg_ctl", "pg_dump", "pg_restore", "pgbench")
# Where Debian, Red Hat and Homebrew keep the server, which is seldom on the PATH.
_POSTGRES_FOLDERS = (
    "usr/lib/postgresql/*/bin",
    "usr/pgsql-*/bin",
    "opt/homebrew/opt/postgresql@*/bin",
    "usr/local/opt/postgresql@*/bin",
)


def program(name: str, *, postgres_major: int | None = None) -> Path:
    """Return the path of `valkey-server`, `bwrap` or a Postgres program. Install it if need be.

    `postgres_major` is the version that an existing data folder demands.
    """
    if name in _POSTGRES_PROGRAMS:
        return _postgres_folder(postgres_major) / name
    if name == "valkey-server":
        own = _on_path(name, OLDEST_REDIS) or _on_path("redis-server", OLDEST_REDIS)
        return own or _installed(VALKEY) / name
    if name == "bwrap":
        if sys.platform != "linux":
            raise SetupError(
                "The sandbox needs bubblewrap, which runs only on Linux. Use a Linux machine, "
                "or set MINUTEBOOK_SANDBOX=unsafe-none to run generated code unconfined."
            )
        return _on_path(name, OLDEST_BUBBLEWRAP) or _installed(BUBBLEWRAP) / name
    raise ValueError(f"no package is known to provide {name!r}")


def postgres_client(name: str, major: int) -> Path:
    """Return the path of a tool such as `pg_dump`, of one major version."""
    folders = [*map(Path, os.get_exec_path()), *_machine_postgres_folders()]
    for path in ((folder / name).absolute() for folder in folders):
        if _version(_run(path, "--version"))[:1] == (major,):
            return path
    return _conda_postgres(major) / name


def _on_path(name: str, oldest: tuple[int, ...]) -> Path | None:
    path = shutil.which(name)
    return Path(path).absolute() if path and _version(_run(path, "--version")) >= oldest else None


def _postgres_folder(major: int | None) -> Path:
    for folder in _machine_postgres_folders():
        version = _version(_run(folder / "postgres", "--version"))
        wanted = version >= OLDEST_POSTGRES if major is None else version[:1] == (major,)
        if wanted and (folder / "initdb").exists() and _pgvector(folder) >= OLDEST_PGVECTOR:
            return folder
    return _conda_postgres(major)


def _conda_postgres(major: int | None) -> Path:
    if major is None or major == _version(POSTGRES[0])[0]:
        return _installed(POSTGRES)
    return _installed((f"postgresql={major}", "pgvector=0.8"))


def _machine_postgres_folders() -> Iterator[Path]:
    if path := shutil.which("postgres"):
        yield Path(path).resolve().parent
    for pattern in _POSTGRES_FOLDERS:
        yield from sorted(Path("/").glob(pattern), reverse=True)


def _pgvector(folder: Path) -> tuple[int, ...]:
    try:
        shared = _run(folder / "pg_config", "--sharedir")
        control = Path("/", shared, "extension", "vector.control").read_text()
    except OSError:
        return ()
    return _version(control.partition("default_version")[2])


def _run(path: str | Path, option: str) -> str:
    """Return what a program prints for an option, or "" if it does not run."""
    try:
        answer = subprocess.run(
            [path, option], stdin=subprocess.DEVNULL, capture_output=True, timeout=30, check=True
        )
    except (OSError, subprocess.SubprocessError):
        return ""
    return os.fsdecode(answer.stdout).strip()


def _version(text: str) -> tuple[int, ...]:
    found = re.search(r"\d+(\.\d+)*", text)
    return tuple(map(int, found[0].split("."))) if found else ()


def _installed(specs: tuple[str, ...]) -> Path:
    """Return the `bin` folder of these packages in the user's cache, and install them once."""
    cache = platformdirs.user_cache_path("minutebook") / f"{sys.platform}-{platform.machine()}"
    prefix = cache / "+".join(specs).replace("=", "-")
    # Packages have their prefix written into them, so a draft cannot be renamed into place.
    complete = prefix / ".complete"
    with writing_to(cache, "XDG_CACHE_HOME"):
        if not complete.exists():
            cache.mkdir(parents=True, exist_ok=True)
            with locked(cache / f"{prefix.name}.lock") as lock:
                if not complete.exists():
                    _install(prefix, specs, lock)
                    complete.touch()
    return prefix / "bin"


def _install(prefix: Path, specs: tuple[str, ...], lock: int) -> None:
    names = " and ".join(spec.replace("=", " ") for spec in specs)
    print(f"Installing {names} from conda-forge (first use only)...", file=sys.stderr, flush=True)
    shutil.rmtree(prefix, ignore_errors=True)
    prefix.mkdir()
    done = subprocess.run(
        [sys.executable, "-P", SCRIPTS / "conda.py", prefix, *specs],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        pass_fds=[lock],  # If this process is killed, the next waits for the child.
    )
    if done.returncode:
        shutil.rmtree(prefix, ignore_errors=True)
        raise SetupError(
            f"Cannot install {names} from conda-forge: "
            f"{cause_in(done.stderr.decode(errors='replace')).removeprefix('error: ')}. "
            f"Check the network and the space in {prefix.parent}, or put your own on the PATH."
        )
