"""Finds sweeps: steps that change every tile of one kind, anywhere or beside the avatar."""

from collections.abc import Collection, Iterable
from typing import Any

from minutebook.daemon.plugins.grid.runtime.perception import Grid, Tile
from minutebook.daemon.plugins.grid.runtime.scene import Scene

LINE = ("ahead", "beyond", "further", "behind", "here")
"""The cells that a rule can change by name."""

Sweep = tuple[str, Tile]
"""("all", tile) for every tile of a kind, or ("beside", tile) for those next to the avatar."""


def changed_cells(before: Grid, after: Grid) -> list[int]:
    if before.tiles == after.tiles:
        return []
    return [
        c for c, (old, new) in enumerate(zip(before.tiles, after.tiles, strict=True)) if old != new
    ]


def conversions(before: Grid, after: Grid, ignored: Collection[int]) -> dict[Tile, Tile]:
    """Return the kinds of tile that have all turned into one other kind."""
    kinds = {before.tiles[c] for c in changed_cells(before, after) if c not in ignored}
    results = {
        kind: {after.tiles[c] for c in before.cells[kind] if c not in ignored} for kind in kinds
    }
    return {kind: tiles.pop() for kind, tiles in results.items() if len(tiles) == 1}


def swept_cells(scene: Scene, sweep: Sweep) -> list[int]:
    scope, tile = sweep
    if scope == "beside":
        return [cell for cell in scene.neighbours if scene.state.grid.padded[cell] == tile]
    return scene.state.grid.cells.get(tile, [])


def find_sweeps(scene: Scene, known: Iterable[tuple[Sweep, Tile]] = ()) -> dict[Sweep, Any]:
    """Return the sweeps that the step calls for, and the tile that each one writes.

    Changes that a rule about a nearby cell could make call only for a sweep that is `known`.
    """
    before, after = scene.state.grid, scene.after.grid
    changed = changed_cells(before, after)
    if not changed:
        return {}
    line = {scene.cell(name) for name in LINE}
    near = line if scene.direction else line | set(scene.neighbours)
    touched = {scene.cell("here"), scene.cell("ahead")}
    whole = conversions(before, after, touched)
    sweeps: dict[Sweep, Any] = {}
    for cell in changed:
        old, new = before.tiles[cell], after.tiles[cell]
        if (
            cell not in touched
            and old in whole
            and (cell not in near or (("all", old), new) in known)
        ):
            sweeps["all", old] = new
    for cell in changed:
        old, new = before.tiles[cell], after.tiles[cell]
        sweep = "beside", old
        cells = [] if ("all", old) in sweeps else swept_cells(scene, sweep)
        called_for = cell not in line or (cell not in touched and (sweep, new) in known)
        if called_for and cell in cells and all(after.tiles[c] == new for c in cells):
            sweeps[sweep] = new
    return sweeps
