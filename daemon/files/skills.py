"""Agent Skills folders on disk. Nothing outside a skill's folder is read, or written to."""

import os
import stat
from collections.abc import Iterator, Mapping
from pathlib import Path

from minutebook.events.errors import MinutebookError
from minutebook.memory.skills.skill import MANIFEST, File, Skill, SkillError, check_size

_NOT_CONTENT = frozenset({".git", "__pycache__"})
_A_SKILLS_OWN = frozenset({"assets", "references", "scripts", "tests"})
_ANY_MANIFEST = "[Ss][Kk][Ii][Ll][Ll].[Mm][Dd]"
_DEEPEST = 64


def find_skills(root: Path) -> Iterator[Path]:
    """Yield each folder under `root` that has a SKILL.md, links to one, or cannot be read."""
    if root.is_file() and root.name.lower() == MANIFEST.lower():
        root = root.parent
    if not root.is_dir():
        raise MinutebookError(f"{root} is not a folder. Name one that holds skills.")
    closed: list[OSError] = []
    for folder, folders, files in os.walk(root, onerror=closed.append):
        is_skill = any(name.lower() == MANIFEST.lower() for name in files)
        skipped = _NOT_CONTENT | _A_SKILLS_OWN if is_skill else _NOT_CONTENT
        folders[:] = sorted(set(folders) - skipped)
        if is_skill:
            yield Path(folder)
        else:
            links = (Path(folder, name) for name in folders if Path(folder, name).is_symlink())
            yield from (link for link in links if any(link.glob(_ANY_MANIFEST)))
    yield from (Path(error.filename) for error in closed)


def read_skill(folder: Path, encoding: str | None = None) -> Skill:
    """Read a skill's folder, or raise `SkillError` with a message that does not name it."""
    root = folder.resolve()
    files: dict[str, File] = {}
    size = 0
    try:
        for path, status in _files(root, root, (root,)):
            size += status.st_size
            check_size(len(files) + 1, size)
            executable = bool(status.st_mode & stat.S_IXUSR)
            files[path.relative_to(root).as_posix()] = File(path.read_bytes(), executable)
    except OSError as error:
        raise SkillError(f"Cannot read {error.filename}: {error.strerror}. Check it.") from error
    return Skill.from_files(files, root.name, encoding)


def write_skill(folder: Path, files: Mapping[str, File]) -> list[str]:
    """Write over what is there, but never through a link. Return the other files that it holds."""
    targets = {folder / path: file for path, file in files.items()}
    for target in targets:
        for step in (target, *target.parents[: len(target.parts) - len(folder.parts)]):
            if step.is_symlink():
                raise SkillError(f"{step} is a link. Remove it, or export to another folder.")
    try:
        for target, file in targets.items():
            target.parent.mkdir(parents=True, exist_ok=True)
            target.unlink(missing_ok=True)  # It may be read-only, or a hard link.
            target.touch(0o777 if file.executable else 0o666)
            target.write_bytes(file.content)
    except OSError as error:
        raise SkillError(f"Cannot write {error.filename}: {error.strerror}. Check it.") from error
    others = (path for path in folder.rglob("*") if path.is_file() and path not in targets)
    return sorted(path.relative_to(folder).as_posix() for path in others)


def _files(
    root: Path, folder: Path, above: tuple[Path, ...]
) -> Iterator[tuple[Path, os.stat_result]]:
    """Yield a folder's files. A link is followed if it stays inside the skill's folder."""
    for path in sorted(folder.iterdir()):
        if path.name in _NOT_CONTENT:
            continue
        name, target = path.relative_to(root).as_posix(), Path(os.path.realpath(path))
        if not target.is_relative_to(root):
            raise SkillError(f"{name!r} is a link that leaves the folder. Copy its target in.")
        status = path.stat()
        if stat.S_ISREG(status.st_mode):
            yield path, status
        elif not stat.S_ISDIR(status.st_mode):
            raise SkillError(f"{name!r} is neither a file nor a folder. Remove it.")
        elif target in above or len(above) > _DEEPEST:
            raise SkillError(f"{name!r} leads round in a circle, or too deep. Remove it.")
        else:
            yield from _files(root, path, (*above, target))
