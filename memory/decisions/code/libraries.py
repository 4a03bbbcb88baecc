"""Tells installed libraries from a project's own code, and finds their versions."""

import os
import platform
import sys
from collections.abc import Collection, Iterable
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path

from packaging.utils import canonicalize_name

from minutebook.memory.decisions.code.snapshot import Snapshot

OURS = "minutebook"
SITE_FOLDERS = frozenset({"site-packages", "dist-packages"})

_STANDARD = os.path.dirname(os.__file__) + os.sep  # noqa: PTH120
_NEVER_OWN = (OURS, "sitecustomize", "usercustomize")


def is_own(module: str, file: object, packages: Collection[str]) -> bool:
    """Whether a module is a project's own. `packages` are, even where they are installed."""
    top = module.partition(".")[0]
    if not isinstance(file, str) or top in _NEVER_OWN:
        return False
    return top in packages or not is_installed(top, file)


@cache
def is_installed(top: str, file: str) -> bool:
    """Whether a file of a top-level package is Python's, or an installer put it there."""
    path = Path(file)
    if file.startswith(_STANDARD) or SITE_FOLDERS.intersection(path.parts):
        return True
    # `pip install --target` leaves libraries in any folder, even beside the project's modules.
    entries = (entry for entry in (path, *path.parents) if entry.name.partition(".")[0] == top)
    return any(top in _distributions(str(entry.parent)) for entry in entries)


def versions(packages: Iterable[str]) -> dict[str, str]:
    """Return the versions of Minutebook, of these packages' libraries, and of all they require."""
    wanted = set(packages) - sys.stdlib_module_names - {OURS}
    providers = [_distributions(folder) for folder in sys.path] if wanted else []
    used = (
        library.name
        for provided in providers
        for package in wanted
        for library in provided.get(package, ())
    )
    names = sorted({OURS, *with_requirements(used)})
    return {name: version for name in names if (version := _loaded_version(name))}


def with_requirements(libraries: Iterable[str]) -> set[str]:
    """Return the names of some libraries and of all that they require, except Minutebook."""
    pending: list[tuple[str, str]] = [(canonicalize_name(name), "") for name in libraries]
    seen = set()
    while pending:
        if (needed := pending.pop()) not in seen and needed[0] != OURS:
            seen.add(needed)
            pending += _requirements(*needed)
    return {name for name, _ in seen}


def library_changes(snapshot: Snapshot) -> list[str]:
    """Describe how Python and the libraries differ from a snapshot's, one line for each."""
    compared = [(name, then, _version(name)) for name, then in snapshot.libraries.items()]
    if snapshot.python:
        compared.insert(0, ("Python", snapshot.python, platform.python_version()))
    return [
        f"{name} {then}, now {now or 'not installed'}"
        for name, then, now in compared
        if then != now
    ]


def _version(name: str) -> str | None:
    try:
        return metadata.version(name)
    except (metadata.PackageNotFoundError, ValueError):
        return None


_loaded_version = cache(_version)
"""Cached, because an upgrade on disk does not change what a running process has imported."""


@cache
def _requirements(name: str, extra: str) -> list[tuple[str, str]]:
    """Return a library's requirements on this platform, as pairs of a name and an extra."""
    from packaging.requirements import InvalidRequirement, Requirement  # It is slow to import.

    found: list[tuple[str, str]] = []
    for line in (metadata.requires(name) if _loaded_version(name) else None) or ():
        with suppress(InvalidRequirement):
            needed = Requirement(line)
            if not needed.marker or needed.marker.evaluate({"extra": extra}):
                found += [(canonicalize_name(needed.name), one) for one in ("", *needed.extras)]
    return found


@cache
def _distributions(folder: str) -> dict[str, list[metadata.Distribution]]:
    """Return the distributions installed in a folder, by top-level package.

    `metadata.packages_distributions` takes no folder, and needs seconds in a large environment.
    """
    found: dict[str, list[metadata.Distribution]] = {}
    is_site = Path(folder).name in SITE_FOLDERS  # Elsewhere, an egg-info marks an editable project.
    for library in metadata.distributions(path=[folder]):
        listing = library.read_text("RECORD") or (is_site and library.read_text("top_level.txt"))
        entries = {line.partition("/")[0] for line in (listing or "").splitlines()}
        for package in {entry.partition(".")[0] for entry in entries}:
            found.setdefault(package, []).append(library)
    return found
