"""Clicks: actions that name a cell, and change the tiles around it or move a piece."""

from typing import Any

from minutebook.daemon.plugins.pieces.runtime.board import WAYS, Ask, region, steps
from minutebook.daemon.plugins.pieces.runtime.motion import LiveBoard

_CORNERS = ((-1, -1), (-1, 1), (1, -1), (1, 1))
STENCILS = {
    "cell": ((0, 0),),
    "plus": ((0, 0), *WAYS),
    "sides": WAYS,
    "square": ((0, 0), *WAYS, *_CORNERS),
    "ring": (*WAYS, *_CORNERS),
    "saltire": ((0, 0), *_CORNERS),
}
SPANS = ("row", "column", "lines", "patch", "group", "kind")
"""Shapes that depend on the board."""
ERRANDS = ("nothing", "gap", "beckon", "summon", "place")
"""Clicks that change no tile, and may move a piece."""


def command(action: Any, ask: Ask) -> Any:
    """What an action does: as listed, or else the click that its number stands for."""
    listed = ask(("action", action))
    if listed or type(action) is not int or not (layout := ask(("keypad",))):
        return listed
    first, top, left, height, width, by_columns = layout
    if not 0 <= action - first < height * width:
        return None
    row, column = divmod(action - first, height if by_columns else width)[:: 1 - 2 * by_columns]
    return "click", top + row, left + column


def covered(live: LiveBoard, cell: int, shape: Any) -> list[int]:
    """The cells that a click of this shape reaches. A shape is a name, or offsets."""
    width, cells = live.width, range(live.width * live.height)
    if shape not in SPANS:
        reached = (live.steps(offset)[cell] for offset in STENCILS.get(shape, shape))
        return [other for other in reached if other >= 0]
    if shape in ("row", "column", "lines"):
        row = [c for c in cells if c // width == cell // width and shape != "column"]
        return row + [c for c in cells if c % width == cell % width and shape != "row"]
    tiles = live.board().drawn(live.ask)
    alike = [c for c in cells if tiles[c] == tiles[cell]]
    if shape == "kind":
        return alike
    patch = region(cell, set(alike), width, live.height)
    return patch if shape == "patch" or len(patch) > 1 else []


def click(live: LiveBoard, row: int, column: int) -> None:
    if row >= live.height or column >= live.width:
        return
    ask, cell = live.ask, row * live.width + column
    tile = live.top(cell)
    live.contacts[None, tile] = True
    shape = ask(("click", tile)) or ask(("click", None)) or "nothing"
    if shape in ERRANDS:
        _errand(live, cell, shape)
    elif shape in WAYS:
        for body in live.bodies([mover for mover in live.movers if mover.cell == cell]):
            live.travel(body, shape)
    else:
        others = [] if (also := ask(("also", tile))) is None else live.board().cells(also)
        if others or not ask(("wants-other", tile)):
            flip(live, [*covered(live, cell, shape), *others], tile)


def touch(live: LiveBoard, reach: str) -> None:
    """Work on the cell "ahead" of each steered piece, or on those "around" it, as a click would."""
    ways = WAYS if reach == "around" else (live.heading,)
    hands = [mover.cell for mover in live.movers if live.ask(("steered", mover.kind))]
    cells = [near for cell in hands for way in ways if (near := live.steps(way)[cell]) >= 0]
    live.contacts |= {(None, live.top(cell)): True for cell in cells}
    flip(live, cells)


def flip(live: LiveBoard, cells: list[int], clicked: Any = None) -> None:
    changes, tiles = {}, live.board().drawn(live.ask)
    for cell in cells:
        new = live.ask(("flips", clicked, tiles[cell]))
        new = live.ask(("flips", None, tiles[cell])) if new is None else new
        if new is None:
            continue
        key = live.ask(("locked", tiles[cell]))
        if key is None or (key in live.gone and key not in tiles):
            changes[cell] = new
    live.put(changes)


def _errand(live: LiveBoard, cell: int, errand: str) -> None:
    if errand == "gap":
        ground = live.ask(("ground",))
        near = (steps(way, live.width, live.height)[cell] for way in WAYS)
        if gaps := [other for other in near if other >= 0 and live.top(other) == ground]:
            live.put({gaps[0]: live.top(cell), cell: ground})
    elif errand != "nothing":
        for body in live.bodies([m for m in live.movers if live.ask(("steered", m.kind))]):
            (y, x), (row, column) = divmod(body[0].cell, live.width), divmod(cell, live.width)
            way = row - y, column - x
            is_in_reach = way in WAYS or (errand != "beckon" and any(way))
            if is_in_reach and live.travel(body, way) and errand == "place":
                flip(live, [mover.cell for mover in body])
