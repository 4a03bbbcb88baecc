"""The hypothesis of traffic: each row carries a kind of piece its own way, round and round."""

from collections import Counter, defaultdict
from typing import Any

from minutebook.daemon.plugins.grid.runtime.perception import Grid, Tile
from minutebook.daemon.plugins.pieces.reading.examples import Example

SHIFTS = (1, -1, 2, -2)
SAMPLE = 60


def find_lanes(examples: list[Example], kind: Tile) -> tuple[Any, ...] | None:
    """Return a value for the `roams` trait: the first column, how many, and each row's shift."""
    steps = [(_rows(e.before.grid, kind), _rows(e.after.grid, kind)) for e in examples[-SAMPLE:]]
    used = {column for rows, _ in steps for columns in rows.values() for column in columns}
    first = min(used, default=0)
    length = max(used, default=0) - first + 1
    votes: dict[int, Counter[int]] = defaultdict(Counter)
    for before, after in steps:
        for row, columns in before.items():
            for shift in (0, *SHIFTS):
                moved = {first + (column - first + shift) % length for column in columns}
                votes[row][shift] += moved == after.get(row)
    shifts = tuple(
        (row, shift) for row in sorted(votes) if (shift := votes[row].most_common(1)[0][0])
    )
    return ("lanes", first, length, shifts) if shifts else None


def _rows(grid: Grid, kind: Tile) -> dict[int, set[int]]:
    """By row, the columns that show this kind."""
    rows: dict[int, set[int]] = {}
    for cell in grid.cells.get(kind, ()):
        rows.setdefault(cell // grid.width, set()).add(cell % grid.width)
    return rows
