"""Notes from Markdown files, or from rows of `name`, `text` and `subject`."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from minutebook.daemon.files.rows import Row, RowError, held, read_rows
from minutebook.daemon.files.text import read_text
from minutebook.events.errors import MinutebookError
from minutebook.memory.skills import frontmatter

_MARKDOWN = (".md", ".markdown")
_HEADING = re.compile(r" {0,3}(#{1,2})\s(.*?)(?:\s#+)?")
_FENCE = re.compile(r"\s*(`{3,}(?!.*`)|~{3,})")
_OPENS_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n[\w-]+[ \t]*:")
_OWNER = re.compile(r"(?i)(?:subject|user|customer|client|account|person|tenant)s?[ _-]?(?:id)?")
"""Fields that probably mean the subject. To ignore one would make a private note general."""


class Note(NamedTuple):
    path: Path
    line: int
    name: str
    text: str
    subject: str | None


class _Heading(NamedTuple):
    place: int
    """Its index among the lines."""
    level: int
    title: str


def read_notes(path: Path, encoding: str | None = None) -> list[Note]:
    """Read a Markdown file, a folder of them, or a file of rows."""
    if path.is_dir():
        files = sorted(_markdown_files(path))
        found = (n for file in files for n in _markdown(file, file.relative_to(path), encoding))
        notes = held(path, found)
    elif path.suffix.lower() in _MARKDOWN:
        notes = held(path, _markdown(path, Path(path.name), encoding))
    else:
        rows = read_rows(path, [["name"], ["text"]], ["subject"], encoding=encoding)
        notes = held(path, map(_of_row, rows))
    if not notes:
        raise MinutebookError(
            f"{path} holds no notes. Give .md files, or rows with a name and a text."
        )
    return notes


def _of_row(row: Row) -> Note:
    name, text = _field(row, "name"), _field(row, "text")
    for field, value in (("name", name), ("text", text)):
        if not value:
            raise row.error(f"`{field}` is missing or empty. Fill it in, or remove the row.")
    return Note(row.path, row.line, name, text, _subject(row))


def _field(row: Row, name: str) -> str:
    value = row.fields.get(name)
    if value is not None and type(value) not in (str, int):
        raise row.error(f"`{name}` is not text. Put it in quotes.")
    return "" if value is None else str(value).strip()


def _subject(row: Row) -> str | None:
    if "subject" not in row.fields:
        for field in filter(_OWNER.fullmatch, row.fields):
            raise row.error(
                f"`{field}` would be ignored, and every subject could recall the note. "
                "Rename it to `subject`, or remove it."
            )
    return _field(row, "subject") or None


def _markdown_files(root: Path) -> Iterator[Path]:
    def refuse(error: OSError) -> None:
        raise MinutebookError(f"Cannot read {error.filename}: {error.strerror}. Check it.")

    for folder, folders, files in os.walk(root, onerror=refuse):
        folders[:] = [name for name in folders if not name.startswith(".")]
        visible = (Path(folder, name) for name in files if not name.startswith("."))
        yield from (path for path in visible if path.suffix.lower() in _MARKDOWN)


def _markdown(path: Path, place: Path, encoding: str | None) -> Iterator[Note]:
    """Yield a file's notes. `place` is its path below the folder that was given."""
    whole = read_text(path, encoding)
    header, body = _front_matter(path, whole)
    first, lines = whole.count("\n") - body.count("\n") + 1, body.split("\n")
    name, subject = _field(header, "name"), _subject(header)
    headings = [] if name else list(_headings(lines))
    name = name or place.with_suffix("").as_posix()
    level = 1 if sum(heading.level == 1 for heading in headings) > 1 else 2
    cuts = [heading for heading in headings if heading.level <= level]
    if not any(heading.level == level for heading in cuts):
        cuts = []
    ends = [*(heading.place for heading in cuts), len(lines)]
    sections = [(1, name, lines[: ends[0]])]
    for heading, end in zip(cuts, ends[1:], strict=True):
        title = f"{name}/{heading.title}" if heading.level == level else name
        sections.append((first + heading.place, title, lines[heading.place + 1 : end]))
    for line, title, section in sections:
        if (text := "\n".join(section).strip("\n").rstrip()).strip():
            yield Note(path, line, title, text, subject)


def _front_matter(path: Path, text: str) -> tuple[Row, str]:
    """Return its fields, as a row, and the text after it."""
    fields, body = frontmatter.parse(text)
    if fields:
        return Row(path, 1, {name.lower(): value for name, value in fields.items()}), body
    if _OPENS_FRONT_MATTER.match(text):
        raise RowError(path, 1, "the front matter never ends. Close it with a line of ---.")
    # With no fields, the dashes were rules, and what lies between them is text.
    return Row(path, 1, {}), text if frontmatter.split(text)[0].strip() else body


def _headings(lines: list[str]) -> Iterator[_Heading]:
    """Yield the `#` and `##` headings that are not in a block of code."""
    fence = ""
    for place, line in enumerate(lines):
        if fence:
            fence = "" if re.fullmatch(rf"{fence}+", line.strip()) else fence
        elif opened := _FENCE.match(line):
            fence = opened[1]
        elif found := _HEADING.fullmatch(line.rstrip()):
            yield _Heading(place, len(found[1]), found[2].strip())
