"""One action: the player's part, and then the world's, in which pieces roam and fall."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from minutebook.daemon.plugins.grid.runtime.perception import Tile
from minutebook.daemon.plugins.pieces.runtime.board import (
    DOWN,
    EVERY_ACTION,
    STILL,
    WAYS,
    Ask,
    Board,
    Way,
    apart,
    rotated,
)
from minutebook.daemon.plugins.pieces.runtime.clicks import click, command, flip, touch
from minutebook.daemon.plugins.pieces.runtime.lens import next_heading
from minutebook.daemon.plugins.pieces.runtime.motion import Body, LiveBoard, Mover

STEERINGS = {
    "with": (1, 0, 0, 1),
    "mirrored": (1, 0, 0, -1),
    "upended": (-1, 0, 0, 1),
    "halved": (1, 0, 0, 1),
    "against": (-1, 0, 0, -1),
    "clockwise": (0, 1, -1, 0),
    "anticlockwise": (0, -1, 1, 0),
}
"""Matrices, from the way of an action to the way that a piece takes."""


class Moment(NamedTuple):
    board: Board
    contacts: dict[tuple[Tile, Tile], bool]
    opened: dict[int, Tile]
    """The containers opened in this turn, by cell."""
    drop: int = 0
    """The most cells that a steered piece has fallen in this turn."""


def play(
    board: Board, action: Any, ask: Ask, hindsight: Sequence[Tile] = ()
) -> tuple[Moment, Moment]:
    """Return how things stand after the first part of the turn, and after both."""
    live = LiveBoard(board, ask, hindsight)
    if ask(("switch",)) in (action, EVERY_ACTION):
        live.phase = 1 - live.phase
    if ask(("world-first",)):
        _world(live, [])
        halfway = _moment(live)
        _player(live, action)
    else:
        moved = _player(live, action)
        halfway = _moment(live)
        if not _is_lively(live) or (not moved and ask(("waits",))):
            return halfway, halfway
        _world(live, moved if moved and ask(("lifts", action)) else [])
    return halfway, _moment(live)


def _moment(live: LiveBoard) -> Moment:
    if ripens := live.ask(("ripens",)):
        awaited, reverts, *pairs = ripens
        if not live.board().showing(awaited):
            live.convert(pairs)
        elif reverts:
            live.convert((new, old) for old, new in pairs)
    drop = max(live.drops.values(), default=0)
    return Moment(live.board(), dict(live.contacts), dict(live.opened), drop)


def _player(live: LiveBoard, action: Any) -> Body:
    """Return the pieces that the action steered somewhere."""
    moved = _obey(live, action)
    if live.heading != STILL:
        live.heading = next_heading(live.ask(("turns", action)), live.heading, moved=bool(moved))
    return moved


def _obey(live: LiveBoard, action: Any) -> Body:
    match command(action, live.ask):
        case ("move", *path):
            need = live.ask(("needs", action))
            moved = _steer(live, action, path[0], need)
            for way in path[1:] if moved or not need else ():
                moved += _steer(live, action, way, None)
            return moved
        case ("go", way) if live.heading != STILL:
            return _steer(live, action, rotated(way, WAYS.index(live.heading)), None)
        case ("touch", reach):
            touch(live, reach)
        case ("click", row, column):
            click(live, row, column)
        case ("flip", *places):
            inside = [(y, x) for y, x in places if y < live.height and x < live.width]
            flip(live, [y * live.width + x for y, x in inside])
        case ("convert", *pairs):
            live.convert(pairs)
    return []


def _steer(live: LiveBoard, action: Any, way: Way, need: Any) -> Body:
    ask, ways = live.ask, {}
    for mover in live.movers:
        steering = ask(("steered", mover.kind))
        if steering and _awake(live, mover) and ask(("for", action)) in (None, mover.kind):
            a, b, c, d = STEERINGS[steering]
            if steering == "halved" and 2 * (mover.cell % live.width) >= live.width:
                d = -d
            ways[mover] = a * way[0] + b * way[1], c * way[0] + d * way[1]
    order = list(ways)
    if len(order) > 1:
        order.sort(key=lambda m: (not ask(("leads", m.kind)), live.rear(m, ways[m])))
    moved = []
    for body in live.bodies(order):
        own = next(ways[mover] for mover in body if mover in ways)
        if need and not _may_set_off(live, body, own, need):
            continue
        if live.travel(body, own) or _climb(live, body, own):
            moved += body
    return moved


def _awake(live: LiveBoard, mover: Mover) -> bool:
    return mover not in live.halted and live.ask(("phase", mover.kind)) in (None, live.phase)


def _may_set_off(live: LiveBoard, body: Body, way: Way, need: Any) -> bool:
    tiles, cells = live.terrain.padded, [mover.cell for mover in body]
    if need[0] == "footing":
        below = [live.steps(_gravity(live))[cell] for cell in cells]
        ground = live.ask(("ground",))
        return any(cell < 0 or (cell not in cells and live.top(cell) != ground) for cell in below)
    if need[0] == "near":
        cells += [live.steps(way)[cell] for cell in cells]
    return any(tiles[cell] == need[1] for cell in cells)


def _climb(live: LiveBoard, body: Body, way: Way) -> bool:
    """Step up onto what is in the way, if there is room above both."""
    if way[0] or not live.ask(("climbs", body[0].kind)) or not live.shift(body, (-1, 0)):
        return False
    return live.shift(body, way) or not live.shift(body, DOWN)


def _is_lively(live: LiveBoard) -> bool:
    """Is there a piece that can move by itself?"""
    return any(live.ask(("roams", m.kind)) or live.ask(("falls", m.kind)) for m in live.movers)


def _world(live: LiveBoard, aloft: Body) -> None:
    ask = live.ask
    roamers = [m for m in live.movers if ask(("roams", m.kind)) and _awake(live, m)]
    for body in live.bodies(roamers):
        if body[0] in live.movers:
            _roam(live, body)
    falling = [m for m in live.movers if ask(("falls", m.kind)) and m not in aloft]
    down = _gravity(live) if falling else DOWN
    for _ in range(live.width + live.height) if falling else ():
        falling.sort(key=lambda mover: live.rear(mover, down))
        fell = [_fall(live, body, down) for body in live.bodies(falling)]
        falling = [m for m in falling if ask(("falls", m.kind)) == "fully" and m in live.movers]
        if not (falling and any(fell)):
            break


def _gravity(live: LiveBoard) -> Way:
    way: Way = live.ask(("gravity",)) or DOWN
    return rotated(way, 2) if live.phase and live.ask(("overturns",)) else way


def _fall(live: LiveBoard, body: Body, down: Way) -> bool:
    tiles, below, ask = live.terrain.padded, live.steps(down), live.ask
    held = any(
        ask(("holds", tiles[mover.cell])) in ("within", "both")
        or ask(("holds", tiles[below[mover.cell]])) in ("above", "both")
        for mover in body
    )
    fell = not (held or body[0] in live.halted) and live.shift(body, down, falling=True)
    if fell:
        live.halts(body)
        if ask(("steered", body[0].kind)):
            live.drops[body[0]] = live.drops.get(body[0], 0) + 1
    for mover in body if not ask(("roams", body[0].kind)) else ():
        mover.way = DOWN if fell else STILL
    return fell


def _roam(live: LiveBoard, body: Body) -> None:
    head = body[0]
    match live.ask(("roams", head.kind)):
        case ("patrols", quarters, pauses) if head.way != STILL:
            _patrol(live, body, quarters, tries=1 if pauses else 4)
        case ("heads", way):
            if not live.shift(body, way) and (bounce := live.ask(("bounces", head.kind))):
                for mover in body:
                    mover.kind = bounce[0]
                if not bounce[1]:
                    live.shift(body, rotated(way, 2))
        case ("lanes", first, length, shifts):
            _circulate(live, body, range(first, first + length), dict(shifts))
        case ("chases", axis, persists):
            for way in _pursuit(live, head, axis)[: 1 + persists]:
                if live.shift(body, way):
                    break


def _circulate(live: LiveBoard, body: Body, lane: range, shifts: dict[int, int]) -> None:
    for mover in body:
        row, column = divmod(mover.cell, live.width)
        column = lane[(column - lane.start + shifts.get(row, 0)) % len(lane)]
        live.place(mover, row * live.width + column)


def _patrol(live: LiveBoard, body: Body, quarters: int, tries: int) -> None:
    way = body[0].way
    for _ in range(tries):
        if live.shift(body, way):
            break
        way = rotated(way, quarters)
    for mover in body:
        mover.way = way


def _pursuit(live: LiveBoard, chaser: Mover, axis: str) -> list[Way]:
    """The ways that lead towards the nearest steered piece, the preferred one first."""
    prey = [mover.cell for mover in live.movers if live.ask(("steered", mover.kind))]
    cell = min(prey, key=lambda cell: apart(cell, chaser.cell, live.width), default=chaser.cell)
    (y, x), (row, column) = divmod(chaser.cell, live.width), divmod(cell, live.width)
    ways = [((row > y) - (row < y), 0), (0, (column > x) - (column < x))]
    longer = abs(column - x) - abs(row - y) if axis.startswith("longer") else 0
    if longer > 0 or (longer == 0 and axis.endswith("across")):
        ways.reverse()
    return [way for way in ways if way != STILL]
