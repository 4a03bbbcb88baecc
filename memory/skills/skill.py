"""A skill: an Agent Skills folder. As an item, SKILL.md is its text and the rest its data."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from minutebook.events.decoding import decode
from minutebook.events.encoding import Json
from minutebook.events.errors import MinutebookError
from minutebook.memory.decisions.sources import Hit
from minutebook.memory.items import Item
from minutebook.memory.skills import frontmatter

SKILL, ROUTER = "skill", "router"
MANIFEST = "SKILL.md"
TESTS = "tests/"
MAX_BYTES = 32 << 20
MAX_FILES = 2000

_LONGEST_NAME = 256
_LONGEST_PATH_PART = 255
_LONGEST_SUMMARY = 500
_WORD_BREAK = re.compile(r"[-_]+|(?<=[a-z])(?=[A-Z])")
_UNSAFE = re.compile("[\\\\\0-\x1f\ud800-\udfff]|^[A-Za-z]:")


class SkillError(MinutebookError):
    """Some files do not make a skill."""


@dataclass(frozen=True, slots=True)
class File:
    content: bytes
    executable: bool = False

    @property
    def text(self) -> str | None:
        """None for a binary file."""
        try:
            return None if 0 in self.content else self.content.decode()
        except UnicodeDecodeError:
            return None


@dataclass(frozen=True)
class Skill:
    name: str
    text: str
    """SKILL.md."""
    files: Mapping[str, File] = field(default_factory=dict)
    """The other files, by their path in the folder."""

    @cached_property
    def description(self) -> str:
        """Its `description` field or, for a skill that is bare text, how that text begins."""
        fields, body = frontmatter.parse(self.text)
        return frontmatter.line(fields.get("description")) or (
            frontmatter.line(body)[:_LONGEST_SUMMARY] or self.name
        )

    @property
    def label(self) -> str:
        """What the router embeds."""
        return f"{_WORD_BREAK.sub(' ', self.name)}: {self.description}"

    @property
    def tests(self) -> dict[str, File]:
        return {path: file for path, file in self.files.items() if path.startswith(TESTS)}

    @property
    def resources(self) -> dict[str, File]:
        """The files that a task may use: all but the tests, which may hold answers."""
        return {path: file for path, file in self.files.items() if not path.startswith(TESTS)}

    @property
    def scripts(self) -> list[str]:
        return [path for path in self.resources if path.endswith(".py")]

    def folder(self) -> dict[str, File]:
        return {MANIFEST: File(self.text.encode(errors="replace")), **self.files}

    def item(self) -> Item:
        files = {path: _stored(file) for path, file in sorted(self.files.items())}
        return Item(SKILL, self.name, self.text, {"files": files} if files else None)

    def hit(
        self,
        revision: int,
        probability: float,
        *,
        subject: str | None = None,
        granted: bool = False,
        relied_on: Sequence[int] = (),
    ) -> Hit:
        """Return the skill as a hit of the router's."""
        data = {"description": self.description, "files": list(self.resources), "granted": granted}
        return Hit(SKILL, self.name, self.text, probability, subject, revision, data, relied_on)

    @classmethod
    def of(cls, item: Item) -> "Skill":
        stored = item.data.get("files", {}) if isinstance(item.data, dict) else {}
        return cls(item.name, item.text, {check_path(p): _restored(f) for p, f in stored.items()})

    @classmethod
    def from_files(
        cls, files: Mapping[str, File], default_name: str = "", encoding: str | None = None
    ) -> "Skill":
        """Read leniently: all that a skill needs is a description, and a name from somewhere."""
        _check_folder(files)
        manifest = min((path for path in files if path.lower() == MANIFEST.lower()), default=None)
        if manifest is None:
            raise SkillError(f"It has no {MANIFEST}. Add one.")
        text = decode(files[manifest].content, manifest, encoding)
        fields, _ = frontmatter.parse(text)
        if not frontmatter.line(fields.get("description")):
            raise SkillError(
                f"Its {MANIFEST} has no description. Begin it with `name:` and `description:`, "
                "between two lines of `---`."
            )
        name = frontmatter.line(fields.get("name")) or default_name
        if not (name.isprintable() and 0 < len(name) <= _LONGEST_NAME):
            raise SkillError(f"Its name must have from 1 to {_LONGEST_NAME} printable characters.")
        if re.search(r"(^|[/\\])\.\.([/\\]|$)|^[/\\]", name):
            raise SkillError(f"Its name, {name!r}, is a path that leaves its folder. Rename it.")
        return cls(name, text, {path: file for path, file in files.items() if path != manifest})


def check_path(path: str) -> str:
    parts = path.split("/")
    if _UNSAFE.search(path) or any(part in ("", ".", "..") for part in parts):
        raise SkillError(f"{path!r} is not a plain path inside the skill's folder. Rename it.")
    if any(len(part.encode()) > _LONGEST_PATH_PART for part in parts):
        raise SkillError(f"{path[:40]!r}... is too long for a file's name. Shorten it.")
    return path


def _check_folder(files: Mapping[str, File]) -> None:
    check_size(len(files), sum(len(file.content) for file in files.values()))
    for path in map(check_path, files):
        for slash in re.finditer("/", path):
            if (parent := path[: slash.start()]) in files:
                raise SkillError(f"{parent!r} is both a file and a folder. Rename one.")


def check_size(files: int, size: int) -> None:
    if files > MAX_FILES or size > MAX_BYTES:
        raise SkillError(
            f"It holds over {MAX_FILES:,} files or {MAX_BYTES >> 20} MB. "
            "Keep large data in a folder, and grant the skill access to that."
        )


def _stored(file: File) -> Json:
    """Convert a file to JSON. Binary files use hex, which unlike base64 is never redacted."""
    content = {"hex": file.content.hex()} if file.text is None else {"text": file.text}
    return content | ({"executable": True} if file.executable else {})


def _restored(stored: Json) -> File:
    content = bytes.fromhex(stored["hex"]) if "hex" in stored else stored["text"].encode()
    return File(content, stored.get("executable", False))
