"""Works out what an opaque avatar is standing on, from what shows before and after its stay."""

import itertools
from collections import Counter
from collections.abc import Collection
from typing import Any, NamedTuple

from minutebook.daemon.plugins.grid.reading.sweeps import changed_cells, conversions
from minutebook.daemon.plugins.grid.runtime.perception import LOOK, Percept, Tile

ValueChange = tuple[tuple[str, Any], ...]
"""The values that changed: by how much, or from what to what."""


class Stay(NamedTuple):
    """Consecutive frames with the avatar on one cell."""

    frames: range
    entered: Tile
    """None if the run began here."""
    revealed: Tile
    """None if the run ended here."""
    changes: dict[int, ValueChange]
    """By frame, the steps after arrival that changed some value and nothing in sight."""


class OccludedTiles:
    """A tile that comes out changed did so when a value last changed on it, or else on entry."""

    def __init__(self, runs: list[list[Percept]], ignored: Collection[str | None]) -> None:
        self._runs = runs
        self._stays = [_stays(run, ignored) for run in runs]
        self._becomes: dict[Tile, Tile] = {}
        self._by_change: dict[tuple[Tile, ValueChange], Tile] = {}
        for run, stays in zip(runs, self._stays, strict=True):
            for stay in stays:
                if None in (stay.entered, stay.revealed) or _converted(run, stay):
                    continue
                if not stay.changes:
                    self._becomes[stay.entered] = stay.revealed
                elif len(stay.changes) == 1:
                    (change,) = stay.changes.values()
                    self._by_change[stay.entered, change] = stay.revealed
                    self._by_change.setdefault((stay.revealed, _inverse(change)), stay.entered)
        starts = [
            (run[0].values[LOOK], first.revealed)
            for run, (first, *_) in zip(runs, self._stays, strict=True)
            if first.revealed is not None and not first.changes
        ]
        self.starts_on: dict[Tile, Tile] = dict(reversed(starts))
        """The tile first found under the avatar at the start, for each of its looks."""

    def fill(self, default: Tile) -> list[list[Percept]]:
        """Return the runs with the avatar replaced by what it hides, or probably hides."""
        filled = []
        for run, stays in zip(self._runs, self._stays, strict=True):
            start = self.starts_on.get(run[0].values[LOOK], default)
            tiles = [tile for stay in stays for tile in self._hidden(run, stay, start)]
            filled.append(
                [
                    seen._replace(grid=seen.grid.changed({seen.at: tile}))
                    for seen, tile in zip(run, tiles, strict=True)
                ]
            )
        return filled

    def _hidden(self, run: list[Percept], stay: Stay, start: Tile) -> list[Tile]:
        entered = start if stay.entered is None else stay.entered
        if converted := _converted(run, stay):
            return converted
        tile = entered if stay.entered is None else self._becomes.get(entered, entered)
        tiles = []
        for frame in stay.frames:
            if stay.revealed is not None and frame >= max(stay.changes, default=0):
                tile = stay.revealed
            elif frame in stay.changes:
                tile = self._by_change.get((tile, stay.changes[frame]), tile)
            tiles.append(tile)
        return tiles


def commonest_tile(runs: list[list[Percept]]) -> Tile:
    """The ground: what the avatar most often steps onto, or else what is most often beside it."""
    tiles = Counter(
        before.grid.tiles[after.at]
        for run in runs
        for before, after in itertools.pairwise(run)
        if before.at != after.at and before.grid.counts[before.grid.tiles[after.at]] > 3
    )
    grid = runs[0][0].grid
    inside = [
        tile
        for cell, tile in enumerate(grid.tiles)
        if 0 < cell % grid.width < grid.width - 1 and 0 < cell // grid.width < grid.height - 1
    ]
    return (tiles or Counter(inside) or grid.counts).most_common(1)[0][0]


def _stays(run: list[Percept], ignored: Collection[str | None]) -> list[Stay]:
    stays = []
    for at, group in itertools.groupby(range(len(run)), key=lambda frame: run[frame].at):
        first, *rest = group
        end = first + len(rest) + 1
        changes = {n: change for n in rest if (change := _change(run[n - 1], run[n], ignored))}
        entered = run[first - 1].grid.tiles[at] if first else None
        revealed = run[end].grid.tiles[at] if end < len(run) else None
        stays.append(Stay(range(first, end), entered, revealed, changes))
    return stays


def _change(before: Percept, after: Percept, ignored: Collection[str | None]) -> ValueChange:
    if set(changed_cells(before.grid, after.grid)) - {before.at}:
        return ()
    return tuple(
        (name, new - old if type(old) is type(new) is int else (old, new))
        for name, old in before.values.items()
        if name not in ignored and (new := after.values[name]) != old
    )


def _inverse(change: ValueChange) -> ValueChange:
    return tuple((name, -how if isinstance(how, int) else how[::-1]) for name, how in change)


def _converted(run: list[Percept], stay: Stay) -> list[Tile] | None:
    """If the hidden tile changed along with all others of its kind, return it frame by frame."""
    if stay.entered in (None, stay.revealed) or stay.revealed is None:
        return None
    tile, tiles = stay.entered, []
    for frame in range(stay.frames.start, stay.frames.stop + 1):
        before, after = run[frame - 1], run[frame]
        tile = conversions(before.grid, after.grid, {before.at, after.at}).get(tile, tile)
        tiles.append(tile)
    return tiles[:-1] if tile == stay.revealed else None
