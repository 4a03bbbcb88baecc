"""Reads SKILL.md's frontmatter leniently. Every value is text: `name: no` is not false."""

import re
import textwrap

import yaml

from minutebook.events.encoding import Json

_DOCUMENT = re.compile(r"\s*---[ \t]*\n(?P<header>.*?\n)??(?:---|\.\.\.)[ \t]*(?:\n|\Z)", re.S)
_FIELD = re.compile(r"^(?P<key>[\w-]+)[ \t]*:(?P<value>.*(?:\n(?![\w-]+[ \t]*:).*)*)", re.M)
_COMMENT = re.compile(r"^#.*|[ \t]#(?:[ \t].*)?$", re.M)
_UNQUOTED_WITH_HASH = re.compile(r"""(?!\s*["'|>]).*\s#\S""", re.S)
_LONGEST_HEADER = 100_000


def split(text: str) -> tuple[str, str]:
    """Return the YAML between the lines of dashes, and the body after them."""
    found = _DOCUMENT.match(text[:_LONGEST_HEADER])
    return (found["header"] or "", text[found.end() :]) if found else ("", text)


def parse(text: str) -> tuple[dict[str, Json], str]:
    """Return the fields and the body. A field that is not valid YAML is read as plain text."""
    header, body = split(text)
    if (fields := mapping(header)) is None:
        fields = {}
        for found in _FIELD.finditer(header):
            written = textwrap.dedent(found["value"]).strip()
            fields |= mapping(found[0]) or {found["key"]: line(written)}
    for found in _FIELD.finditer(header):
        # As in `description: [beta] Refunds` or `{this}`, which YAML may read as a collection.
        key = found["key"]
        if key in ("name", "description") and not isinstance(fields.get(key), str):
            fields[key] = line(found["value"])
        # As in `Posts to the #ops channel`, which YAML would cut short at a comment.
        written = _COMMENT.sub("", found["value"]) if key == "description" else ""
        if _UNQUOTED_WITH_HASH.match(written):
            fields[key] = line(written)
    return fields, body


def mapping(source: str) -> dict[str, Json] | None:
    """Parse a YAML mapping, or return None. Aliases are refused: they can multiply its size."""
    try:
        if any(isinstance(token, yaml.AliasToken) for token in yaml.scan(source)):
            return None
        value = yaml.load(source, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError, ValueError, OverflowError):
        return None
    return value if isinstance(value, dict) else None


def line(value: Json) -> str:
    """Return a text on one line, or "" for a value that is not text."""
    return " ".join(value.split()) if isinstance(value, str) else ""
