"""Notes from Markdown files, or from rows of `name`, `text` and `subject`."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from minutebook.daemon.files import markdown
from minutebook.daemon.files.rows import Row, held, read_rows
from minutebook.daemon.files.text import read_text
from minutebook.events.errors import MinutebookError

_MARKDOWN = (".md", ".markdown")
_OWNER = re.compile(
    r"(?i)(?:subject|user|customer|client|account|person|tenant)s?"
    r"[ _.-]?(?:id|name|e-?mail|key|ref|no\.?|number)?"
)
"""Fields that probably mean the subject. To ignore one would make a private note general."""


class Note(NamedTuple):
    path: Path
    line: int
    name: str
    text: str
    subject: str | None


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
    if subject := _field(row, "subject"):
        return subject
    for field in filter(_OWNER.fullmatch, row.fields):
        if row.fields[field] not in (None, ""):
            raise row.error(
                f"`{field}` would be ignored, and every subject could recall the note. "
                "Give it as `subject`, or remove it."
            )
    return None


def _markdown_files(root: Path) -> Iterator[Path]:
    def refuse(error: OSError) -> None:
        raise MinutebookError(f"Cannot read {error.filename}: {error.strerror}. Check it.")

    for folder, folders, files in os.walk(root, onerror=refuse):
        folders[:] = [name for name in folders if not name.startswith((".", "node_modules"))]
        visible = (Path(folder, name) for name in files if not name.startswith("."))
        yield from (path for path in visible if path.suffix.lower() in _MARKDOWN)


def _markdown(path: Path, place: Path, encoding: str | None) -> Iterator[Note]:
    """Yield a file's notes. `place` is its path below the folder that was given."""
    whole = read_text(path, encoding)
    header, body = markdown.front_matter(path, whole)
    first = whole.count("\n") - body.count("\n") + 1
    name, subject = _field(header, "name"), _subject(header)
    stem = name or place.with_suffix("").as_posix()
    for offset, title, text in markdown.sections(body, split=not name):
        yield Note(path, first + offset, f"{stem}/{title}" if title else stem, text, subject)
