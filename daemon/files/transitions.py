"""Transitions from a file. A CSV file gives the same ones as the JSON that it was made from."""

import logging
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Protocol

from minutebook.daemon.files import cells
from minutebook.daemon.files.rows import Row, listed
from minutebook.daemon.files.spool import Spool
from minutebook.events import limits
from minutebook.events.encoding import Json, encode, encode_quickly
from minutebook.events.errors import MinutebookError
from minutebook.memory import plugins
from minutebook.memory.rulebook.evidence import is_action

REQUIRED = ("before", "action", "after")
FIELDS = (*REQUIRED, "episode", "outcome")
_SAMPLE = 50
"""How many rows are looked at to tell a recording from transitions."""
_MAX_UNREAD = 100

_logger = logging.getLogger(__name__)


class RecordingFormat(Protocol):
    """A plug-in in the group `minutebook.recordings`, for another program's record of play."""

    def is_recording(self, rows: Iterable[Row]) -> bool:
        """Whether a file that starts with these rows is in this format."""
        ...

    def transitions(self, rows: Iterable[Row]) -> Iterator[Row]:
        """Convert the file's rows to rows with the fields of a transition."""
        ...


def transitions_in(path: Path, rows: Iterator[Row]) -> Spool:
    """Read all the transitions, grouped by episode, or raise an error at the first bad line."""
    first = list(islice(rows, _SAMPLE))
    rows = chain(first, rows)
    formats: list[RecordingFormat] = plugins.load_all("recordings")
    if recording := next((known for known in formats if known.is_recording(first)), None):
        rows = recording.transitions(rows)
    else:
        rows = _warning_of_unread(path, rows)
        if first and first[0].delimiter:
            rows = _typed(first[0], rows)
    if not (found := Spool(map(_transition, rows), group=lambda row: encode(row["episode"]))):
        raise MinutebookError(f"{path} holds no transitions. Check the file.")
    return found


def _transition(row: Row) -> dict[str, Json]:
    try:
        return checked(row.fields)
    except MinutebookError as error:
        raise row.error(str(error)) from error


def checked(fields: dict[str, Json]) -> dict[str, Json]:
    """Validate a transition and return its fields. Its outcome is None if it states none."""
    if missing := [name for name in REQUIRED if fields.get(name) is None]:
        others = [name for name in fields if name not in FIELDS]
        instead = f", and the row has {listed(others)}" if others else ""
        other = ", or a conversation's messages" if len(missing) == len(REQUIRED) else ""
        raise MinutebookError(
            f"`{missing[0]}` is missing{instead}. Give before, action and after{other}."
        )
    if not is_action(fields["action"]):
        raise MinutebookError("an action is a name, a number, or an object with `name`. Use one.")
    if isinstance(fields["before"], dict) != isinstance(fields["after"], dict):
        raise MinutebookError("only one of `before` and `after` is an object. Correct the other.")
    outcome = fields.get("outcome")
    outcome = None if outcome is None else str(outcome).strip().casefold() or None
    if outcome not in (None, "playing", "won", "lost"):
        raise MinutebookError(f"{outcome[:40]!r} is no outcome. Write playing, won or lost.")
    transition = {name: fields.get(name) for name in FIELDS} | {"outcome": outcome}
    limits.check_value(transition, "the transition", encode_quickly)
    return transition


def _warning_of_unread(path: Path, rows: Iterable[Row]) -> Iterator[Row]:
    """Warn of other fields, since one may be an outcome or an episode under another name."""
    names: set[str] = set()
    for row in rows:
        if not (row.delimiter and names) and len(names) < _MAX_UNREAD:
            names.update(name.partition(".")[0] if row.delimiter else name for name in row.fields)
        yield row
    if unread := listed(sorted(names.difference(FIELDS))):
        _logger.warning(
            "%s: left out %s. A transition has only %s.", path, unread, ", ".join(FIELDS)
        )


def _typed(first: Row, rows: Iterable[Row]) -> Iterator[Row]:
    """Give cells their types, which the whole column decides, and nest the dotted columns."""
    names = [name for name in first.fields if name.partition(".")[0] in FIELDS]
    names.sort(key=lambda name: name != "action")
    before = {name.removeprefix("before.") for name in names if name.startswith("before.")}
    after = {name.removeprefix("after.") for name in names if name.startswith("after.")}
    if before and after and (lone := sorted(before ^ after)):
        raise MinutebookError(
            f"{first.path}: the header lacks before.{lone[0]} or after.{lone[0]}. Give both."
        )
    stats = {_field(name): cells.ColumnStats() for name in names}
    stats_of = {name: stats[_field(name)] for name in names}

    def counted(row: Row) -> Json:
        texts = [row.fields[name].strip() for name in names]
        for seen, text in zip(stats_of.values(), texts, strict=True):
            seen.add(text)
        return [row.line, texts]

    table = Spool(map(counted, rows))
    columns = cells.columns(stats)
    column_of = {name: columns[_field(name)] for name in names}
    for line, texts in table:
        row = Row(first.path, line, {})
        for name, text in zip(names, texts, strict=True):
            value = _value(row, name, text, column_of[name])
            if value is not None or not name.startswith("action"):  # Not every action has it.
                _nest(row.fields, name.split("."), value)
        yield row


def _field(column: str) -> str:
    """Return the name under which a column is typed. A field's before and after share one."""
    return re.sub(r"^after\b", "before", column)


def _value(row: Row, name: str, text: str, column: cells.ColumnType) -> Json:
    try:
        value = column.value(text)
    except MinutebookError as error:
        raise row.error(f"{text[:40]!r} under {name} {error}") from error
    if "." not in name and isinstance(value, str) and value[0] in "[{":
        raise row.error(f"the cell under {name} is not JSON. Correct it.")
    return value


def _nest(fields: dict[str, Json], keys: list[str], value: Json) -> None:
    key, *rest = keys
    if rest:
        if not isinstance(held := fields.get(key), dict):
            fields[key] = {"name": held} if key == "action" and held is not None else {}
        _nest(fields[key], rest, value)
    elif value is not None or key not in fields:
        fields[key] = value
