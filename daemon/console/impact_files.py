"""An impact as a file to download."""

import csv
import io
import json
from collections.abc import Iterator
from dataclasses import asdict

from minutebook.daemon.audit.impact import Impact

_COLUMNS = "record", "decision", "decisive", "name", "status", "request", "kind", "version"
_FORMULA_STARTS = "=", "+", "-", "@", "＝", "＋", "－", "＠"  # noqa: RUF001


def as_json(found: Impact) -> bytes:
    return json.dumps(asdict(found), indent=2).encode()


def as_csv(found: Impact) -> bytes:
    """One row for each entry of the impact's lists. A byte order mark tells Excel UTF-8."""
    file = io.StringIO()
    writer = csv.DictWriter(file, _COLUMNS, quoting=csv.QUOTE_ALL)
    writer.writeheader()
    writer.writerows(
        {name: _escape_formula(cell) for name, cell in row.items()} for row in _rows(found)
    )
    return file.getvalue().encode("utf-8-sig", errors="backslashreplace")


def _rows(found: Impact) -> Iterator[dict[str, str]]:
    decisive = set(found.decisive)
    for one in found.decisions:
        yield {"record": "decision", "decision": one, "decisive": json.dumps(one in decisive)}
    for effect in found.effects:
        request = json.dumps(effect.request, ensure_ascii=False)
        yield {"record": "effect", **asdict(effect), "request": request}
    for call in found.tool_calls:
        request = json.dumps(call.request, ensure_ascii=False)
        yield {"record": "tool_call", **asdict(call), "request": request}
    for item in found.derived:
        yield {"record": "derived", **asdict(item), "version": str(item.version)}


def _escape_formula(cell: str) -> str:
    """Put an apostrophe before a text that a spreadsheet would run as a formula."""
    return f"'{cell}" if cell.lstrip().startswith(_FORMULA_STARTS) else cell
