"""Printing. Stored text is always shown as text: never as markup, or as terminal commands."""

import json
import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from functools import cache, partial
from itertools import chain, zip_longest
from typing import TYPE_CHECKING, TypeVar

import typer
from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from minutebook.events.encoding import jsonable

if TYPE_CHECKING:
    from minutebook.daemon.audit.provenance import Origin

R = TypeVar("R")

_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_PIPED_WIDTH = 100
_GAP = "  "
_LONGEST_VALUE = 240
_DIFF_STYLES = {"+": "green", "-": "red", "@": "dim"}


def report(value: R, as_json: bool, render: Callable[[R], None], *, ok: bool = True) -> None:
    """Print a report. Exit with status 1 if a check said no."""
    if as_json:
        print(to_json(value))
    else:
        render(value)
    if not ok:
        raise typer.Exit(1)


def to_json(value: object) -> str:
    return json.dumps(value, default=jsonable)


def printable(text: str) -> str:
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


@cache
def console(*, stderr: bool = False) -> Console:
    made = Console(stderr=stderr, markup=False, emoji=False, highlight=False)
    if not made.is_terminal:
        made.width = _PIPED_WIDTH
    return made


def say(text: str = "", style: str | None = None) -> None:
    """One line or more, never wrapped, so that it can be copied or searched."""
    console().print(printable(text), style=style, soft_wrap=True)


def note(text: str) -> None:
    """A line of progress, on stderr."""
    console(stderr=True).print(printable(text), style="dim", soft_wrap=True)


def note_skipped(error: Exception) -> None:
    """What --skip-bad-lines does with each."""
    note(f"Skipped: {error}")


def warn(text: str) -> None:
    """A line on stderr that the user should not miss."""
    console(stderr=True).print(printable(text), soft_wrap=True)


def paragraph(text: str, indent: int = 2, style: str | None = None) -> None:
    for line in _wrapped(printable(text), max(console().width - indent, 1)):
        say(f"{' ' * indent}{line}".rstrip(), style)


def table(headings: Iterable[str] | None, rows: Iterable[Iterable[object]]) -> None:
    """Print columns, and wrap the widest to fit. Rich's own table takes a millisecond a row."""
    grid = [
        [printable(str(cell)).expandtabs() for cell in row]
        for row in chain([] if headings is None else [headings], rows)
    ]
    widths = [max(map(_width, column)) for column in zip(*grid, strict=True)]
    room = console().width - len(_GAP) * (len(widths) - 1)
    most = bisect_right(range(1, room + 1), room, key=lambda n: sum(min(n, w) for w in widths))
    widths = [min(width, max(most, 1)) for width in widths]
    texts = [_row(cells, widths) for cells in grid]
    if headings is not None:
        say(texts.pop(0), "bold")
    if texts:
        say("\n".join(texts))


def _row(cells: Sequence[str], widths: Sequence[int]) -> str:
    lines = []
    for parts in zip_longest(*map(_wrapped, cells, widths), fillvalue=""):
        padded = (part + " " * (n - cell_len(part)) for part, n in zip(parts, widths, strict=True))
        lines.append(_GAP.join(padded).rstrip())
    return "\n".join(lines)


def _width(text: str) -> int:
    return max(map(cell_len, text.split("\n")))


def _wrapped(text: str, width: int) -> list[str]:
    if text.isprintable() and cell_len(text) <= width:
        return [text]
    return [line.plain.rstrip() for line in Text(text).wrap(console(), width)]


@contextmanager
def progress_bar(total: int | None, *, live: bool = True) -> Iterator[Callable[..., None]]:
    """Show a bar on stderr, if that is a terminal. Yield rich's `Progress.update` for it."""
    from rich.progress import BarColumn, Progress, SpinnerColumn, TimeRemainingColumn

    errors = console(stderr=True)
    columns = SpinnerColumn(), BarColumn(), "{task.description}", TimeRemainingColumn()
    hidden = not (live and errors.is_terminal)
    with Progress(*columns, console=errors, transient=True, disable=hidden) as bar:
        yield partial(bar.update, bar.add_task("starting", total=total))


def diff_lines(lines: Iterable[str], indent: int) -> None:
    for line in lines:
        say(f"{' ' * indent}{line}", _DIFF_STYLES.get(line[:1]))


def when(time: datetime) -> str:
    return f"{time.astimezone():%Y-%m-%d %H:%M:%S}"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def dollars(cost: float | None) -> str:
    if cost is None:
        return "unknown"
    return f"${cost:.4f}" if 0 < cost < 0.1 else f"${cost:,.2f}"


def author(proposer: str, actor: str) -> str:
    """Name who proposed a change: a person or a client by their own name, a learner by its role."""
    return actor if proposer in ("operator", "outsider") else f"the {proposer}"


def promoted(origin: "Origin") -> str:
    revisions = some(list(map(str, origin.revisions)))
    which = f", revision{'s' if origin.revisions[1:] else ''} {revisions}" if revisions else ""
    return f"Promoted from {origin.agent}, version {origin.version}{which}."


def titled(kind: str, name: str) -> str:
    return kind if name == kind else f"{kind} {name}"


def shortened(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[:most]}…"


def clipped(value: object) -> str:
    text = to_json(value)
    return text if len(text) <= _LONGEST_VALUE else f"{text[:_LONGEST_VALUE]}… (--json has it all)"


def spans(ranges: Iterable[tuple[int, int]]) -> str:
    return ", ".join(str(first) if first == last else f"{first}-{last}" for first, last in ranges)


def some(names: Sequence[str], most: int = 12) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if names[most:] else "")
