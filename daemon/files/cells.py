"""Gives the cells of a CSV file the types that JSON would have given them."""

import ast
import json
import re
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime

from minutebook.daemon.files.numbers import MARKS, Mark, likeliest, number
from minutebook.events.encoding import Json
from minutebook.events.errors import MinutebookError

_WORDS = {"": None, "null": None, "true": True, "false": False}
_PADDED = re.compile(r"0\d+")
_DATES = ("%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%Y/%m/%d", "%d %b %Y")
_FEWEST_IDS = 10
"""A column is one of ids if more than this many cells, and most of them, are not numbers."""
_FEWEST_NUMBERS = 10
"""Among more cells than this, a single one that is not a number is taken for a mistake."""


@dataclass(frozen=True, slots=True)
class Column:
    marks: tuple[Mark, ...]
    """Under which its cells may be numbers. Empty for ids, some of which only look like them."""
    stray: str | None = None
    """Its one cell that is not a number, such as #DIV/0!."""
    dates: tuple[str, ...] = ()
    """The formats in which all its cells are dates."""

    def value(self, text: str) -> Json:
        """Raises `MinutebookError` rather than guess."""
        if text.casefold() in _WORDS:
            return _WORDS[text.casefold()]
        if text[0] in "[{":
            for parse in (json.loads, _python_literal):
                with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                    return parse(text)
        if self.dates:
            day, *rivals = {_date(text, form) for form in self.dates}
            if rivals:
                raise MinutebookError("could have its day or its month first. Write 2026-01-31.")
            return day
        if text == self.stray:
            raise MinutebookError("is not a number, as the rest are. Correct it, or empty it.")
        first, *others = [number(text, mark) for mark in self.marks] or [None]
        if "," in text and any(other != first for other in others):
            raise MinutebookError("is ambiguous. Write numbers as 1234.5.")
        return text if first is None else first


def columns(cells: Mapping[str, Counter[str]]) -> dict[str, Column]:
    """Where a column does not show its decimal mark or its date format, the others may."""
    filled = {
        name: Counter({text: n for text, n in counts.items() if text.casefold() not in _WORDS})
        for name, counts in cells.items()
    }
    own = {name: likeliest(counts) for name, counts in filled.items()}
    usual = set(MARKS).intersection(*own.values())
    formats = {name: _date_formats(counts) for name, counts in filled.items()}
    shown = {found[0] for found in formats.values() if len(found) == 1}
    return {
        name: Column((), dates=tuple(shown.intersection(formats[name]) or formats[name]))
        if formats[name]
        else _column(counts, own[name] & usual or own[name])
        for name, counts in filled.items()
    }


def _date_formats(counts: Counter[str]) -> list[str]:
    return [form for form in _DATES if counts and all(_date(text, form) for text in counts)]


def _column(counts: Counter[str], likely: set[Mark]) -> Column:
    marks = tuple(mark for mark in MARKS if mark in likely)
    words = [text for text in counts if all(number(text, mark) is None for mark in marks)]
    if any(map(_PADDED.fullmatch, words)) or len(words) > max(_FEWEST_IDS, len(counts) / 2):
        return Column(())
    lone = len(words) == 1 and counts[words[0]] == 1 and counts.total() > _FEWEST_NUMBERS
    return Column(marks, words[0] if lone else None)


def _python_literal(text: str) -> Json:
    return json.loads(json.dumps(ast.literal_eval(text)))


def _date(text: str, form: str) -> str | None:
    try:
        return datetime.strptime(text, form).replace(tzinfo=UTC).date().isoformat()
    except ValueError:
        return None
