"""Hypotheses about the values beside the grid. They follow the board, and one may run out."""

import itertools
from collections.abc import Iterator
from typing import Any

from minutebook.daemon.plugins.pieces.reading.examples import Example, Examples
from minutebook.daemon.plugins.pieces.runtime.lens import Lens
from minutebook.daemon.plugins.pieces.runtime.world import Key, Span, gauge

SAMPLE = 200
CLUES = 6
"""How many of the latest changes to a value suggest its hypotheses."""


def find_gauges(examples: Examples, switch: Any) -> dict[Key, Any]:
    lens = Lens.of(examples.lens_traits.get)
    shown = {*lens.dial[:1], *(path[0] for _, *paths in lens.markers for path in paths)}
    found: dict[Key, Any] = {}
    for name in examples.all[0].before.values:
        changes = [e for e in examples.all if e.before.values[name] != e.after.values[name]]
        if changes and name not in shown:
            sample = changes[-SAMPLE:] + examples.all[-SAMPLE:]
            options = [*_options(name, changes[-CLUES:])]
            if switch is not None:
                options.insert(1, _switched(name, changes[-1], switch))
            errors = {how: _errors(how, name, sample, switch) for how in options}
            if best := min(errors, key=errors.__getitem__):
                found["gauge", name] = best
    return found


def find_limit(examples: Examples, gauges: dict[Key, Any]) -> tuple[str, Any] | None:
    """A value that actions use up, and its farthest reading, if that has been fatal."""
    for (_, name), how in gauges.items():
        if how[0] in ("ticks", "spends"):
            readings = [(values[name], outcome) for values, outcome in examples.readings]
            numbers = [reading for reading, _ in readings if type(reading) is int]
            last = (max if how[1] > 0 else min)(numbers, default=0)
            outcomes = [outcome for reading, outcome in readings if reading == last]
            if "playing" not in outcomes and outcomes.count("lost") >= (2 if last else 1):
                return name, last
    return None


def _errors(how: Any, name: str, sample: list[Example], switch: Any) -> int:
    def reading(example: Example) -> Any:
        before, after = example.before, example.after
        span = Span(before.grid, after.grid, 1, bool(example.changed), after.taken.get(switch, 0))
        return gauge(how, before.values[name], span)

    return sum(reading(example) != example.after.values[name] for example in sample)


def _switched(name: str, change: Example, switch: Any) -> Any:
    old, new = change.before.values[name], change.after.values[name]
    return ("switched", old, new) if change.after.taken.get(switch) else ("switched", new, old)


def _options(name: str, changes: list[Example]) -> Iterator[Any]:
    """Yield hypotheses, the simplest first."""
    yield None
    rates: dict[tuple[Any, int], None] = {}
    holds, amounts = [], dict[int, None]()
    for example in changes:
        before, after = example.before.grid, example.after.grid
        old, new = example.before.values[name], example.after.values[name]
        is_number = type(old) is type(new) is int
        if is_number:
            yield "ticks", new - old
            amounts[new - old] = None
        for tile in sorted(before.kinds | after.kinds, key=repr):
            gained = after.counts[tile] - before.counts[tile]
            if is_number:
                yield from (("locates", tile, axis) for axis in (0, 1) if after.counts[tile] == 1)
            if is_number and gained:
                rates[tile, (new - old) // gained] = None
            if gained < 0:
                holds.append(("holds", tile, new, old))
    yield from (("counts", *rate) for rate in rates)
    yield from holds
    yield from (("spends", amount) for amount in amounts)
    yield from (("counts", *one, *other) for one, other in itertools.combinations(rates, 2))
