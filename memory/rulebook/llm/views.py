"""Observations, transitions and misses as compact text."""

import itertools
import string
from collections import defaultdict
from collections.abc import Iterator, Sequence

from minutebook.events.encoding import Json
from minutebook.memory.rulebook.llm.regions import Box, Cell, pieces, regions
from minutebook.memory.rulebook.llm.sample import ShownStep
from minutebook.memory.rulebook.llm.structure import (
    Change,
    Grid,
    changes,
    clip,
    is_grid,
    literal,
    parts,
    subscript,
)
from minutebook.memory.rulebook.proposer import Miss
from minutebook.memory.rulebook.sandboxed.executable import UNKNOWN

_SYMBOLS = string.ascii_letters[6:] + "#$%&+=@^~<>/"
_OVERFLOW = "*"
_LARGEST_SIDE = 64
_WINDOW_SIDE = 16
_WINDOWS = 4
_PIECES = 3_000
_WHOLE_SIDE = 9
_MARGIN = 2
_LISTED = 10


class Views:
    """Draws grids with one character a cell, the same for a value throughout a prompt."""

    def __init__(self) -> None:
        self._symbols: dict[str, str] = {}
        self.has_drawn = False

    def legend(self) -> str:
        entries = [f"{symbol} = {clip(value, 40)}" for value, symbol in self._symbols.items()]
        if len(entries) == len(_SYMBOLS):
            entries.append(f"{_OVERFLOW} = any other value")
        return "\n".join(entries)

    def observation(self, observation: Json, *, with_pieces: bool = True) -> str:
        fields, grids = [], []
        for path, value in parts(observation):
            if is_grid(value):
                rows, columns = (range(min(n, _LARGEST_SIDE)) for n in _size(value))
                grids += [_caption(subscript(path), value), *self._draw([value], rows, columns)]
                if with_pieces and max(_size(value)) > _WINDOW_SIDE:
                    listed = clip("\n".join(pieces(value)), _PIECES)
                    grids.append(f"Its connected pieces, as value: size at [i][j]\n{listed}")
            else:
                fields.append(f"{subscript(path)} = {literal(value)}")
        return "\n".join(fields + grids)

    def step(self, step: ShownStep, miss: Miss | None = None) -> str:
        transition = step.transition
        reward = f", reward {transition.reward:g}" if transition.reward else ""
        lines = [f"#{transition.position}: action {literal(transition.action)}"]
        lines[0] += f", outcome {transition.outcome}{reward}"
        lines[0] += f", step {step.number} of its episode" * bool(step.number)
        errors = list(changes(miss.observation, transition.after)) if miss else []
        if miss:
            lines += _errors(miss, errors)
        lines += _listing(step.changes, "changed {}: {} -> {}") or ["nothing changed"]
        return "\n".join([*lines, *self._context(step, miss, errors)])

    def _context(
        self, step: ShownStep, miss: Miss | None, errors: Sequence[Change]
    ) -> Iterator[str]:
        before, after = dict(parts(step.transition.before)), dict(parts(step.transition.after))
        changed = {change.path for change in step.changes}
        still = [
            f"{subscript(path)} = {literal(value, 80)}"
            for path, value in before.items()
            if not is_grid(value) and path not in changed and value == after.get(path)
        ]
        if still:
            yield clip(f"unchanged: {'; '.join(still)}", 400)
        predicted = dict(parts(miss.observation)) if miss else {}
        for path, old in before.items():
            if is_grid(old):
                wrong = [c.cell for c in errors if c.cell and c.path == path]
                moved = [c.cell for c in step.focus if c.cell and c.path == path]
                later = {"after": after.get(path), "predicted": predicted.get(path)}
                panels = {"before": old} | {
                    name: grid
                    for name, grid in later.items()
                    if is_grid(grid) and _size(grid) == _size(old)
                    if (grid != old if name == "after" else wrong)
                }
                if windows := _windows([*moved, *wrong], *_size(old)):
                    yield f"{_caption(subscript(path), old)} {', '.join(panels)}"
                for rows, columns in windows:
                    yield from self._draw([*panels.values()], rows, columns)

    def _draw(self, grids: Sequence[Json], rows: range, columns: range) -> Iterator[str]:
        """Draw grids side by side. Column numbers read downwards; equal rows share a line."""
        self.has_drawn = True
        width = len(str(columns[-1]))
        for digit in range(width):
            ruler = "".join(f"{j:>{width}}"[digit] for j in columns)
            yield f"{'j':>7} " + "   ".join([ruler] * len(grids))

        def line(i: int) -> str:
            return "   ".join("".join(self._symbol(g[i][j]) for j in columns) for g in grids)

        for text, run in itertools.groupby(rows, line):
            first, *rest = run
            label = f"i={first}-{rest[-1]}" if rest else f"i={first}"
            yield f"{label:>7} {text}"

    def _symbol(self, cell: Json) -> str:
        if type(cell) is int and 0 <= cell <= 15:
            return f"{cell:x}"
        value = literal(cell)
        if value not in self._symbols and len(self._symbols) < len(_SYMBOLS):
            self._symbols[value] = _SYMBOLS[len(self._symbols)]
        return self._symbols.get(value, _OVERFLOW)


def _size(grid: Json) -> tuple[int, int]:
    return len(grid), len(grid[0])


def _caption(name: str, grid: Grid) -> str:
    return f"{name}[i][j] ({len(grid)} by {len(grid[0])})"


def _windows(cells: Sequence[Cell], height: int, width: int) -> list[tuple[range, range]]:
    """The rows and columns to draw: all of a small grid, or else those around some cells."""
    inside = [(i, j) for i, j in cells if i < height and j < width]
    if max(height, width) <= (_WHOLE_SIDE if inside else _WINDOW_SIDE):
        return [(range(height), range(width))]
    boxes = [Box.around(region) for region in regions(inside)[:_WINDOWS]]
    return [(_span(b.top, b.bottom, height), _span(b.left, b.right, width)) for b in boxes[::-1]]


def _span(first: int, last: int, length: int) -> range:
    start = max(first - _MARGIN, 0)
    return range(start, min(last + _MARGIN + 1, length, start + _LARGEST_SIDE))


def headline(step: ShownStep) -> str:
    """A transition in one line: where it changed things, and not how."""
    transition = step.transition
    cells: defaultdict[str, list[Cell]] = defaultdict(list)
    for change in step.changes:
        if change.cell:
            cells[subscript(change.path)].append(change.cell)
    places = [f"{subscript(c.path)} -> {literal(c.new, 30)}" for c in step.changes if not c.cell]
    for name, changed in cells.items():
        places.append(name + " ".join(str(Box.around(r)) for r in regions(changed)[:_LISTED]))
    ending = "" if transition.outcome == "playing" else f" ({transition.outcome})"
    told = clip("; ".join(places), 160) or "nothing changed"
    return (
        f"#{transition.position}, step {step.number}: {literal(transition.action)}{ending}: {told}"
    )


def differences(old: Json, new: Json) -> str:
    return "\n".join(_listing(list(changes(old, new)), "{}: {} -> {}"))


def _errors(miss: Miss, errors: Sequence[Change]) -> list[str]:
    if miss.observation == UNKNOWN:
        return ["MISS: the whole observation was predicted as unknown"]
    lines = _listing(errors, "MISS at {}: predicted {}, observed {}")
    if miss.outcome != miss.transition.outcome:
        predicted = literal(miss.outcome)
        lines.append(f"MISS in the outcome: predicted {predicted}, was {miss.transition.outcome}")
    return lines


def _listing(found: Sequence[Change], form: str) -> list[str]:
    """A line for each change, or when there are many, for each group of like changes."""
    groups: defaultdict[object, list[Change]] = defaultdict(list)
    near = regions(change.cell for change in found if change.cell)
    region_of = {cell: number for number, region in enumerate(near) for cell in region}
    for number, change in enumerate(found):
        region = change.cell and region_of[change.cell]
        alike = (change.path, repr(change.old), repr(change.new), region)
        groups[alike if len(found) > _LISTED else number].append(change)
    ordered = sorted(groups.values(), key=lambda group: group[0].cell is not None)
    lines = [
        form.format(_place(group), literal(group[0].old), literal(group[0].new))
        for group in ordered[:_LISTED]
    ]
    if hidden := sum(map(len, ordered[_LISTED:])):
        lines.append(f"... and {hidden} more")
    return lines


def _place(group: Sequence[Change]) -> str:
    path, cells = group[0].path, [change.cell for change in group if change.cell]
    if len(cells) <= 1:
        return subscript((*path, *(cells[0] if cells else ())))
    return f"{len(cells)} cells within {subscript(path)}{Box.around(cells)}"
