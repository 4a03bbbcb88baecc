"""Compares an observation before, as predicted, and after, as pictures or as text."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from minutebook.daemon.console import pictures
from minutebook.daemon.console.pictures import Picture
from minutebook.events.encoding import Json
from minutebook.memory.rulebook.observations import Difference, Path
from minutebook.memory.rulebook.sandboxed.executable import UNKNOWN

_MAX_FIELDS = 200


@dataclass(frozen=True, slots=True)
class ObservationDiff:
    pictures: dict[str, list[Picture | None]]
    fields: dict[str, list[str]]
    """Each has one entry for each view."""
    click: tuple[int, int] | None
    """Where the action pointed, if it has an x and a y."""
    left_out: int
    """How many more fields there are."""


def compare(views: Sequence[Json], action: Json = None) -> ObservationDiff:
    """Compare views part by part. The first decides what is drawn; a missing part is unknown."""
    drawn: dict[str, list[Picture | None]] = {}
    fields: dict[str, list[str]] = {}
    paths = dict.fromkeys(path for view in views for path in _parts(view))
    for path in paths:
        name, parts = Difference(path, None, None).where, [_at(view, path) for view in views]
        if found := pictures.draw(parts):
            drawn[name] = found
        if not any(picture and picture.exact for picture in found):
            fields[name] = [_text(part) for part in parts]
    shown = dict(islice(fields.items(), _MAX_FIELDS))
    return ObservationDiff(drawn, shown, _click(action), len(fields) - len(shown))


def _parts(value: Json, path: Path = ()) -> Iterator[Path]:
    if isinstance(value, dict) and value:
        for name, part in value.items():
            yield from _parts(part, (*path, name))
    elif value != UNKNOWN:
        yield path


def _at(value: Json, path: Path) -> Json:
    for name in path:
        value = value.get(name, UNKNOWN) if isinstance(value, dict) else UNKNOWN
    return value


def _text(value: Json) -> str:
    return "unknown" if value == UNKNOWN else json.dumps(value, ensure_ascii=False)


def _click(action: Json) -> tuple[int, int] | None:
    match action:
        case {"x": int() as x, "y": int() as y}:
            return x, y
    return None
