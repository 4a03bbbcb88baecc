"""Rows from JSON Lines, a JSON array or CSV, plain or gzipped. The content says which."""

import csv
import io
import json
import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import NoReturn, TypeAlias

from minutebook.daemon.files.text import read_text
from minutebook.events import limits
from minutebook.events.encoding import Json
from minutebook.events.errors import MinutebookError, TooLargeError

_HEADER_WITHIN = 30
"""How many rows of titles and notes may come before a header."""

_HEADER_CHARACTERS = 1 << 17
_DELIMITERS = ",;\t|"
_NO_DELIMITER = "\x1f"
_OBJECT_LINE = re.compile(r'^\s*\{"', re.MULTILINE)
_OPENING_FENCE = re.compile(r"\A(\s*)```[^\r\n]*")
_CLOSING_FENCE = re.compile(r"[\r\n]```+\Z")
_GAP = re.compile(r"[\s\ufeff]*")
_GAP_OR_COMMA = re.compile(r"[\s\ufeff]*,?[\s\ufeff]*")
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


_Found: TypeAlias = Iterator[Row | RowError]


def refuse(error: RowError) -> NoReturn:
    """The default `on_error`."""
    raise error


def read_rows(
    path: Path, expected: Collection[str], *, on_error: Callable[[RowError], object] = refuse
) -> Iterator[Row]:
    """Yield the rows that are not empty. A bad one raises, or else goes to `on_error`.

    A CSV header is the row that holds most of the `expected` names, alone or before a dot. These
    names are matched in any letter case, and come back as given. None of them is required.
    """
    text = _unfenced(read_text(path))
    names = {_folded(name): name for name in expected}
    if not _JSON_START.match(text):
        found = _csv_rows(path, text, names)
    else:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
        found = _json_rows(path, text, names)
    for row in found:
        if isinstance(row, RowError):
            on_error(row)
        else:
            yield row


def _unfenced(text: str) -> str:
    """Without the code fence of a table that was copied from a chat. Lines keep their numbers."""
    if closing := _CLOSING_FENCE.search(text.rstrip()):
        text = text[: closing.start()]
    return _OPENING_FENCE.sub(r"\1", text)


def _folded(name: str) -> str:
    return "_".join(name.casefold().replace("-", " ").split())


def _canonical(name: str, names: dict[str, str]) -> str:
    """A column's name, in the expected spelling if it has one."""
    head, dot, rest = name.strip().partition(".")
    if _folded(head) not in names:
        return name.strip()
    known = names[_folded(head)]
    # Whatever changed the case of "before" in "BEFORE.TOTAL" changed that of "total" too.
    recased = head != known and (name.isupper() or name.istitle())
    return known + dot + (rest.lower() if recased else rest)


def _json_rows(path: Path, text: str, names: dict[str, str]) -> _Found:
    start = _skip(_GAP, text, 0)
    in_array = text[start] == "["
    start = _skip(_GAP, text, start + 1) if in_array else start
    line = text.count("\n", 0, start) + 1
    while start < len(text) and not (in_array and text[start] == "]"):
        row, end = _json_row(path, line, text, start, names, one_line=not in_array)
        if end is None:  # In an array, nothing says where the next row starts.
            assert isinstance(row, RowError)
            raise row
        if isinstance(row, RowError) or row.fields:
            yield row
        end = _skip(_GAP_OR_COMMA, text, end)
        line, start = line + text.count("\n", start, end), end
    if in_array and text[start:].strip() != "]":
        cause = "text follows the array" if text[start:] else "the array is cut short"
        raise RowError(path, line, f"{cause}. Write one array, or one object on each line.")


def _json_row(
    path: Path, line: int, text: str, start: int, names: dict[str, str], *, one_line: bool
) -> tuple[Row | RowError, int | None]:
    """Return the row at `start`, and where it ends, if that can be told."""
    end, offset = None, 0
    if one_line and not text.startswith("{\n", start):  # That would be an indented object.
        line_end = text.find("\n", start)
        end = len(text) if line_end < 0 else line_end
        text, offset, start = text[start:end], start, 0
    try:
        value, stop = _DECODER.raw_decode(text, start)
        end = offset + stop
        if not isinstance(value, dict):
            raise ValueError('this is not an object. Write each row as {"name": value, ...}.')
        limits.check_value(value, "the row")
        fields = _without_repeats([(names.get(_folded(k)) or k, v) for k, v in value.items()])
    except json.JSONDecodeError as error:
        cause = f"this is not JSON ({error.msg.lower()}, column {error.colno}). Correct it."
        return RowError(path, line + text.count("\n", start, error.pos), cause), end
    except RecursionError:
        return RowError(path, line, f"the row is nested over {limits.DEEPEST} deep."), end
    except (ValueError, TooLargeError) as error:
        return RowError(path, line, str(error)), end
    return Row(path, line, fields), end


def _without_repeats(pairs: list[tuple[str, Json]]) -> dict[str, Json]:
    fields = dict(pairs)
    if len(fields) < len(pairs):
        seen: set[str] = set()
        for name, _ in pairs:
            if name in seen:
                raise ValueError(f"{name!r} appears twice. Remove or rename one.")
            seen.add(name)
    return fields


_DECODER = json.JSONDecoder(object_pairs_hook=_without_repeats)


def _skip(pattern: re.Pattern[str], text: str, start: int) -> int:
    found = pattern.match(text, start)
    return found.end() if found else start


def _csv_rows(path: Path, text: str, names: dict[str, str]) -> _Found:
    if not text.strip():
        return
    delimiter, header_line, header = _header(path, text, names)
    columns = [_canonical(cell, names) for cell in header]
    try:
        _without_repeats([(name, None) for name in columns if name])
    except ValueError as error:
        raise RowError(path, header_line, f"the column {error}") from None
    width = max(index for index, name in enumerate(columns) if name) + 1
    for line, cells in _records(path, text, delimiter, first=header_line):
        if line == header_line or cells == header:
            continue
        if len(cells) < width or any(cell.strip() for cell in cells[len(columns) :]):
            cause = f"the row has {len(cells)} cells, and the header {width}"
            yield RowError(path, line, f"{cause}. Complete it, or quote cells with {delimiter!r}.")
        else:
            fields = {name: cell for name, cell in zip(columns, cells, strict=False) if name}
            yield Row(path, line, fields, delimiter)


def _header(path: Path, text: str, names: dict[str, str]) -> tuple[str, int, list[str]]:
    """The delimiter, and the header's line and cells."""

    def merit(candidate: tuple[str, int, list[str]]) -> tuple[int, int, int]:
        _, line, cells = candidate
        heads = {_folded(cell.partition(".")[0]) for cell in cells}
        return len(heads & names.keys()), -line, len(cells)

    top = text[:_HEADER_CHARACTERS]
    candidates = [
        (delimiter, line, cells)
        for delimiter in _DELIMITERS
        for line, cells in islice(_records(path, top, delimiter, strict=False), _HEADER_WITHIN)
    ]
    best = max(candidates, key=merit, default=None)
    if best is None or not merit(best)[0]:
        if _OBJECT_LINE.search(top):
            line = text.count("\n", 0, _skip(_GAP, text, 0)) + 1
            raise RowError(path, line, "this is not JSON, as later lines are. Remove it.")
        raise MinutebookError(
            f"{path} is not JSON, and has no CSV header. "
            f"Start it with a row that names its columns ({', '.join(names.values())})."
        )
    # With one column, nothing parts cells, and a spreadsheet may leave commas unquoted.
    return best if len(best[2]) > 1 else (_NO_DELIMITER, *best[1:])


def _records(
    path: Path, text: str, delimiter: str, *, first: int = 1, strict: bool = True
) -> Iterator[tuple[int, list[str]]]:
    """The records that are not empty, from line `first` on, each with the line it starts on."""
    csv.field_size_limit(limits.MOST_BYTES)
    lines = islice(io.StringIO(text, newline=None), first - 1, None)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)
    line = first
    try:
        for cells in reader:
            if any(cell.strip() for cell in cells):
                yield line, cells
            line = first + reader.line_num
    except csv.Error as error:
        raise RowError(path, line, f"this is not CSV ({error}). Check its quotes.") from error
