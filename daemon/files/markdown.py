"""Splits Markdown into its front matter and its sections."""

import re
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from minutebook.daemon.files.rows import Row, RowError
from minutebook.memory.skills import frontmatter

_HEADING = re.compile(r" {0,3}(#{1,2})\s(.*?)(?:\s#+)?")
_FENCE = re.compile(r"\s*(`{3,}(?!.*`)|~{3,})")
_OPENS_YAML = re.compile(r"\s*---[ \t]*\n[\w-]+[ \t]*:")
_TOML = re.compile(r"\s*\+\+\+[ \t]*\n(.*?)^\+\+\+[ \t]*$", re.S | re.M)


class Section(NamedTuple):
    offset: int
    """How many lines come before it."""
    title: str
    """Empty for the text before the first section."""
    text: str


class _Line(NamedTuple):
    offset: int
    text: str
    level: int = 0
    """1 for a `#` heading, 2 for a `##` heading, and otherwise 0."""
    title: str = ""


def front_matter(path: Path, text: str) -> tuple[Row, str]:
    """Return its fields, as a row, and the text after it. It is YAML, or TOML between +++."""
    if toml := _TOML.match(text):
        try:
            fields, body = tomllib.loads(toml[1]), text[toml.end() :]
        except (tomllib.TOMLDecodeError, RecursionError) as error:
            raise RowError(path, 1, f"the front matter is not TOML ({error}). Mend it.") from error
    else:
        fields, body = frontmatter.parse(text)
        if not fields and _OPENS_YAML.match(text):
            raise RowError(path, 1, "the front matter never ends. Close it with a line of ---.")
        if not fields and frontmatter.split(text)[0].strip():
            body = text  # The dashes were rules, and what lies between them is text.
    return Row(path, 1, {name.lower(): value for name, value in fields.items()}), body


def sections(body: str, *, split: bool) -> Iterator[Section]:
    """Yield those that are not empty. They start at `#` if there are several, or else at `##`."""
    lines = list(_lines(body))
    levels = [line.level for line in lines]
    level = 1 if levels.count(1) > 1 else 2
    split = split and level in levels
    parts: list[tuple[int, str, list[str]]] = [(0, "", [])]
    for line in lines:
        if split and 0 < line.level <= level:
            parts.append((line.offset, line.title if line.level == level else "", []))
        else:
            parts[-1][2].append(line.text)
    for offset, title, texts in parts:
        if text := "\n".join(texts).strip("\n").rstrip():
            yield Section(offset, title, text)


def _lines(body: str) -> Iterator[_Line]:
    """Yield the lines, less comments that start one. Code holds no headings and no comments."""
    fence, in_comment = "", False
    for offset, text in enumerate(body.split("\n")):
        if fence:
            fence = "" if re.fullmatch(rf"{fence}+", text.strip()) else fence
            yield _Line(offset, text)
        elif in_comment or text.lstrip().startswith("<!--"):
            _, closed, rest = text.partition("-->")
            in_comment = not closed
            if rest.strip():
                yield _Line(offset, rest.lstrip())
        elif heading := _HEADING.fullmatch(text.rstrip()):
            yield _Line(offset, text, len(heading[1]), heading[2].strip())
        else:
            fence = opened[1] if (opened := _FENCE.match(text)) else ""
            yield _Line(offset, text)
