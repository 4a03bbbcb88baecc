"""A project's code as it was at a decision."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePath

from minutebook.events import limits
from minutebook.events.encoding import encode
from minutebook.events.errors import MinutebookError

MAX_BYTES = limits.MAX_BYTES - (1 << 20)
"""The limit for a snapshot's modules as JSON, and again for its files, to fit one request."""

_logger = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Snapshot:
    """Paths are relative to `root`, with forward slashes. Contents are as `read` gives them."""

    modules: dict[str, str]
    """Each module's source, by the module's name."""
    paths: dict[str, str] = field(default_factory=dict)
    """Each module's path, by its name. Empty where modules were stored by name alone."""
    files: dict[str, str] = field(default_factory=dict)
    """Each declared file's content, by its path."""
    earlier: dict[str, str] = field(default_factory=dict)
    """What declared files held when the handler's module loaded, if they have changed since."""
    added: tuple[str, ...] = ()
    """The declared files that did not exist when the handler's module loaded."""
    folders: tuple[str, ...] = ()
    """The folders that were declared whole."""
    import_roots: tuple[str, ...] = ()
    root: str = ""
    """The absolute path of the project's folder."""
    cwd: str = ""
    """The absolute path of the working folder."""
    commit: str | None = None
    dirty: bool | None = None
    """Whether the code differed from the commit. Both are None outside git."""
    python: str = ""
    libraries: dict[str, str] = field(default_factory=dict)
    """Versions, by the distribution's name."""
    redacted: bool = False
    """Whether placeholders stand for secrets in it. It must then not be run."""

    def __hash__(self) -> int:
        return hash(frozenset(self.modules.items()))

    def at_load(self) -> "Snapshot":
        """Return the snapshot with the declared files as they were when the module loaded."""
        kept = {path: text for path, text in self.files.items() if path not in self.added}
        return replace(self, files=kept | self.earlier, earlier={}, added=())

    def path_of(self, module: str) -> str:
        return self.paths.get(module) or f"{module.replace('.', '/')}.py"

    def contents(self) -> dict[str, str]:
        """Return the contents of the modules and the declared files, by path."""
        return self.files | {self.path_of(name): text for name, text in self.modules.items()}

    def check_paths(self) -> None:
        """Refuse paths that lead out of the project's folder. Any client can send a snapshot."""
        for path in (*self.contents(), *self.earlier, *self.folders, *self.import_roots):
            if PurePath(path).anchor or ".." in PurePath(path).parts or "\0" in path:
                raise MinutebookError(
                    f"The code's path {path!r} is not inside the project's folder. "
                    "Give each path relative to that folder."
                )


def read(file: Path) -> str:
    """Read any file as text. Bytes that are not UTF-8 become lone surrogates, and so survive."""
    return file.read_bytes().decode(errors="surrogateescape")


def write(file: Path, content: str) -> None:
    file.write_bytes(content.encode(errors="surrogateescape"))


def size(entry: tuple[Path, str]) -> int:
    """Return the size of a file's path and content as JSON."""
    return len(encode(list(map(str, entry))))


def oversized(contents: Mapping[Path, str], room: int = MAX_BYTES) -> list[Path]:
    """Return the largest files, which must be left out for the rest to fit."""
    sizes = {entry[0]: size(entry) for entry in contents.items()}
    left_out = []
    for file in sorted(sizes, key=sizes.__getitem__):
        if (room := room - sizes[file]) < 0:
            left_out.append(file)
    return left_out


def warn_unstored(file: Path | str, cause: str) -> None:
    _logger.warning("%s is not stored with the code, since %s.", file, cause)
