"""Measures of a scene that may fall as a level nears its end. A goal is a few of them.

    ["amount", colour, 1]         cells of a colour; with -1, the more the better
    ["gap", colour, other, way]   from each thing of a colour to the nearest one of the other
    ["offset", colour, other]     between the two colours' centres of mass
    ["apart", way]                from each thing to the nearest other of its colour
    ["panels"]                    cells in which framed rectangles of one size differ
    ["pairs", way]                between the two things of each colour that has just two
    ["variety"]                   different shapes, which are fewer when things are made to match
    ["unlike", box, box]          cells in which two boxes differ

A way is "near", for steps across and down, or "in line", for the lesser of the two.
"""

from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import Any

from .pixels import Box, Screen, Thing
from .scenes import LARGE, Scene

MAX_PER_COLOUR = 12
"""With more things than this, a colour is a texture."""
SPECK, LARGEST = 1, 400
SMALLEST_FIGURE = 9
SMALLEST_PANEL = 5
WAYS = "near", "in line"

Measure = tuple[Any, ...]
Point = tuple[float, float]


def default_measures(first: Scene) -> list[Measure]:
    """Measures worth trying in any level: that things alike in colour or shape belong together."""
    figures: dict[tuple[int, int], set[int]] = {}
    for thing in first.things:
        if SMALLEST_FIGURE <= thing.size <= LARGEST and thing.colour in _centres(first):
            figures.setdefault((thing.size, thing.box.area), set()).add(thing.colour)
    groups = (sorted(figures[f]) for f in sorted(figures, reverse=True) if len(figures[f]) <= 3)
    pairs = [*dict.fromkeys(pair for colours in groups for pair in combinations(colours, 2))]
    offsets = [("offset", *pair) for pair in pairs[:3]]
    return [("panels",), ("pairs", "near"), ("apart", "near"), ("variety",), *offsets]


def candidates(first: Scene, last: Scene) -> Iterator[Measure]:
    """What may have fallen between a level's first scene and its last."""
    yield ("panels",)
    yield from _copies(first, last)
    yield from ((name, way) for name in ("pairs", "apart") for way in WAYS)
    yield ("variety",)
    colours = sorted(_centres(first))
    yield from (("offset", *pair) for pair in combinations(sorted(_masses(first)), 2))
    yield from (("gap", one, other, way) for way in WAYS for one in colours for other in colours)
    yield from (("amount", c, sign) for c in sorted(set(first.screen.cells)) for sign in (1, -1))


def grounded(measure: Measure, first: Scene) -> Measure:
    """Add what a level's first scene settles, as `measured` needs it.

    That is which the panels are, which colours come in pairs, and where a colour is taken to be
    while it is covered.
    """
    if measure[0] == "panels":
        return *measure, *_panel_pairs(first)
    if measure[0] == "offset":
        return *measure, *(_masses(first).get(colour) for colour in measure[1:])
    if measure[0] != "pairs":
        return measure
    larger = {thing.colour for thing in first.things if thing.size > LARGE}
    return *measure, *(c for c, at in _centres(first).items() if len(at) == 2 and c not in larger)


def measured(scene: Scene, measure: Measure) -> float:
    """Never negative."""
    centres = _centres(scene)
    match measure:
        case ("amount", colour, sign):
            amount = scene.screen.cells.count(colour)
            return amount if sign > 0 else 1000 / (amount + 10)
        case ("gap", colour, other, way):
            if colour not in centres or other not in centres:
                return scene.screen.width
            return _gaps(centres[colour], centres[other], way) / len(centres[colour])
        case ("offset", colour, other, start, other_start):
            if not (start and other_start):
                return 0
            places = {colour: start, other: other_start} | _masses(scene)
            return _gaps([places[colour]], [places[other]], "near")
        case ("pairs", way, *colours):
            return sum(_gaps(centres[c], centres[c], way) for c in colours if c in centres)
        case ("apart", way):
            return sum(_gaps(points, points, way) for points in centres.values())
        case ("panels", *pairs):
            return sum(measured(scene, ("unlike", *pair)) for pair in pairs)
        case ("unlike", one, other):
            cut = scene.screen.cut
            return sum(map(int.__ne__, cut(Box(*one)), cut(Box(*other))))
    return len(scene.by_shape)


def _gaps(points: Sequence[Point], others: Sequence[Point], way: str) -> float:
    total = 0.0
    for point in points:
        steps = [(abs(point[0] - o[0]), abs(point[1] - o[1])) for o in others if o is not point]
        total += min(map(sum if way == "near" else min, steps), default=0)
    return total


def _copies(first: Scene, last: Scene) -> Iterator[Measure]:
    """Boxes whose contents have become a copy of what stood elsewhere all along."""
    cells, stride = first.screen
    for box in sorted({t.box for t in first.things if SMALLEST_FIGURE <= t.box.area <= LARGEST}):
        held = last.screen.cut(box)
        if held != first.screen.cut(box) and len(set(held)) > 1:
            at = -1
            while (at := cells.find(held[: box.width], at + 1)) >= 0:
                model = box.moved(at % stride - box.left, at // stride - box.top)
                if first.screen.cut(model) == held == last.screen.cut(model):
                    yield "unlike", tuple(box), tuple(model)
                    break


def _panel_pairs(scene: Scene) -> list[tuple[Box, Box]]:
    """Framed rectangles of which there are just two of a size."""
    by_size: dict[tuple[int, int], list[Box]] = {}
    for box in sorted({*filter(None, (_panel(scene.screen, t.box) for t in scene.things))}):
        by_size.setdefault((box.width, box.height), []).append(box)
    return [(boxes[0], boxes[1]) for boxes in by_size.values() if len(boxes) == 2]


def _panel(screen: Screen, corner: Box) -> Box | None:
    """The rectangle with this top left corner that a line of one colour runs around."""
    (cells, width), (left, top, _, _) = screen, corner
    if not (left and top):
        return None
    start = top * width + left
    frame = cells[start - 1]
    right = left + cells[start : (top + 1) * width].find(frame)
    bottom = top + cells[start::width].find(frame)
    if min(right - left, bottom - top) < SMALLEST_PANEL:
        return None
    sides = (
        Box(left - 1, top - 1, right + 1, top),
        Box(left - 1, bottom, right + 1, bottom + 1),
        Box(left - 1, top, left, bottom),
        Box(right, top, right + 1, bottom),
    )
    framed = all(set(screen.cut(side)) == {frame} for side in sides)
    return Box(left, top, right, bottom) if framed else None


def _centre(thing: Thing) -> Point:
    left, top, right, bottom = thing.box
    return (left + right) / 2, (top + bottom) / 2


def _masses(scene: Scene) -> dict[int, Point]:
    if "masses" not in scene.notes:
        sums: dict[int, tuple[float, float, int]] = {}
        for thing in scene.things:
            if (size := thing.size) <= LARGEST:
                (x, y), (xs, ys, total) = _centre(thing), sums.get(thing.colour, (0, 0, 0))
                sums[thing.colour] = xs + x * size, ys + y * size, total + size
        scene.notes["masses"] = {c: (xs / n, ys / n) for c, (xs, ys, n) in sums.items()}
    masses: dict[int, Point] = scene.notes["masses"]
    return masses


def _centres(scene: Scene) -> dict[int, list[Point]]:
    if "centres" not in scene.notes:
        found: dict[int, list[Point]] = {}
        for thing in scene.things:
            if SPECK < thing.size <= LARGEST:
                found.setdefault(thing.colour, []).append(_centre(thing))
        scene.notes["centres"] = {c: at for c, at in found.items() if len(at) <= MAX_PER_COLOUR}
    centres: dict[int, list[Point]] = scene.notes["centres"]
    return centres
