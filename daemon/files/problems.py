"""Problems with their answers, under the field names that public data sets use."""

import ast
import json
import math
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path
from string import ascii_uppercase

from minutebook.daemon.files.numbers import Mark, likeliest, number
from minutebook.daemon.files.rows import Row, RowError, read_rows, refuse
from minutebook.events.encoding import Json
from minutebook.memory.schemas.answers import final_answer

# In order of preference.
_TEXTS = ("problem", "question", "prompt", "query", "input", "instruction", "task")
_ANSWERS = (
    "final_answer", "answer", "answers", "gold", "gold_answer", "ground_truth", "expected_answer",
    "correct_answer", "expected", "target", "answerkey", "correct",
)  # fmt: skip
_SOLUTIONS = ("solution", "output")
_OTHERS = ("context", "choices", "options", "subject", "type", "level")

_SPREADSHEET_ERROR = re.compile(r"#(DIV/0!|N/A|NAME\?|NULL!|NUM!|REF!|VALUE!|SPILL!)")
_ACCOUNTING_NEGATIVE = re.compile(r"\(.*\)|.*-")
_QUOTED = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\"""")
_LIST = re.compile(rf"\[(?:(?:{_QUOTED.pattern})[,\s]*)+\]")
_MAX_WORDS = 5
"""The most words in a solution that is nothing but the answer."""
_SAMPLE = 1000
"""How many rows are looked at to tell how a spreadsheet wrote its answers."""


@dataclass(frozen=True, slots=True)
class ProblemRow:
    line: int
    text: str
    answer: str
    extra: dict[str, Json]
    """The other fields. They may give the answer away, so no solver should see them."""


def read_problems(
    path: Path, on_error: Callable[[RowError], object] | None = None, encoding: str | None = None
) -> Iterator[ProblemRow]:
    """Yield each problem. A bad line raises, or else goes to `on_error`."""
    report = on_error or refuse
    required = _TEXTS, (*_ANSWERS, *_SOLUTIONS)
    rows = read_rows(path, required, _OTHERS, encoding=encoding, on_error=report)
    for row in _from_spreadsheet(rows, report):
        try:
            problem = _problem(row)
        except RowError as error:
            report(error)
        else:
            yield problem


def _from_spreadsheet(rows: Iterator[Row], report: Callable[[RowError], object]) -> Iterator[Row]:
    """Undo what a spreadsheet does to answers, or report it. Rows of JSON pass as they are."""
    first = list(islice(rows, 1))
    rows = chain(first, rows)
    if not (first and first[0].delimiter):
        yield from rows
        return
    table = (
        replace(row, fields={name: cell.strip() for name, cell in row.fields.items()})
        for row in rows
        if not _is_total(row)
    )
    sample = list(islice(table, _SAMPLE))
    column = next((name for name in _ANSWERS if any(row.fields.get(name) for row in sample)), None)
    if column is None:
        yield from chain(sample, table)
        return
    cells = {row.fields[column] for row in sample}
    answers = {cell for cell in cells if cell and not _SPREADSHEET_ERROR.fullmatch(cell)}
    # With semicolons, 3.5 is written 3,5. Among answers that are not all numbers, that is a list.
    marks: set[Mark] = likeliest(answers) if first[0].delimiter == ";" else {"."}
    all_numbers = any(all(number(a, mark) is not None for a in answers) for mark in marks)
    some_bare = not all(map(_ACCOUNTING_NEGATIVE.fullmatch, answers))
    for row in chain(sample, table):
        answer = row.fields[column]
        # Whole numbers show no mark, so the first with decimals may come after the sample.
        mark: Mark = "," if (marks & likeliest([answer]) or marks) == {","} else "."
        value = number(answer, mark) if all_numbers else None
        if _SPREADSHEET_ERROR.fullmatch(answer):
            report(row.error(f"the answer is {answer}, a spreadsheet's error. Correct it."))
        elif value is not None and some_bare and _ACCOUNTING_NEGATIVE.fullmatch(answer):
            cause = f"the answer {answer!r} may mean {value}"
            report(row.error(f"{cause}. Write that, or put it between dollar signs."))
        elif value is not None and mark == ",":
            yield replace(row, fields=row.fields | {column: str(value)})
        else:
            yield row


def _is_total(row: Row) -> bool:
    """Whether a row is a total, as the last row of a spreadsheet often is."""
    label = str(_take(dict(row.fields), _TEXTS))
    return label.strip(" :").casefold() in ("total", "totals", "grand total")


def _problem(row: Row) -> ProblemRow:
    extra = dict(row.fields)
    text = _take(extra, _TEXTS)
    if not isinstance(text, str):
        raise row.error('there is no problem. Give its text as "problem" or "question".')
    instruction, context = _take(extra, ["instruction"]), _take(extra, ["context"])
    if isinstance(instruction, str) and instruction.strip() in text:
        instruction = None
    stated, offered = _take(extra, _ANSWERS), _take(extra, ["choices", "options"])
    if row.delimiter:
        stated, offered = _as_list(stated), _as_list(offered)
    if choices := _choices(offered):
        offered = "\n".join(f"({label}) {choice}" for label, choice in choices.items())
        stated = _labelled(row, stated, choices)
    answer = _worked_answer(extra) if stated is None else _answer(stated)
    if not answer:
        raise row.error('there is no answer. Give it as "answer", or box it in "solution".')
    parts = [
        part.strip() for part in (instruction, context, text, offered) if isinstance(part, str)
    ]
    return ProblemRow(row.line, "\n\n".join(parts), answer, extra)


def _labelled(row: Row, stated: Json, choices: dict[str, str]) -> Json:
    """Convert an index from 0 to its choice's label. In CSV, refuse one that is also a choice."""
    labels = list(choices)
    if not row.delimiter:
        return labels[stated] if type(stated) is int and 0 <= stated < len(labels) else stated
    if stated not in [str(index) for index in range(len(labels))]:
        return stated
    label = labels[int(stated)]
    if stated in choices.values() and choices[label] != stated:
        raise row.error(f"the answer {stated} is both a choice and an index. Write its letter.")
    return label


def _take(fields: dict[str, Json], names: Sequence[str]) -> Json:
    """Remove and return the first of these fields that is not blank."""
    for name in names:
        value = fields.get(name)
        missing = isinstance(value, float) and math.isnan(value)  # As pandas writes it.
        if not missing and value not in (None, []) and str(value).strip():
            return fields.pop(name)
    return None


def _as_list(cell: Json) -> Json:
    """Parse a list of texts in a cell, written as Python does or, without commas, as NumPy does."""
    with suppress(ValueError, SyntaxError, TypeError):
        if _LIST.fullmatch(str(cell)):
            return [str(ast.literal_eval(quoted)) for quoted in _QUOTED.findall(str(cell))]
    return cell


def _choices(value: Json) -> dict[str, str]:
    match value:
        case {"label": list(labels), "text": list(texts)}:
            return dict(zip(map(str, labels), map(str, texts), strict=False))
        case dict():
            return {label: str(text) for label, text in value.items()}
        case list():
            labelled = zip(ascii_uppercase, value, strict=False)
            return {label: str(text).removeprefix(f"{label})") for label, text in labelled}
    return {}


def _answer(value: Json) -> str:
    if isinstance(value, list) and all(isinstance(each, str) for each in value):
        return ", ".join(map(_answer, value))
    if not isinstance(value, str):
        return json.dumps(value, ensure_ascii=False)
    if marked := re.search(r"(?:^|\s)#### *(\S.*)\Z", value.strip()):
        return marked[1]
    return value.strip()


def _worked_answer(fields: dict[str, Json]) -> str:
    """Return a worked solution's answer, if it marks one or is nothing but the answer."""
    solution = _take(dict(fields), _SOLUTIONS)
    if solution is None:
        return ""
    text = _answer(solution)
    if re.search(r"\\boxed|\\fbox|answer is", text):
        return final_answer(text)
    return text if len(text.split()) <= _MAX_WORDS else ""
