"""Draws a grid for the console, with the cells that have changed outlined."""

from collections import Counter
from collections.abc import Sequence
from itertools import groupby
from typing import TypeAlias
from zlib import crc32

from minutebook.daemon.console.pictures import Picture, Rectangle, distinct_colour
from minutebook.events.encoding import Json
from minutebook.memory.rulebook.observations import differences
from minutebook.memory.rulebook.sandboxed.executable import UNKNOWN

Grid: TypeAlias = list[list[Json]]

_LARGEST_LABELLED_GRID = 20
_LONGEST_CELL = 4


def draw(views: Sequence[Json]) -> list[Picture | None] | None:
    """A picture of each view that is a grid, provided that the first is one."""
    grids = [_as_grid(view) for view in views]
    if not (first := grids[0]):
        return None
    return [_draw_grid(grid, first) if grid else None for grid in grids]


def _as_grid(value: Json) -> Grid | None:
    """Rows of equal length whose cells are numbers or a few numbers; or the last of some frames."""
    if not (isinstance(value, list) and value and all(isinstance(row, list) for row in value)):
        return None
    cells = [cell for row in value for cell in row]
    if cells and all(map(_is_cell, cells)) and len({len(row) for row in value}) == 1:
        return value if len(value) > 1 and len(value[0]) > 1 else None
    return _as_grid(value[-1])


def _is_cell(value: Json) -> bool:
    parts = value if isinstance(value, list) and 0 < len(value) <= _LONGEST_CELL else [value]
    return all(isinstance(part, int) or part == UNKNOWN for part in parts)


def _draw_grid(grid: Grid, first: Grid) -> Picture:
    width, height = len(grid[0]), len(grid)
    labelled = max(width, height) <= _LARGEST_LABELLED_GRID
    inner = [row[1:-1] for row in first[1:-1] if row[1:-1]] or first
    ((background, _),) = Counter(_label(cell) for row in inner for cell in row).most_common(1)
    rectangles = []
    for y, row in enumerate(grid):
        # Without labels, neighbours that look alike can share a rectangle.
        for _, same in groupby(enumerate(row), lambda pair: pair if labelled else pair[1]):
            (x, cell), *rest = same
            label = _label(cell)
            plain = "?" in label or (labelled and label == background)
            colour = None if plain else _cell_colour(cell, labelled)
            rectangles.append(Rectangle(x, y, len(rest) + 1, 1, colour, label))
    known = (d.path for d in differences(first, grid) if len(d.path) > 1 and d.new != UNKNOWN)
    changed = {(int(path[1]), int(path[0])) for path in known}
    return Picture(width, height, labelled, rectangles, len(changed), _outline(changed), exact=True)


def _outline(cells: set[tuple[int, int]]) -> str:
    """Only the edges that face outwards, since a line round each cell would hide a small one."""
    edges = []
    for x, y in sorted(cells):
        edges += [f"M{x} {y + down}h1" for down in (0, 1) if (x, y + 2 * down - 1) not in cells]
        edges += [f"M{x + right} {y}v1" for right in (0, 1) if (x + 2 * right - 1, y) not in cells]
    return "".join(edges)


def _label(cell: Json) -> str:
    parts = cell if isinstance(cell, list) else [cell]
    return ",".join("?" if part == UNKNOWN else str(int(part)) for part in parts)


def _cell_colour(cell: Json, labelled: bool) -> str:
    """A large frame of triples is taken for pixels. Any other colour only tells values apart."""
    head, *rest = cell if isinstance(cell, list) else [cell]
    if labelled:
        return distinct_colour(head, lightness=0.62 + crc32(repr(rest).encode()) % 4 * 0.05)
    if len(rest) == 2 and all(0 <= part <= 255 for part in cell):
        return f"#{bytes(cell).hex()}"
    return distinct_colour(head, lightness=(0.85, 0.68, 0.52, 0.36)[(head + sum(rest)) % 4])
