"""Pictures of observations, as coloured rectangles. Plug-ins draw them."""

from collections.abc import Callable, Sequence
from colorsys import hls_to_rgb
from dataclasses import dataclass

from minutebook.events.encoding import Json
from minutebook.memory import plugins

_GOLDEN_ANGLE = 0.381966
"""As a share of the colour wheel. Steps of this size keep any run of hues far apart."""


@dataclass(frozen=True, slots=True)
class Rectangle:
    x: int
    y: int
    width: int
    height: int
    colour: str | None
    """None for the background, and for what is unknown."""
    label: str


@dataclass(frozen=True, slots=True)
class Picture:
    width: int
    height: int
    labelled: bool
    rectangles: list[Rectangle]
    changes: int
    """How many cells or boxes differ from the first view."""
    outline: str
    """An SVG path around them."""
    exact: bool = False
    """It shows the whole value, so the page need not also give that as text."""


Drawer = Callable[[Sequence[Json]], list[Picture | None] | None]
"""A plug-in in the group `minutebook.pictures`.

It is given several views of one part of an observation. It returns None if it cannot draw the
first, and otherwise a picture of each view that it can draw.
"""


def draw(views: Sequence[Json]) -> list[Picture | None]:
    """The pictures from the first plug-in that can draw these views. Empty if none can."""
    drawers: list[Drawer] = plugins.load_all("pictures")
    return next(filter(None, (drawer(views) for drawer in drawers)), [])


def distinct_colour(number: int, lightness: float) -> str:
    """A CSS colour for a number. Numbers that are close get hues that are far apart."""
    channels = hls_to_rgb((number % 1000 * _GOLDEN_ANGLE + 0.83) % 1, lightness, 0.55)
    return f"#{bytes(round(255 * channel) for channel in channels).hex()}"
