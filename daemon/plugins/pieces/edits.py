"""Proposes changes to the traits, from the way that one example went wrong."""

import itertools
from collections.abc import Iterator
from typing import Any

from minutebook.daemon.plugins.grid.runtime.perception import CLOCKWISE, Tile
from minutebook.daemon.plugins.pieces.examples import Example, Examples
from minutebook.daemon.plugins.pieces.runtime.board import Key, is_piece, with_derived
from minutebook.daemon.plugins.pieces.runtime.turn import SHAPES, STEERINGS, command
from minutebook.daemon.plugins.pieces.runtime.world import TracedTraits
from minutebook.daemon.plugins.pieces.traits import GENERAL, Edit, Traits

LEAST_KEYS = 6
"""With fewer actions than this, none names a cell. Twice as many, if there is steering too."""
MAX_CENTRES = 9
"""How many of the cells that changed are tried as the one that was clicked."""

Places = tuple[tuple[int, int], ...]


def simplifications(key: Key, value: Any) -> Iterator[Edit]:
    """Cheaper ways to say what a trait says, which may do as well now that others are known."""
    yield {key: None}
    if key[0] in GENERAL and key[1] is not None:
        yield {key: None, (key[0], None, *key[2:]): value}
    if key[0] == "meets" and value in (("swallows",), ("is-taken",)):
        yield {key: ("yields",)}


class Diagnosis:
    """An example, what some traits make of it, and which of them that depended on."""

    def __init__(self, examples: Examples, example: Example, traits: Traits) -> None:
        self._examples, self._example, self._traits = examples, example, traits
        known = with_derived(dict(traits))
        self._trait, self._traced = known.get, TracedTraits(known)
        self._predicted = example.predict(self._traced.__getitem__)
        self._before, self._after = example.before.grid.tiles, example.after.grid.tiles
        self._wrong = [c for c, tile in enumerate(self._predicted.tiles) if tile != self._after[c]]
        self._ground = traits["ground",]
        self._due = list(dict.fromkeys(self._after[cell] for cell in self._wrong))
        """The tiles that should have been in the wrong cells."""
        grids = self._before, self._after, self._predicted.tiles
        involved = {grid[cell]: None for cell in self._wrong for grid in grids}
        self._suspects = [tile for tile in involved if tile != self._ground]
        """The tiles that the wrong cells held, hold or were predicted to hold."""
        self._left = [tile for tile in self._suspects if tile in example.left]
        """The suspects that really left a cell."""
        self._steered = [key[1] for key in traits if key[0] == "steered"]

    def edits(self) -> Iterator[Edit]:
        for key in self._traced:
            if key in self._traits and key != ("ground",):
                yield {key: None}
            elif key[0] == "stands-for" and (stands_for := self._trait(key)):
                yield {("look", *stands_for): None}
            yield from ({key: value} for value in self._values(key[0]))
        yield from self._moves()
        yield from self._contacts()
        for kind in self._suspects:
            has_moved = kind in self._left and kind in self._examples.arriving
            if has_moved or is_piece(self._trait, kind):
                yield from self._motions(kind)
        yield from self._looks()
        if len(self._examples.actions) >= 2 * LEAST_KEYS or not self._steered:
            yield from self._clicks()

    def _values(self, form: str) -> list[Any]:
        """The values to try for a trait that the prediction looked up."""
        if form in ("leaves", "flips"):
            return [
                tile for tile in self._due if form == "flips" or not is_piece(self._trait, tile)
            ]
        return [True] if form in ("slides", "leads", "on-top") else []

    def _moves(self) -> Iterator[Edit]:
        """The action may be a move, and steer a new kind of piece, as cells or as one body."""
        steerings: list[Edit] = [{}]
        for kind in self._left:
            if kind not in self._steered:
                steerings.append({("steered", kind): "with"})
                if self._example.before.grid.counts[kind] > 1:
                    steerings.append({("steered", kind): "with", ("body", kind): kind})
        for steering, way in itertools.product(steerings, CLOCKWISE):
            yield steering | {("action", self._example.action): ("move", way)}

    def _contacts(self) -> Iterator[Edit]:
        """What may happen when the pieces involved meet what they met."""
        for mover, target in self._predicted.turn.contacts:
            if mover is None or not {mover, target} & set(self._suspects):
                continue
            for key in (("meets", None, target), ("meets", mover, target)):
                yield from ({key: (how,)} for how in ("yields", "blocks", "swallows"))
                if target in self._left:
                    yield {key: ("is-taken",)}
                    yield {key: ("is-pushed",)} | self._as_piece(target)
                    yield {key: ("is-pushed",), ("body", target): target} | self._as_piece(target)

    def _as_piece(self, kind: Tile) -> Edit:
        return {} if is_piece(self._trait, kind) else {("loose", kind): True}

    def _motions(self, kind: Tile) -> Iterator[Edit]:
        """How a kind of piece may move, and what it may be joined to."""
        for steering in STEERINGS if set(self._steered) - {kind} else ("with",):
            yield {("steered", kind): steering}
        for how in ("fully", "stepwise"):
            falls: Edit = {("falls", kind): how, ("loose", kind): True}
            yield falls
            # A fall shows no effect while the tile below is taken to block it.
            yield from (falls | {("meets", kind, t): ("yields",)} for t in self._left if t != kind)
        if self._steered and kind not in self._steered:
            yield {("steered", kind): "with", ("slides", kind): True}
        yield {("body", kind): kind} | self._as_piece(kind)

    def _looks(self) -> Iterator[Edit]:
        """A tile may be a piece of another kind, drawn differently for what it stands on."""
        board, trait = self._predicted.turn.board, self._trait
        for cell, kind in board.pieces:
            if cell in self._wrong and self._after[cell] != self._ground:
                yield self._look(kind, board.terrain.tiles[cell], self._after[cell])
        kinds = [tile for tile in self._examples.changing if is_piece(trait, tile)]
        floors = [k[2] for k in self._traits if k[0] == "meets" and not is_piece(trait, k[2])]
        for tile in self._left:
            for kind, floor in itertools.product(kinds, dict.fromkeys(floors + self._due)):
                if tile not in (kind, floor) and floor != self._ground and floor not in kinds:
                    yield self._look(kind, floor, tile)

    def _look(self, kind: Tile, floor: Tile, tile: Tile) -> Edit:
        stale = [k for k, v in self._traits.items() if k[0] == "look" and v == tile]
        return dict.fromkeys(stale) | {("look", kind, floor): tile}

    def _clicks(self) -> Iterator[Edit]:
        """The action may be a click: on which cell, how far it reaches, and what it changes."""
        example, width = self._example, self._example.before.grid.width
        flips: Edit = {("flips", None, self._before[c]): self._after[c] for c in example.changed}
        places = tuple(divmod(cell, width) for cell in example.changed)
        if places:
            yield flips | {("action", example.action): ("flip", *places)}
        for target in self._targets(places) if len(self._examples.actions) >= LEAST_KEYS else ():
            match command(example.action, {**self._traits, **target}.get):
                case ("click", row, column) if row * width + column < len(self._before):
                    tile = self._before[row * width + column]
                    yield target
                    yield target | flips
                    yield target | {("flips", tile, key[2]): new for key, new in flips.items()}
                    offsets = tuple((y - row, x - column) for y, x in places)
                    for subject, shape in itertools.product((None, tile), (*SHAPES, offsets)):
                        yield target | flips | {("click", subject): shape or None}

    def _targets(self, places: Places) -> Iterator[Edit]:
        """Which cell the action may name: as now, one that changed, or by a numbering of cells."""
        action, actions = self._example.action, self._examples.actions
        grid = self._example.before.grid
        yield {}
        yield from ({("action", action): ("click", *place)} for place in places[:MAX_CENTRES])
        if not all(type(number) is int for number in actions):
            return
        listed = [k for k, v in self._traits.items() if k[0] == "action" and v[0] != "move"]
        whole, inner = (0, 0, grid.height, grid.width), (1, 1, grid.height - 2, grid.width - 2)
        for box in dict.fromkeys([whole, inner, self._examples.changed_area]):
            spare = len(actions) - box[2] * box[3]
            for first, by_columns in itertools.product(dict.fromkeys([0, spare]), (0, 1)):
                if 0 <= spare < len(actions) / 2:
                    keypad = min(actions) + first, *box, by_columns
                    yield dict.fromkeys([*listed, ("action", action)]) | {("keypad",): keypad}
