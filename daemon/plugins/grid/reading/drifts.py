"""Hypotheses about tiles that carry the avatar on, so that one action makes several moves.

Each of those moves follows the usual rules. A long step is split into them before rules are sought.
"""

import itertools
from collections.abc import Collection
from dataclasses import replace
from typing import Any

from minutebook.daemon.plugins.grid.reading.directions import PerceptPair
from minutebook.daemon.plugins.grid.runtime.perception import CLOCKWISE, Direction, Percept, Tile
from minutebook.daemon.plugins.grid.runtime.scene import ONWARD, Controls, Scene, State

MAX_SLIDES = 400
Leg = tuple[Direction, int]
"""A direction in which the avatar is carried, and the cell where that leaves it."""
Slide = tuple[Scene, int]
"""A move, and the cell where it ended."""


def find_drifts(controls: Controls, steps: list[PerceptPair], ground: Tile) -> dict[Tile, Any]:
    """Add drifts one by one, for as long as each accounts for more of where the moves ended."""
    slides = [
        (Scene(controls, State(*before, before, None), action), after.at)
        for before, action, after in steps
        if action in controls.moves and before.at != after.at
    ]
    slides = [(scene, end) for scene, end in slides if scene.verb == "move"]
    long = [
        (scene, end) for scene, end in slides if end not in (scene.cell("ahead"), *scene.neighbours)
    ]
    if not long:
        return {}
    slides = long[:MAX_SLIDES] + [j for j in slides if j[1] == j[0].cell("ahead")][:MAX_SLIDES]
    tiles = dict.fromkeys(tile for scene, _ in long for tile in scene.state.grid.counts)

    def score(drifts: dict[Tile, Any]) -> int:
        drifting = replace(controls, drifts=drifts)
        return sum(_is_plausible(drifting, slide, ground) for slide in slides)

    drifts: dict[Tile, Any] = {}
    best = score(drifts)
    while True:
        options = [
            drifts | {t: way} for t in tiles if t not in drifts for way in (ONWARD, *CLOCKWISE)
        ]
        most, chosen = max(((score(o), o) for o in options), key=lambda p: p[0], default=(0, {}))
        if most <= best:
            return drifts
        best, drifts = most, chosen


def legs(controls: Controls, scene: Scene, end: int) -> list[Leg]:
    """Follow the drifts from the cell ahead to `end`. A last leg that is blocked ends there too."""
    at, way, tiles = scene.cell("ahead"), scene.direction, scene.state.grid.padded
    found: list[Leg] = []
    while at >= 0 and len(found) < len(tiles) and (way := controls.drift(tiles[at], way)):
        if at == end:
            return [*found, (way, end)]
        at = scene.shift(at, way)
        found.append((way, at))
    return found if at == end else []


def stages(
    before: Percept, after: Percept, path: list[int], early: Collection[Any]
) -> list[Percept]:
    """Guess how things stood at each cell of the path, from how they stood at its ends.

    A tile on the path changes as it is entered. Values change along with such tiles, but the
    `early` ones change at once. All else changes on arrival at the last cell.
    """
    touched = [
        cell for cell in dict.fromkeys(path) if before.grid.tiles[cell] != after.grid.tiles[cell]
    ]
    found, done = [], {}
    for cell in itertools.takewhile(after.at.__ne__, path):
        if cell in touched:
            done[cell] = after.grid.tiles[cell]
        values = {
            name: new
            if name in early
            else _partway(before.values[name], new, len(done), len(touched))
            for name, new in after.values.items()
        }
        found.append(Percept(before.grid.changed(done), cell, values))
    return found + [after] * (len(path) - len(found))


def _partway(old: Any, new: Any, done: int, total: int) -> Any:
    if done and type(old) is type(new) is int and not (new - old) % total:
        return old + (new - old) // total * done
    return new if done else old


def _is_plausible(controls: Controls, slide: Slide, ground: Tile) -> bool:
    """Do the drifts lead to where the move ended, and is there a reason for it to end there?"""
    scene, end = slide
    route, tiles = legs(controls, scene, end), scene.state.grid.padded
    if not route:
        return end == scene.cell("ahead")
    way = controls.drift(tiles[end], route[-1][0])
    return way is None or tiles[scene.shift(end, way)] not in (ground, tiles[end], *controls.drifts)
