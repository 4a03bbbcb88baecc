"""Checks a snapshot out into a folder, and compares it with the project's current files."""

import inspect
import os
import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from minutebook.events.errors import MinutebookError
from minutebook.events.redaction import redact
from minutebook.memory.decisions.code.declared import entries, is_hidden
from minutebook.memory.decisions.code.libraries import SITE_FOLDERS
from minutebook.memory.decisions.code.snapshot import Snapshot, read, write


@dataclass(frozen=True, slots=True)
class CodeCheckout:
    import_paths: tuple[Path, ...]
    """The folders to put first in `sys.path`."""
    cwd: Path
    """The working folder. It is outside the checkout if it was outside the project."""
    redirects: dict[Path, Path]
    """The stored copy of each declared file and folder, by its original absolute path."""
    modules: dict[str, Path]
    """Each module's stored copy. One that was loaded by its path may be on no import path."""


def checkout(snapshot: Snapshot, folder: Path) -> CodeCheckout:
    """Write a snapshot into an empty folder, with links to the rest of today's project."""
    if snapshot.redacted:
        raise MinutebookError(
            "The recorded code holds a secret, which only an operator may read, and it cannot run "
            "on a placeholder. Replay it with an operator's key."
        )
    snapshot.check_paths()
    placed, folder = _placed(snapshot), folder.absolute()
    cwd = Path(os.path.normpath(placed.cwd))
    if cwd.is_relative_to(placed.root):
        cwd = folder / cwd.relative_to(placed.root)
    elif not cwd.is_dir():
        cwd = folder
    import_paths = tuple(folder / root for root in placed.import_roots)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if any(folder.iterdir()):
            raise MinutebookError(f"{folder} is not empty. Check the code out into a new folder.")
        for made in (cwd, *import_paths, *(folder / path for path in placed.folders)):
            made.mkdir(parents=True, exist_ok=True)
        for path, content in placed.contents().items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            write(folder / path, content)
        # Links come last, so that nothing is written through one.
        current = _current_root(placed)
        for unstored in list(_unstored(placed, folder, current)):
            if not _shadows(snapshot, placed, current, unstored):
                (folder / unstored).symlink_to(current / unstored)
    except (OSError, UnicodeError) as error:
        raise MinutebookError(
            f"The recorded code cannot be laid out ({error}). Replay on the current code."
        ) from error
    return CodeCheckout(
        import_paths,
        cwd,
        redirects={Path(placed.root, p): folder / p for p in (*placed.files, *placed.folders)},
        modules={name: folder / placed.path_of(name) for name in placed.modules},
    )


def has_changed(snapshot: Snapshot) -> bool:
    """Whether today's files differ from a snapshot's. Nothing is imported."""
    snapshot.check_paths()
    placed = _placed(snapshot)
    current, stored = _current_root(placed), placed.contents()
    for path, content in stored.items():
        if not _holds(current / path, content, snapshot):
            return True
    listed = (entry for folder in placed.folders for entry in entries(current / folder))
    return any(e.is_file() and e.relative_to(current).as_posix() not in stored for e in listed)


def _holds(file: Path, content: str, snapshot: Snapshot) -> bool:
    try:
        if not file.is_file():
            return False
        if read(file) == content:
            return True
        if snapshot.root:
            return snapshot.redacted and redact(read(file)) == content
        # Modules stored by name alone were read as text, and redacted.
        return content in (text := file.read_text(encoding="utf-8-sig"), redact(text))
    except (OSError, UnicodeError):
        return False


def _placed(snapshot: Snapshot) -> Snapshot:
    """Give paths to modules that were stored by name alone, where an import would find them."""
    if snapshot.root:
        return snapshot
    cwd = Path.cwd()
    tops = [name.partition(".")[0] + end for name in snapshot.modules for end in (".py", "")]
    wanted = [*snapshot.contents(), *tops]
    folders = [cwd / folder for folder in ("", *sys.path)]
    root = next((f for path in wanted for f in folders if os.access(f / path, os.F_OK)), cwd)
    inits = {name: f"{name.replace('.', '/')}/__init__.py" for name in snapshot.modules}
    paths = {name: path for name, path in inits.items() if os.access(root / path, os.F_OK)}
    placed = replace(
        snapshot, paths=paths | snapshot.paths, import_roots=(".",), root=str(root), cwd=str(cwd)
    )
    placed.check_paths()
    return placed


def _current_root(snapshot: Snapshot) -> Path:
    """Return the recorded root or, if the project has moved, the working folder or a parent."""
    root, cwd = Path(snapshot.root), Path.cwd()
    depth = len(Path(snapshot.cwd).parts) - len(root.parts)
    places, paths = [root, cwd, *cwd.parents[: max(depth, 0)]], snapshot.contents()
    holding = (place for place in places if any(os.access(place / p, os.F_OK) for p in paths))
    return next(holding, root if os.access(root, os.F_OK) else cwd)


def _unstored(snapshot: Snapshot, folder: Path, current: Path) -> Iterator[Path]:
    """Yield the current files that the checkout lacks, but no libraries or new declared files."""
    for made, folders, files in os.walk(folder):
        within = Path(made).relative_to(folder)
        original = current / within
        if original.name in SITE_FOLDERS or not (
            original.is_dir() and os.access(original, os.R_OK)
        ):
            continue
        declared = any(within.is_relative_to(path) for path in snapshot.folders)
        for entry in original.iterdir():
            if entry.name not in (*folders, *files, "__pycache__"):
                is_new = declared and not (is_hidden(entry.name) or entry.is_symlink())
                yield from () if is_new else [within / entry.name]


def _shadows(snapshot: Snapshot, placed: Snapshot, current: Path, path: Path) -> bool:
    """Whether an import would find this current file in place of a stored module."""
    if os.access(current / path / "__init__.py", os.F_OK):
        module = path
    elif stem := inspect.getmodulename(path):
        module = path.parent if stem == "__init__" else path.with_name(stem)
    else:
        return False
    roots = (root for root in placed.import_roots if module.is_relative_to(root))
    names = (".".join(module.relative_to(root).parts) for root in roots)
    # Modules that were stored by name alone come without their packages, and so need today's.
    return any(
        stored == name or (snapshot.root and stored.startswith(f"{name}."))
        for name in names
        for stored in snapshot.modules
    )
