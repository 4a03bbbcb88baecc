"""Transitions from a file. A CSV file gives the same ones as the JSON that it was made from."""

import logging
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

from minutebook.daemon.environments.arc import recordings
from minutebook.daemon.files import cells
from minutebook.daemon.files.rows import Row, read_rows
from minutebook.events import limits
from minutebook.events.encoding import Json
from minutebook.events.errors import MinutebookError
from minutebook.memory.rulebook.evidence import is_action

_REQUIRED = ("before", "action", "after")
_FIELDS = (*_REQUIRED, "episode", "outcome")
_MOST_NAMED = 10

_logger = logging.getLogger(__name__)


def read_transitions(path: Path) -> list[dict[str, Json]]:
    """All of them, or an error that names the first bad line."""
    rows = list(read_rows(path, _FIELDS))
    if recordings.is_recording(rows):
        rows = list(recordings.transitions(rows))
    elif unread := _unread(rows):
        _logger.warning(
            "%s: left out %s. A transition has only %s.", path, unread, ", ".join(_FIELDS)
        )
    if not rows:
        raise MinutebookError(f"{path} holds no transitions. Check the file.")
    if rows[0].delimiter:
        rows = list(_typed(rows))
    found = []
    for row in rows:
        try:
            found.append(checked(row.fields))
        except MinutebookError as error:
            raise row.error(str(error)) from error
    return found


def checked(fields: dict[str, Json]) -> dict[str, Json]:
    """A transition's own fields. Its outcome is None if it states none."""
    if missing := [name for name in _REQUIRED if fields.get(name) is None]:
        raise MinutebookError(f"`{missing[0]}` is missing. Give before, action and after.")
    if not is_action(fields["action"]):
        raise MinutebookError("an action is a name, a number, or an object with `name`. Use one.")
    if isinstance(fields["before"], dict) != isinstance(fields["after"], dict):
        raise MinutebookError("only one of `before` and `after` is an object. Correct the other.")
    outcome = fields.get("outcome")
    outcome = None if outcome is None else str(outcome).strip().casefold() or None
    if outcome not in (None, "playing", "won", "lost"):
        raise MinutebookError(f"{outcome[:40]!r} is no outcome. Write playing, won or lost.")
    transition = {name: fields.get(name) for name in _FIELDS} | {"outcome": outcome}
    limits.check_value(transition, "the transition")
    return transition


def _unread(rows: list[Row]) -> str:
    """Names the other fields, since one may be an outcome or an episode under another name."""
    names = {
        name.partition(".")[0] if row.delimiter else name for row in rows for name in row.fields
    }
    others = sorted(names.difference(_FIELDS))
    return ", ".join(repr(name[:40]) for name in others[:_MOST_NAMED])


def _typed(rows: list[Row]) -> Iterator[Row]:
    """Give cells their types, and nest the dotted columns."""
    names = [name for name in rows[0].fields if name.partition(".")[0] in _FIELDS]
    before = {name.removeprefix("before.") for name in names if name.startswith("before.")}
    after = {name.removeprefix("after.") for name in names if name.startswith("after.")}
    if before and after and (lone := sorted(before ^ after)):
        raise MinutebookError(
            f"{rows[0].path}: the header lacks before.{lone[0]} or after.{lone[0]}. Give both."
        )
    texts: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for row in rows:
        for name in names:
            texts[_field(name)][row.fields[name].strip()] += 1
    columns = cells.columns(texts)
    for row in rows:
        fields: dict[str, Json] = {}
        for name in sorted(names, key=lambda name: name != "action"):
            value = _value(row, name, columns[_field(name)])
            if value is not None or not name.startswith("action"):  # Not every action has it.
                _nest(fields, name.split("."), value)
        yield Row(row.path, row.line, fields)


def _field(column: str) -> str:
    """A field's cells before and after are typed together."""
    return re.sub(r"^after\b", "before", column)


def _value(row: Row, name: str, column: cells.Column) -> Json:
    text = row.fields[name].strip()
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
