"""Plays one action: it steers pieces or clicks a cell, and then pieces fall."""

from typing import Any, NamedTuple

from minutebook.daemon.plugins.grid.runtime.perception import CLOCKWISE, Direction, Tile
from minutebook.daemon.plugins.pieces.runtime.board import DOWN, Board, Lookup
from minutebook.daemon.plugins.pieces.runtime.motion import Simulation

STEERINGS = {"with": (1, 1), "mirrored": (1, -1), "upended": (-1, 1), "against": (-1, -1)}
"""What the two parts of an action's direction are multiplied by, for a piece steered so."""
SHAPES: dict[Any, Any] = {"cell": ((0, 0),), "plus": ((0, 0), *CLOCKWISE), "nothing": ()}
"""The offsets that a click reaches. A `click` trait names one of these, or lists its own."""


class Turn(NamedTuple):
    """The result of an action."""

    board: Board
    contacts: tuple[tuple[Tile, Tile], ...] = ()


def play(board: Board, action: Any, trait: Lookup) -> Turn:
    simulation = Simulation(board, trait)
    match command(action, trait):
        case ("move", way):
            _steer(simulation, way)
        case ("click", row, column) if row < simulation.height and column < simulation.width:
            _click(simulation, row * simulation.width + column)
        case ("flip", *places):
            inside = [(y, x) for y, x in places if y < simulation.height and x < simulation.width]
            _flip(simulation, [y * simulation.width + x for y, x in inside])
    _fall(simulation)
    return Turn(simulation.board(), tuple(dict.fromkeys(simulation.contacts)))


def command(action: Any, trait: Lookup) -> Any:
    """What an action does: as listed, or else the click that its number stands for."""
    listed = trait(("action", action))
    if listed or type(action) is not int or not (layout := trait(("keypad",))):
        return listed
    first, top, left, height, width, by_columns = layout
    if not 0 <= action - first < height * width:
        return None
    row, column = divmod(action - first, height if by_columns else width)[:: 1 - 2 * by_columns]
    return "click", top + row, left + column


def _steer(simulation: Simulation, way: Direction) -> None:
    trait, ways = simulation.trait, {}
    for mover in simulation.movers:
        if steering := trait(("steered", mover.kind)):
            down, right = STEERINGS[steering]
            ways[mover] = down * way[0], right * way[1]
    order = list(ways)
    if len(order) > 1:
        order.sort(key=lambda m: (not trait(("leads", m.kind)), simulation.front_first(m, ways[m])))
    for body in simulation.bodies(order):
        own = next(ways[mover] for mover in body if mover in ways)
        if simulation.shift(body, own):
            simulation.slide(body, own)


def _click(simulation: Simulation, cell: int) -> None:
    trait = simulation.trait
    tile = here[0].kind if (here := simulation.at(cell)) else simulation.terrain.tiles[cell]
    simulation.contacts.append((None, tile))
    shape = trait(("click", tile)) or trait(("click", None)) or "nothing"
    offsets: Any = SHAPES.get(shape, shape)
    reached = (simulation.neighbours(offset)[cell] for offset in offsets)
    _flip(simulation, [other for other in reached if other >= 0], tile)


def _flip(simulation: Simulation, cells: list[int], clicked: Tile = None) -> None:
    trait, changes = simulation.trait, {}
    tiles = simulation.board().drawn(trait)
    for cell in cells:
        new = trait(("flips", clicked, tiles[cell]))
        new = trait(("flips", None, tiles[cell])) if new is None else new
        if new is not None:
            changes[cell] = new
    simulation.put(changes)


def _fall(simulation: Simulation) -> None:
    trait = simulation.trait
    falling = [mover for mover in simulation.movers if trait(("falls", mover.kind))]
    while falling:
        falling.sort(key=lambda mover: simulation.front_first(mover, DOWN))
        fell = [simulation.shift(body, DOWN, falling=True) for body in simulation.bodies(falling)]
        if not any(fell):
            return
        falling = [
            m for m in falling if trait(("falls", m.kind)) == "fully" and m in simulation.movers
        ]
