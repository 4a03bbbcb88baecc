"""The script behind `ops/run` that builds the locked environment: `bootstrap.py VENV STAMP`.

It runs before anything is installed, so it uses the standard library alone.
"""

import fcntl
import importlib.util
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NoReturn

UV_VERSION = "0.13.15"
OLDEST_UV = (0, 8)

ROOT = Path(__file__).resolve().parent.parent
TOOLS = ROOT / ".venv-tools"


def build(venv: Path, stamp: str) -> None:
    """Bring `venv` up to date. The stamp is written last, so an interrupted build is redone."""
    stamp_file = venv / ".stamp"
    with exclusively():
        usable = is_usable(venv)
        if usable and stamp_file.exists() and stamp_file.read_bytes() == os.fsencode(stamp):
            return  # Another `ops/run` built it while this one waited.
        print(f"Building the environment in {venv}...", flush=True)
        stamp_file.unlink(missing_ok=True)
        uv = find_uv()
        if not usable:
            shutil.rmtree(venv, ignore_errors=True)
            run(uv, "venv", "--quiet", "--python", wanted_python(), venv)
            if not is_usable(venv):
                fail("Minutebook needs Python 3.11 or later. Change UV_PYTHON, or unset it.")
        install(uv, venv)
        stamp_file.write_bytes(os.fsencode(stamp))


def install(uv: Path, venv: Path) -> None:
    # Where Python may not write bytecode, every command would otherwise compile what it imports.
    compiling = os.environ.get("UV_COMPILE_BYTECODE", "").lower() not in ("0", "false")
    options = ["--require-hashes", *(["--compile-bytecode"] if compiling else [])]
    run(uv, "pip", "sync", "--python", venv, *options, "requirements.lock")
    # Without isolation, the build uses the setuptools that the lock pins.
    run(uv, "pip", "install", "--python", venv, "--no-deps", "--no-build-isolation", "-e", ".")
    if compiling:
        run(venv / "bin/python", "-m", "compileall", "-q", *ROOT.glob("src/minutebook/*/"), "src")


@contextmanager
def exclusively() -> Iterator[None]:
    TOOLS.mkdir(exist_ok=True)
    with (TOOLS / "lock").open("ab") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def is_usable(venv: Path) -> bool:
    """Whether its Python still runs, and it was made where it now is: its scripts name the path."""
    check = "import sys; sys.exit(sys.version_info < (3, 11))"
    try:
        subprocess.run([venv / "bin/python", "-I", "-c", check], check=True, capture_output=True)
        activate = os.fsdecode((venv / "bin/activate").read_bytes())
    except (OSError, subprocess.CalledProcessError):
        return False
    return f"VIRTUAL_ENV={unquoted(str(venv))}\n" in unquoted(activate)


def unquoted(shell_text: str) -> str:
    return re.sub(r"""['"\\]""", "", shell_text)


def wanted_python() -> str:
    request = os.environ.get("UV_PYTHON") or sys.executable
    return str(Path(request).absolute()) if "/" in request else request


def find_uv() -> Path:
    """Return the machine's uv if it is recent enough, or else a pinned one that pip installs."""
    if own := shutil.which("uv"):
        answer = subprocess.run([own, "--version"], capture_output=True, text=True).stdout
        if tuple(map(int, re.findall(r"\d+", answer)[:2])) >= OLDEST_UV:
            return Path(own).absolute()
    pinned = TOOLS / f"uv-{UV_VERSION}"
    if not pinned.exists():
        with tempfile.TemporaryDirectory(dir=TOOLS) as draft:
            run(
                *(python_with_pip(Path(draft, "venv")), "-m", "pip", "install", "--quiet"),
                *("--no-user", "--only-binary=:all:", "--target", draft, f"uv=={UV_VERSION}"),
                PIP_REQUIRE_VIRTUALENV="false",
                PIP_DISABLE_PIP_VERSION_CHECK="true",
                PIP_ROOT_USER_ACTION="ignore",
            )
            Path(draft, "bin", "uv").rename(pinned)
    return pinned


def python_with_pip(spare_venv: Path) -> Path:
    if importlib.util.find_spec("pip"):
        return Path(sys.executable)
    if not importlib.util.find_spec("ensurepip"):
        fail("This Python has no pip. Install uv, or your system's python3-venv package.")
    run(sys.executable, "-m", "venv", spare_venv)
    return spare_venv / "bin/python"


def run(*command: str | Path, **variables: str) -> None:
    if subprocess.run(command, cwd=ROOT, env=os.environ | variables).returncode:
        fail(f"{Path(command[0]).name} failed, for the reason above. Fix that, then try again.")


def fail(message: str) -> NoReturn:
    print(message, file=sys.stderr)
    sys.exit(2)


if __name__ == "__main__":
    try:
        build(Path(sys.argv[1]), sys.argv[2])
    except OSError as error:
        fail(f"Cannot build the environment: {error}. Check that {ROOT} is writable and has space.")
    except KeyboardInterrupt:
        sys.exit(130)
