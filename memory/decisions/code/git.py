"""Reads the git commit that a project is at."""

import os
import subprocess
from collections.abc import Collection
from pathlib import Path

_TIMEOUT = 10


def state(folder: Path, files: Collection[Path]) -> tuple[str, bool] | tuple[None, None]:
    """Return the commit, and whether a tracked file differs or one of `files` is untracked."""
    try:
        commit = _git(folder, "rev-parse", "HEAD").strip()
        changed = _git(folder, "status", "--porcelain", "--untracked-files=no")
        untracked = _git(folder, "ls-files", "-z", "--others", "--exclude-standard").split("\0")
    except (OSError, subprocess.SubprocessError):
        return None, None
    return commit, bool(changed) or any(folder / path in files for path in untracked)


def _git(folder: Path, *arguments: str) -> str:
    command = ["git", "--no-optional-locks", *arguments]
    done = subprocess.run(command, cwd=folder, capture_output=True, check=True, timeout=_TIMEOUT)
    return os.fsdecode(done.stdout)
