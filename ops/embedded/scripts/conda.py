"""A script that installs conda-forge packages: `conda.py PREFIX SPEC...`.

It runs in a process of its own because rattler starts threads, which a caller that later forks
cannot afford, and needs an event loop, which the caller may already be running.
"""

import asyncio
import shutil
import subprocess
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

RATTLER = "py-rattler==0.30.0"


def fetch_rattler(folder: Path) -> None:
    """Put a copy on this process's path. The base install leaves it out, since it is large."""
    if find_spec("pip"):
        installer = [sys.executable, "-m", "pip", "install", "--no-user"]
    elif uv := shutil.which("uv"):
        installer = [uv, "pip", "install", "--python", sys.executable]
    else:
        raise RuntimeError("that needs pip, uv or Minutebook's `conda` extra")
    command = [*installer, "--quiet", "--only-binary=:all:", "--target", str(folder), RATTLER]
    if subprocess.run(command, capture_output=True).returncode:
        raise RuntimeError(f"cannot fetch {RATTLER}, which Minutebook's `conda` extra also brings")
    sys.path.append(str(folder))


async def install(prefix: Path, specs: list[str]) -> None:
    with tempfile.TemporaryDirectory(dir=prefix) as downloads:
        if not find_spec("rattler"):
            fetch_rattler(Path(downloads, "installer"))
        import rattler

        records = await rattler.solve(
            ["conda-forge"],
            specs,
            gateway=rattler.Gateway(cache_dir=Path(downloads, "index")),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        await rattler.install(
            records, prefix, cache_dir=Path(downloads, "packages"), show_progress=False
        )


if __name__ == "__main__":
    try:
        asyncio.run(install(Path(sys.argv[1]), sys.argv[2:]))
    except Exception as error:  # noqa: BLE001 (rattler's errors share no base class)
        sys.exit("error: " + " ".join(str(error).rpartition("Caused by:")[2].split()))
