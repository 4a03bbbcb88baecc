"""Hypotheses about the values beside the grid. They follow the board, and decide nothing."""

import itertools
from collections.abc import Iterator
from typing import Any

from minutebook.memory.rulebook.inducer.family import Case
from minutebook.memory.rulebook.inducer.grid.reading.views import Frame, read_frames
from minutebook.memory.rulebook.inducer.grid.runtime.perception import View
from minutebook.memory.rulebook.inducer.pieces.runtime.world import Key, gauge

SAMPLE = 200


def find_gauges(case: Case, view: View) -> dict[Key, Any]:
    footage = read_frames(case, view) if view.fields else []
    steps = [(a, b) for e in footage for a, b in itertools.pairwise(e.frames) if a and b]
    found: dict[Key, Any] = {}
    for name in view.names:
        changes = [(a, b) for a, b in steps if a.values[name] != b.values[name]]
        sample = changes[-SAMPLE:] + steps[-SAMPLE:]
        errors = {
            how: sum(
                gauge(how, a.values[name], a.grid, b.grid, 1) != b.values[name] for a, b in sample
            )
            for how in (None, *(_options(name, *changes[-1]) if changes else ()))
        }
        if best := min(errors, key=errors.__getitem__):
            found["gauge", name] = best
    return found


def _options(name: str, before: Frame, after: Frame) -> Iterator[tuple[Any, ...]]:
    old, new = before.values[name], after.values[name]
    if type(old) is type(new) is int:
        yield "ticks", new - old
        for tile in sorted(before.grid.kinds | after.grid.kinds, key=repr):
            if gained := after.grid.counts[tile] - before.grid.counts[tile]:
                yield "counts", tile, (new - old) // gained
            yield from (("locates", tile, axis) for axis in (0, 1))
