"""Gives the cells of a CSV file the types that JSON would have given them."""

import ast
import json
import re
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime

from minutebook.daemon.files.numbers import MARKS, Mark, number
from minutebook.events.encoding import Json
from minutebook.events.errors import MinutebookError

_WORDS = {"": None, "null": None, "true": True, "false": False}
_PADDED = re.compile(r"0\d+")
_DATES = ("%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%Y/%m/%d", "%d %b %Y")
_FEWEST_IDS = 10
"""A column is one of ids if more than this many cells, and most of them, are not numbers."""
_FEWEST_NUMBERS = 10
"""Among more cells than this, a single one that is not a number is taken for a mistake."""
_MAX_REMEMBERED = 2000
"""How many distinct cells are remembered. Any other counts as distinct each time it occurs."""


@dataclass(frozen=True, slots=True)
class ColumnType:
    marks: tuple[Mark, ...]
    """The decimal marks that its numbers may use. Empty for ids, even if some look numeric."""
    stray: str | None = None
    """Its one cell that is not a number, such as #DIV/0!."""
    dates: tuple[str, ...] = ()
    """The formats in which all its cells are dates."""

    def value(self, text: str) -> Json:
        """Convert a cell. Raise `MinutebookError` if it is ambiguous."""
        if text.casefold() in _WORDS:
            return _WORDS[text.casefold()]
        if text[0] in "[{":
            for parse in (json.loads, _python_literal):
                with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                    return parse(text)
        if self.dates:
            day, *other_days = {_date(text, form) for form in self.dates}
            if other_days:
                raise MinutebookError("could have its day or its month first. Write 2026-01-31.")
            return day
        if text == self.stray:
            raise MinutebookError("is not a number, as the rest are. Correct it, or empty it.")
        first, *others = [number(text, mark) for mark in self.marks] or [None]
        if "," in text and any(other != first for other in others):
            raise MinutebookError("is ambiguous. Write numbers as 1234.5.")
        return text if first is None else first


class ColumnStats:
    """Evidence of a column's type. A cell's kind is the decimal marks that make it a number."""

    def __init__(self) -> None:
        self.dates: tuple[str, ...] = ()
        self._kinds: dict[int, tuple[Mark, ...]] = {}
        self._cells: Counter[tuple[Mark, ...]] = Counter()
        self._distinct: Counter[tuple[Mark, ...]] = Counter()
        self._examples: dict[tuple[Mark, ...], str] = {}
        self._padded = False

    def add(self, text: str) -> None:
        if text.casefold() in _WORDS:
            return
        if (kind := self._kinds.get(hash(text))) is None:
            kind = tuple(mark for mark in MARKS if number(text, mark) is not None)
            forms = self.dates if self._cells else _DATES
            self.dates = tuple(form for form in forms if _date(text, form))
            self._padded |= bool(_PADDED.fullmatch(text))
            self._distinct[kind] += 1
            self._examples[kind] = text
            if len(self._kinds) < _MAX_REMEMBERED:
                self._kinds[hash(text)] = kind
        self._cells[kind] += 1

    def likeliest(self) -> set[Mark]:
        """Return the decimal marks under which the most cells are numbers."""
        counts = {m: sum(n for kind, n in self._distinct.items() if m in kind) for m in MARKS}
        return {mark for mark in MARKS if counts[mark] == max(counts.values())}

    def column(self, likely: set[Mark]) -> ColumnType:
        others = [kind for kind in self._cells if likely.isdisjoint(kind)]
        words = sum(self._distinct[kind] for kind in others)
        if self._padded or words > max(_FEWEST_IDS, self._distinct.total() / 2):
            return ColumnType(())
        lone = words == 1 and self._cells[others[0]] == 1 and self._cells.total() > _FEWEST_NUMBERS
        marks = tuple(mark for mark in MARKS if mark in likely)
        return ColumnType(marks, self._examples[others[0]] if lone else None)


def columns(stats: Mapping[str, ColumnStats]) -> dict[str, ColumnType]:
    """Type each column. One that shows no decimal mark or date format follows the others."""
    usual = set(MARKS).intersection(*(seen.likeliest() for seen in stats.values()))
    shown = {seen.dates[0] for seen in stats.values() if len(seen.dates) == 1}
    return {
        name: ColumnType((), dates=tuple(shown.intersection(seen.dates) or seen.dates))
        if seen.dates
        else seen.column(seen.likeliest() & usual or seen.likeliest())
        for name, seen in stats.items()
    }


def _python_literal(text: str) -> Json:
    return json.loads(json.dumps(ast.literal_eval(text)))


def _date(text: str, form: str) -> str | None:
    try:
        return datetime.strptime(text, form).replace(tzinfo=UTC).date().isoformat()
    except ValueError:
        return None
