"""Rows from JSON Lines, a JSON array or CSV, plain or gzipped. The content says which."""

import csv
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path
from typing import NoReturn, TypeAlias, TypeVar

from minutebook.daemon.files.json_values import json_values, without_repeats
from minutebook.daemon.files.text import read_lines
from minutebook.events import limits
from minutebook.events.encoding import Json, encode_quickly
from minutebook.events.errors import MinutebookError, TooLargeError

MAX_ROWS = 2_000_000
MAX_HELD = 250_000
"""The most rows that a command keeps in memory at once."""

_HEADER_WITHIN = 30
"""How many rows of titles and notes may come before a header."""

_HEADER_CHARACTERS = 1 << 17
_MAX_NAMED = 12
_DELIMITERS = ",;\t|"
_NO_DELIMITER = "\x1f"
_JSON_LINE = re.compile(r'\s*(\{"|"\w+": )')
_JSON_START = re.compile(r'\s*(\{|\[\s*([\[\]{"\d]|$))')


class RowError(MinutebookError):
    def __init__(self, path: Path, line: int, cause: str) -> None:
        super().__init__(f"{path}, line {line}: {cause}")
        self.line = line


@dataclass(frozen=True, slots=True)
class Row:
    path: Path
    line: int
    fields: dict[str, Json]
    delimiter: str | None = None
    """Set for CSV, in which every value is a string."""

    def error(self, cause: str) -> RowError:
        return RowError(self.path, self.line, cause)


_T = TypeVar("_T")
_Found: TypeAlias = Iterator[Row | RowError]


def refuse(error: RowError) -> NoReturn:
    """The default `on_error`."""
    raise error


def read_rows(
    path: Path,
    required: Sequence[Sequence[str]],
    optional: Collection[str] = (),
    *,
    encoding: str | None = None,
    on_error: Callable[[RowError], object] = refuse,
    whole: bool = False,
) -> Iterator[Row]:
    """Stream the rows that are not empty. A bad one raises, or else goes to `on_error`.

    A CSV header is the row that holds most of the given names, alone or before a dot. It needs one
    from each group in `required`. Names are matched in any letter case, and come back as given.
    If the `whole` file is wanted, one with too many rows is refused before the first.
    """
    names = {_folded(name): name for name in chain(*required, optional)}
    too_many = TooLargeError(f"{path} holds over {MAX_ROWS:,} rows. Split it.")
    if whole and path.is_file() and _has_too_many(path, encoding, names):
        raise too_many
    rest = read_lines(path, encoding)
    top = _top(rest)
    if _JSON_START.match("".join(top)):
        found = _json_rows(path, chain(top, rest), names)
    else:
        found = _csv_rows(path, top, rest, names, required)
    for count, row in enumerate(found):
        if count == MAX_ROWS:
            raise too_many
        if isinstance(row, RowError):
            on_error(row)
        else:
            yield row


def held(path: Path, rows: Iterable[_T], limit: int | None = None) -> list[_T]:
    """Return the first `limit` rows, or all, as a list. The rest of the file is not read."""
    found = list(islice(rows, min(limit or MAX_ROWS, MAX_HELD + 1)))
    if len(found) > MAX_HELD:
        raise TooLargeError(f"{path} holds over {MAX_HELD:,} rows, too many at once. Split it.")
    return found


def listed(names: Collection[str]) -> str:
    """Format names from a file for a message."""
    shown = ", ".join(repr(name[:40]) for name in islice(names, _MAX_NAMED))
    return shown + (" and more" if len(names) > _MAX_NAMED else "")


def _has_too_many(path: Path, encoding: str | None, names: dict[str, str]) -> bool:
    """Count rows without checking them. Most files have too few lines for that to be needed."""
    if not any(islice(read_lines(path, encoding), MAX_ROWS, None)):
        return False
    top, lines = _top(read_lines(path, encoding)), read_lines(path, encoding)
    if _JSON_START.match("".join(top)):
        return any(islice(json_values(lines), MAX_ROWS, None))
    delimiter, first, _ = _header(path, top, names)
    return any(islice(_records(path, lines, delimiter, first=first), 1 + MAX_ROWS, None))


def _top(lines: Iterator[str]) -> list[str]:
    """Read enough lines to show the format and the header."""
    top, size = [], 0
    while size < _HEADER_CHARACTERS and (line := next(lines, None)) is not None:
        top.append(line)
        size += len(line)
    return top


@lru_cache(maxsize=256)
def _folded(name: str) -> str:
    return "_".join(name.casefold().replace("-", " ").split())


def _canonical(name: str, names: dict[str, str]) -> str:
    """Return a column's name, in the expected spelling if it has one."""
    head, dot, rest = name.strip().partition(".")
    if _folded(head) not in names:
        return name.strip()
    known = names[_folded(head)]
    # Whatever changed the case of "before" in "BEFORE.TOTAL" changed that of "total" too.
    recased = head != known and (name.isupper() or name.istitle())
    return known + dot + (rest.lower() if recased else rest)


def _json_rows(path: Path, lines: Iterator[str], names: dict[str, str]) -> _Found:
    for line, value, fault, fatal in json_values(lines):
        if fault and fatal:
            raise RowError(path, line, fault)
        if fault or not isinstance(value, dict):
            advice = 'Write each row as {"name": value, ...}.'
            yield RowError(path, line, fault or f"this is not an object. {advice}")
        elif value:
            try:
                limits.check_value(value, "the row", encode_quickly)
                pairs = [(names.get(_folded(key)) or key, one) for key, one in value.items()]
                fields = without_repeats(pairs)
            except (ValueError, TooLargeError) as error:
                yield RowError(path, line, str(error))
            else:
                yield Row(path, line, fields)


def _csv_rows(
    path: Path,
    top: list[str],
    rest: Iterator[str],
    names: dict[str, str],
    required: Sequence[Sequence[str]],
) -> _Found:
    if sum(map(len, top)) < _HEADER_CHARACTERS and not "".join(top).strip():
        return
    delimiter, header_line, header = _header(path, top, names)
    columns = [_canonical(cell, names) for cell in header]
    heads = {name.partition(".")[0] for name in columns}
    if any(heads.isdisjoint(group) for group in required):
        _refuse_text_before_json(path, top)
        found = listed([cell.strip() for cell in header if cell.strip()])
        cause = f"the columns are {found}, and those needed are: {_needed(required)}"
        raise RowError(path, header_line, f"{cause}. Rename them, or add a header row.")
    try:
        without_repeats([(name, None) for name in columns if name])
    except ValueError as error:
        raise RowError(path, header_line, f"the column {error}") from None
    width = max(index for index, name in enumerate(columns) if name) + 1
    for line, cells in _records(path, chain(top, rest), delimiter, first=header_line):
        if line == header_line or cells == header:
            continue
        if len(cells) < width or "".join(cells[len(columns) :]).strip():
            cause = f"the row has {len(cells)} cells, and the header {width}"
            yield RowError(path, line, f"{cause}. Complete it, or quote cells with {delimiter!r}.")
        else:
            fields = {name: cell for name, cell in zip(columns, cells, strict=False) if name}
            yield Row(path, line, fields, delimiter)


def _needed(required: Sequence[Sequence[str]]) -> str:
    """List the columns of which one from each group is needed. One in all groups will do alone."""
    alone = [name for name in required[0] if required[1:] and all(name in g for g in required)]
    parts = [" or ".join(name for name in group if name not in alone) for group in required]
    if alone:
        parts.append(f"or only {' or '.join(alone)}")
    return "; ".join(parts)


def _header(path: Path, top: list[str], names: dict[str, str]) -> tuple[str, int, list[str]]:
    """Find the header. Return the delimiter, and the header's line and cells."""

    def rank(candidate: tuple[str, int, list[str]]) -> tuple[int, int, int]:
        _, line, cells = candidate
        heads = {_folded(cell.partition(".")[0]) for cell in cells}
        known = len(heads & names.keys())
        # Where no row has a name of ours, the first of the widest is likeliest to be the header.
        return (known, -line, len(cells)) if known else (0, len(cells), -line)

    candidates = [
        (delimiter, line, cells)
        for delimiter in _DELIMITERS
        for line, cells in islice(_records(path, top, delimiter, strict=False), _HEADER_WITHIN)
    ]
    best = max(candidates, key=rank, default=(_NO_DELIMITER, 1, [""]))
    if not rank(best)[0]:
        _refuse_text_before_json(path, top)
    # A file of one column has no delimiter, and a spreadsheet may leave its commas unquoted.
    return best if len(best[2]) > 1 else (_NO_DELIMITER, *best[1:])


def _refuse_text_before_json(path: Path, top: list[str]) -> None:
    if any(map(_JSON_LINE.match, top)):
        line = next(number for number, text in enumerate(top, 1) if text.strip())
        raise RowError(path, line, "this is not JSON, as later lines are. Remove it.")


def _records(
    path: Path, lines: Iterable[str], delimiter: str, *, first: int = 1, strict: bool = True
) -> Iterator[tuple[int, list[str]]]:
    """Yield the records that are not empty, from line `first` on, each with its first line."""
    csv.field_size_limit(limits.MAX_BYTES)
    whole = (_whole(text) for text in islice(lines, first - 1, None))
    reader = csv.reader(whole, delimiter=delimiter, skipinitialspace=True, strict=strict)
    line = first
    try:
        for cells in reader:
            if "".join(cells).strip():
                yield line, cells
            line = first + reader.line_num
    except csv.Error as error:
        raise RowError(path, line, f"this is not CSV ({error}). Check its quotes.") from error


def _whole(line: str) -> str:
    if len(line) >= limits.MAX_BYTES:
        raise csv.Error(f"the line is over {limits.MAX_BYTES >> 20} MB")
    return line
