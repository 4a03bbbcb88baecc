"""Draws a list of boxes for the console, with those that have moved outlined."""

from collections.abc import Sequence
from typing import TypeAlias
from zlib import crc32

from minutebook.daemon.console.pictures import Picture, Rectangle, distinct_colour
from minutebook.events.encoding import Json

Box: TypeAlias = tuple[str, int, int, int, int]
"""A label, x, y, width and height."""

_MAX_BOXES = 500


def draw(views: Sequence[Json]) -> list[Picture | None] | None:
    """A picture of each view that lists boxes, all at one scale, provided that the first does."""
    scenes = [_as_boxes(view) for view in views]
    if not (first := scenes[0]):
        return None
    every = [box for scene in scenes for box in scene or ()]
    right = max(x + width for _, x, _, width, _ in every)
    bottom = max(y + height for _, _, y, _, height in every)
    return [None if boxes is None else _draw_boxes(boxes, first, right, bottom) for boxes in scenes]


def _as_boxes(value: Json) -> list[Box] | None:
    if isinstance(value, list) and len(value) <= _MAX_BOXES and all(map(_is_box, value)):
        return [tuple(box) for box in value]
    return None


def _is_box(value: Json) -> bool:
    match value:
        case [str(), int(), int(), int() as width, int() as height]:
            return width > 0 and height > 0
    return False


def _draw_boxes(boxes: list[Box], first: list[Box], right: int, bottom: int) -> Picture:
    rectangles = [
        Rectangle(x, y, width, height, distinct_colour(crc32(label.encode()), lightness=0.5), label)
        for label, x, y, width, height in boxes
    ]
    moved = [box for box in boxes if box not in first]
    # A margin keeps the line off a box that is only a few pixels wide.
    outline = "".join(f"M{x - 2} {y - 2}h{w + 4}v{h + 4}h{-w - 4}z" for _, x, y, w, h in moved)
    return Picture(right, bottom, False, rectangles, len(moved), outline)
