"""Hypotheses about where an observation keeps its grid."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from minutebook.daemon.plugins.grid.runtime.perception import (
    UNREADABLE,
    Grid,
    Path,
    View,
    frozen,
)
from minutebook.events.encoding import Json
from minutebook.memory.rulebook.evidence import Transition
from minutebook.memory.rulebook.inducer.family import InductionTask
from minutebook.memory.rulebook.inducer.row_sets import thinned

MIN_CELLS = 5
MAX_CELLS = 4096
MAX_FIELDS = 32
MAX_VIEWS = 3
SAMPLE = 24


class Frame(NamedTuple):
    grid: Grid
    values: dict[str, Any]


class EpisodeFrames(NamedTuple):
    """One episode. A frame that the view cannot read is None."""

    frames: list[Frame | None]
    transitions: tuple[Transition, ...]


def find_views(task: InductionTask) -> Iterator[View]:
    """Yield the likeliest views first: those that see many cells, and few kinds of tile."""
    observations = [episode.start for episode in task.episodes]
    observations += [transition.after for transition in task.transitions]
    sample = thinned(observations, SAMPLE)
    ranked = []
    for view in _candidates(sample[0]):
        frames = [frame for seen in sample if (frame := _read(view, seen))]
        if len(frames) < len(sample) * 0.8:
            continue
        tiles = {tile for frame in frames for tile in frame.grid.counts}
        view = replace(view, fields=tuple(_fields(observations, (), view.arrays, tiles)))
        cells = len(frames[0].grid.tiles)
        if MIN_CELLS <= cells <= MAX_CELLS and len(view.fields) <= MAX_FIELDS:
            ranked.append(((-len(view.arrays), len(tiles) / math.sqrt(cells)), view))
    yield from (view for _, view in sorted(ranked, key=lambda pair: pair[0])[:MAX_VIEWS])


def read_frames(task: InductionTask, view: View) -> list[EpisodeFrames]:
    episodes = []
    for episode in task.episodes:
        frames = [_read(view, episode.start)]
        for step in episode.transitions:
            frames.append(frames[-1] if step.after == step.before else _read(view, step.after))
        episodes.append(EpisodeFrames(frames, episode.transitions))
    return episodes


def _read(view: View, observation: Json) -> Frame | None:
    try:
        grid, values = view.grid(observation), view.values(observation)
        hash((grid.kinds, *values.values()))
    except UNREADABLE:
        return None
    return Frame(grid, values) if grid.height * grid.width == len(grid.tiles) else None


def _candidates(observation: Json) -> Iterator[View]:
    arrays = dict(_arrays(observation, ()))
    planes = [path for path, shape in arrays.items() if len(shape) == 2]
    for shape in dict.fromkeys(arrays[path] for path in planes):
        layers = tuple(path for path in planes if arrays[path] == shape)
        if len(layers) > 1:
            yield View("layers", layers, ())
    for path, shape in arrays.items():
        if len(shape) == 3:
            yield View("channels-last", (path,), ())
            yield View("channels-first", (path,), ())
        elif len(shape) == 2:
            yield View("rows", (path,), ())
        elif not shape:
            yield View("text", (path,), ())


def _arrays(value: Json, path: Path) -> Iterator[tuple[Path, tuple[int, ...]]]:
    """Find the rectangular arrays of whole numbers, and texts of several lines (of shape `()`)."""
    if isinstance(value, str) and "\n" in value:
        yield path, ()
    elif shape := _shape(value):
        yield path, shape
    elif isinstance(value, dict | list):
        for key in sorted(value) if isinstance(value, dict) else range(len(value)):
            yield from _arrays(value[key], (*path, key))


def _shape(value: Json) -> tuple[int, ...] | None:
    if isinstance(value, int):
        return ()
    if not isinstance(value, list) or len(shapes := set(map(_shape, value))) != 1:
        return None
    inner = shapes.pop()
    return None if inner is None else (len(value), *inner)


def _fields(
    values: list[Json], path: Path, arrays: tuple[Path, ...], tiles: set[Any]
) -> list[Path]:
    """Split what is not the grid into the smallest parts that every observation has."""
    if path in arrays:
        return []
    first, keys = values[0], []
    alike = [value for value in values if type(value) is type(first)]
    if isinstance(first, dict):
        keys = sorted(first)
        alike = [value for value in alike if value.keys() == first.keys()]
    elif isinstance(first, list):
        alike = [value for value in alike if len(value) == len(first)]
        holds_grid = any(array[: len(path)] == path for array in arrays)
        if holds_grid or (len(alike) == len(values) and _is_record(values, tiles)):
            keys = list(range(len(first)))
    if not keys:
        return [path]
    return [
        field
        for key in keys
        for field in _fields([value[key] for value in alike], (*path, key), arrays, tiles)
    ]


def _is_record(lists: list[Json], tiles: set[Any]) -> bool:
    """Are the parts separate values? Not if together they make a tile, or a direction."""
    if len(lists[0]) > 12 or any(isinstance(part, dict) for part in lists[0]):
        return len(lists[0]) <= 12
    if not all(isinstance(part, int) for value in lists for part in value):
        return False
    distinct = set(map(frozen, lists))
    is_direction = len(distinct) > 2 and all(sum(map(abs, value)) == 1 for value in distinct)
    is_tile = any(value in tiles and any(value) for value in distinct)
    return not (is_direction or is_tile)
