"""Tests on a board, of which endings and guesses are made, and how far each is from holding."""

from typing import Any

from minutebook.daemon.plugins.pieces.runtime.board import Board, apart
from minutebook.daemon.plugins.pieces.runtime.turn import Moment

Fact = tuple[Any, ...]
"""A form, such as "all-on", and the tiles or numbers that it is about."""

WORK = 4
"""About how many actions it takes to deal with one more tile."""


def holds(fact: Fact, moment: Moment) -> bool:
    board, tiles = moment.board, moment.board.terrain.tiles
    match fact:
        case ("some-on", kind, tile):
            return any(k == kind and tiles[cell] == tile for cell, k, _ in board.pieces)
        case ("all-on", kind, tile):
            return {tiles[cell] for cell, k, _ in board.pieces if k == kind} == {tile}
        case ("filled", kind, tile):
            on = sum(k == kind and tiles[cell] == tile for cell, k, _ in board.pieces)
            return 0 < on == board.terrain.counts.get(tile, 0)
        case ("shows", tile, number):
            return bool(board.showing(tile) == number)
        case ("met", kind, tile):
            return moment.contacts.get((kind, tile), False)
        case ("fell", cells):
            return bool(moment.drop >= cells)
        case ("within", kind, other, reach):
            pairs = ((a, b) for a in board.cells(kind) for b in board.cells(other))
            return any(apart(a, b, board.terrain.width) <= reach for a, b in pairs)
        case ("in-row" | "in-column", *_):
            return not _lines_away(fact, board)
    return not _mismatches(fact, board)


def gap(fact: Fact, board: Board, steered: list[int]) -> int:
    """Estimate the actions that it takes to make the fact hold, from the steered pieces' cells."""
    width = board.terrain.width

    def nearest(cells: list[int], others: list[int]) -> list[int]:
        return [min([apart(a, b, width) for b in others], default=0) for a in cells]

    match fact:
        case ("shows", tile, number):
            hidden = {cell for cell, kind, _ in board.pieces if kind != tile}
            left = [cell for cell in board.cells(tile) if cell not in hidden]
            tiles = board.terrain.tiles
            spare = [cell for cell, _, _ in board.pieces if tiles[cell] != tile]
            walk = min(nearest(left, spare), default=0)
            return int(abs(len(left) - number) * (WORK if spare else 1) + walk)
        case ("some-on" | "met" | "within", kind, tile, *_):
            return min(nearest(board.cells(kind), board.cells(tile)), default=0)
        case ("all-on" | "filled" as form, kind, tile):
            pieces, places = board.cells(kind), board.cells(tile)
            astray = [cell for cell in pieces if cell not in places]
            vacant = [cell for cell in places if cell not in pieces]
            walks = nearest(astray, vacant) if form == "all-on" else nearest(vacant, astray)
            return sum(walks) + len(walks) + min(nearest(astray, steered), default=0) // 2
        case ("in-row" | "in-column", *_):
            return _lines_away(fact, board)
    return _mismatches(fact, board)


def _lines_away(fact: Fact, board: Board) -> int:
    """How far the nearest piece of a kind is from a row or a column; 1 if there is none."""
    form, kind, line = fact
    places = (divmod(cell, board.terrain.width) for cell in board.cells(kind))
    return int(min((abs(place[form == "in-column"] - line) for place in places), default=1))


def _mismatches(fact: Fact, board: Board) -> int:
    """For the facts about patterns: how many cells spoil the pattern."""
    grid = board.terrain
    grid = grid.changed({cell: kind for cell, kind, _ in board.pieces}) if board.pieces else grid
    match fact:
        case ("channels", one, other):
            pairs = grid.counts.items()
            return sum(n for t, n in pairs if len(t) > max(one, other) and t[one] != t[other])
        case ("uniform", *kinds):
            counts = [grid.counts.get(kind, 0) for kind in kinds]
            return sum(counts) - max(counts)
        case ("none", *kinds):
            return sum(grid.counts.get(kind, 0) for kind in kinds)
        case ("copy", down, right):
            width, tiles = grid.width, grid.tiles
            cells = (y * width + x for y in range(grid.height - down) for x in range(width - right))
            return sum(tiles[cell] != tiles[cell + down * width + right] for cell in cells)
        case ("layout", *tiles):
            return sum(a != b for a, b in zip(grid.tiles, tiles, strict=False))
    return 1
