"""Large grids as images, for models that take them."""

import base64
import io
from collections.abc import Iterator

from PIL import Image, ImageColor

from minutebook.events.encoding import Json
from minutebook.memory.rulebook.llm.structure import Grid, is_grid, parts, subscript

COLOURS = (
    *("white", "silver", "gray", "tan", "navy", "black", "magenta", "pink"),
    *("red", "blue", "cyan", "yellow", "orange", "maroon", "green", "purple"),
)
"""For the values 0 to 15. They mean nothing, and only tell the values apart."""

_SMALLEST_SIDE = 17
_PIXELS = 512
_MOST = 2


def content_parts(observation: Json) -> list[Json]:
    """Return a caption and an image for each large grid of small numbers, as parts of a message."""
    return [part for pair in list(_captioned(observation))[:_MOST] for part in pair]


def _captioned(observation: Json) -> Iterator[tuple[Json, Json]]:
    legend = ", ".join(f"{value} {colour}" for value, colour in enumerate(COLOURS))
    for path, grid in parts(observation):
        if is_grid(grid) and _is_drawable(grid):
            caption = f"The present {subscript(path)} as an image, with {legend}:"
            url = f"data:image/png;base64,{base64.b64encode(_png(grid)).decode()}"
            yield (
                {"type": "text", "text": caption},
                {"type": "image_url", "image_url": {"url": url}},
            )


def _is_drawable(grid: Grid) -> bool:
    cells = (cell for row in grid for cell in row)
    return _SMALLEST_SIDE <= max(len(grid), len(grid[0])) <= _PIXELS and all(
        type(cell) is int and 0 <= cell < len(COLOURS) for cell in cells
    )


def _png(grid: Grid) -> bytes:
    size = width, height = len(grid[0]), len(grid)
    image = Image.frombytes("P", size, bytes(cell for row in grid for cell in row))
    image.putpalette([channel for colour in COLOURS for channel in ImageColor.getrgb(colour)])
    scale, file = _PIXELS // max(size), io.BytesIO()
    image.resize((width * scale, height * scale)).save(file, "PNG")
    return file.getvalue()
