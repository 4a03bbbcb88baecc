"""Proposes changes to the traits that take an example's action for a click."""

import itertools
from collections.abc import Iterator

from minutebook.daemon.plugins.grid.runtime.perception import Tile
from minutebook.daemon.plugins.pieces.reading.examples import Example, Examples
from minutebook.daemon.plugins.pieces.runtime.board import (
    WAYS,
    Way,
    is_piece,
)
from minutebook.daemon.plugins.pieces.runtime.clicks import (
    SPANS,
    STENCILS,
    command,
)
from minutebook.daemon.plugins.pieces.traits import Edit, Traits

LEAST_KEYS = 6
"""With fewer actions than this, none names a cell. Twice as many, if there is steering too."""
MAX_CENTRES = 9


class ClickDiagnosis:
    def __init__(
        self,
        examples: Examples,
        example: Example,
        traits: Traits,
        left: list[Tile],
        due: list[Tile],
    ) -> None:
        """Of the tiles in the cells that went wrong, `left` left one, and `due` should be there."""
        self._examples, self._example, self._traits = examples, example, traits
        self._left, self._due = left, due
        self._before = example.before.grid.tiles
        self._ground = traits["ground",]

    def edits(self) -> Iterator[Edit]:
        example, width = self._example, self._example.before.grid.width
        pairs = example.conversions(self._before)
        flips: Edit = {("flips", None, old): new for old, new in pairs}
        places = tuple(divmod(cell, width) for cell in example.changed)
        if places:
            yield flips | {("action", example.action): ("flip", *places)}
        for address in self._addresses(places) if len(self._examples.actions) >= LEAST_KEYS else ():
            traits = {**self._traits, **address}
            match command(example.action, traits.get):
                case ("click", row, column) if row * width + column < len(self._before):
                    yield address
                    tile = self._before[row * width + column]
                    offsets = tuple((y - row, x - column) for y, x in places)
                    yield from (address | e for e in self._responses(tile, offsets, flips))

    def _addresses(self, places: tuple[tuple[int, int], ...]) -> Iterator[Edit]:
        """Which cell the action may name: as now, one that may be the cause, or by a numbering."""
        action, actions = self._example.action, self._examples.actions
        grid = self._example.before.grid
        yield {}
        yield from ({("action", action): ("click", *place)} for place in places[:MAX_CENTRES])
        remote = [key[1] for key in self._traits if key[0] == "also"]
        cells = [cell for tile in remote for cell in grid.cells.get(tile, ())][:MAX_CENTRES]
        yield from ({("action", action): ("click", *divmod(cell, grid.width))} for cell in cells)
        if not all(type(number) is int for number in actions):
            return
        listed = [k for k, v in self._traits.items() if k[0] == "action" and v[0] != "move"]
        whole, inner = (0, 0, grid.height, grid.width), (1, 1, grid.height - 2, grid.width - 2)
        for box in dict.fromkeys([whole, inner, self._examples.field]):
            spare = len(actions) - box[2] * box[3]
            for first, by_columns in itertools.product(dict.fromkeys([0, spare]), (0, 1)):
                if 0 <= spare < len(actions) / 2:
                    keypad = min(actions) + first, *box, by_columns
                    yield dict.fromkeys([*listed, ("action", action)]) | {("keypad",): keypad}

    def _responses(self, tile: Tile, offsets: tuple[Way, ...], flips: Edit) -> Iterator[Edit]:
        """What a click on this tile may do."""
        yield flips
        own: Edit = {("flips", tile, key[2]): new for key, new in flips.items()}
        yield own
        for key in (("click", None), ("click", tile)):
            for shape in (*STENCILS, *SPANS, *([offsets] if offsets else [])):
                yield flips | {key: shape}
            yield from ({key: errand} for errand in ("nothing", "gap"))
            for errand, kind in itertools.product(("beckon", "summon"), self._left):
                yield {key: errand, ("steered", kind): "with"}
        for lit, plain in itertools.product(self._left, self._due):
            if tile != plain != self._ground and lit not in (tile, plain):
                yield _pick_and_place(lit, plain)
        for way in WAYS if tile in self._left else ():
            loose: Edit = {} if is_piece(self._traits.get, tile) else {("loose", tile): True}
            yield {("click", tile): way} | loose
        for *_, other in flips:
            yield own | {("click", tile): "cell", ("also", tile): other}


def _pick_and_place(lit: Tile, plain: Tile) -> Edit:
    """A click on a piece selects it, and a click elsewhere moves it there and lets go of it."""
    return {
        ("loose", plain): True,
        ("click", plain): "cell",
        ("flips", None, plain): lit,
        ("also", plain): lit,
        ("steered", lit): "with",
        ("click", None): "place",
        ("flips", None, lit): plain,
    }
