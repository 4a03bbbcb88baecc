"""A script that installs conda-forge packages: `conda.py PREFIX SPEC...`.

It runs in a process of its own because rattler starts threads, which a caller that later forks
cannot afford, and needs an event loop, which the caller may already be running.
"""

import asyncio
import sys
import tempfile
from pathlib import Path


async def install(prefix: Path, specs: list[str]) -> None:
    import rattler

    with tempfile.TemporaryDirectory(dir=prefix) as downloads:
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
