"""Tests on a board, of which endings and guesses are made, and how far each is from holding."""

from typing import Any

from minutebook.daemon.plugins.pieces.runtime.board import Board
from minutebook.daemon.plugins.pieces.runtime.turn import Turn

Fact = tuple[Any, ...]
"""A form, such as "all-on", and the tiles or numbers that it is about."""

WORK = 4
"""About how many actions it takes to deal with one more tile."""


def holds(fact: Fact, turn: Turn) -> bool:
    board, tiles = turn.board, turn.board.terrain.tiles
    match fact:
        case ("some-on", kind, tile):
            return any(k == kind and tiles[cell] == tile for cell, k in board.pieces)
        case ("all-on", kind, tile):
            return {tiles[cell] for cell, k in board.pieces if k == kind} == {tile}
        case ("filled", kind, tile):
            on = sum(k == kind and tiles[cell] == tile for cell, k in board.pieces)
            return 0 < on == board.terrain.counts.get(tile, 0)
        case ("shows", tile, number):
            return bool(board.showing(tile) == number)
        case ("met", kind, tile):
            return (kind, tile) in turn.contacts
    return not gap(fact, board, [])


def gap(fact: Fact, board: Board, steered: list[int]) -> int:
    """Estimate the actions that it takes to make the fact hold, from the steered pieces' cells."""
    distances = board.terrain.distances
    match fact:
        case ("shows", tile, number):
            hidden = {cell for cell, kind in board.pieces if kind != tile}
            left = [cell for cell in board.cells(tile) if cell not in hidden]
            spare = [cell for cell, _ in board.pieces if board.terrain.tiles[cell] != tile]
            walk = min(distances(left, spare), default=0)
            return int(abs(len(left) - number) * (WORK if spare else 1) + walk)
        case ("some-on" | "met", kind, tile):
            return min(distances(board.cells(kind), board.cells(tile)), default=0)
        case ("all-on" | "filled" as form, kind, tile):
            pieces, places = board.cells(kind), board.cells(tile)
            astray = [cell for cell in pieces if cell not in places]
            vacant = [cell for cell in places if cell not in pieces]
            walks = distances(astray, vacant) if form == "all-on" else distances(vacant, astray)
            return sum(walks) + len(walks) + min(distances(astray, steered), default=0) // 2
        case ("none", *kinds):
            return sum(map(board.showing, kinds))
    return 1
