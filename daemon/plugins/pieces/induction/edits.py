"""Proposes changes to the traits, from the way that one example went wrong."""

import itertools
from collections.abc import Iterator
from typing import Any

from minutebook.daemon.plugins.grid.runtime.perception import Tile
from minutebook.daemon.plugins.pieces.induction.click_edits import (
    LEAST_KEYS,
    ClickDiagnosis,
)
from minutebook.daemon.plugins.pieces.induction.lanes import find_lanes
from minutebook.daemon.plugins.pieces.reading.examples import Asked, Example, Examples
from minutebook.daemon.plugins.pieces.runtime.board import (
    DOWN,
    EVERY_ACTION,
    STILL,
    WAYS,
    Way,
    is_piece,
)
from minutebook.daemon.plugins.pieces.runtime.clicks import (
    command,
)
from minutebook.daemon.plugins.pieces.runtime.turn import STEERINGS
from minutebook.daemon.plugins.pieces.runtime.world import Key, look_up
from minutebook.daemon.plugins.pieces.traits import Edit, Traits

UP = WAYS[0]
SIDES = WAYS[1], WAYS[3]
SHARED_BY_LIKENESS = ("steered", "loose", "roams", "falls", "slides", "body", "meets", "click")
PATROLS = [("patrols", quarters, pauses) for quarters in (2, 1, 3) for pauses in (False, True)]
CHASES = [
    ("chases", axis, persists)
    for axis in ("down", "across", "longer, or down", "longer, or across")
    for persists in (True, False)
]
CHOICES: dict[str, tuple[Any, ...]] = {
    "carries": ("onward", "nowhere", "across", *WAYS),
    "holds": ("both", "within", "above"),
    "gravity": (UP, *SIDES),
    **dict.fromkeys(("wraps", "world-first", "waits", "lifts", "traps", "overturns"), (True,)),
    **dict.fromkeys(("slides", "climbs", "leads", "on-top", "sideways", "wants-other"), (True,)),
    **dict.fromkeys(("feeds", "exits"), (True,)),
}
"""The values of the traits that need nothing from the example."""


def simplifications(key: Key, value: Any) -> Iterator[Edit]:
    """Cheaper ways to say what a trait says, which may do as well now that others are known."""
    yield {key: None}
    if key[0] == "action" and value[0] == "move":
        yield from ({key: ("move", way)} for way in WAYS if value[1:] != (way,))
    elif key[0] == "roams" and value == ("heads", DOWN):
        yield {key: None, ("loose", key[1]): True, ("falls", key[1]): "stepwise"}
    elif key[0] in ("meets", "click", "flips") and key[1] is not None:
        yield {key: None, (key[0], None, *key[2:]): value}
    if key[0] == "meets" and value in (("swallows",), ("is-taken",)):
        yield {key: ("yields",)}


class Diagnosis:
    """An example, what some traits make of it, and which of them that depended on."""

    def __init__(self, examples: Examples, example: Example, traits: Traits) -> None:
        self._examples, self._example, self._traits = examples, example, traits
        known = look_up(dict(traits))
        self._ask, self._asked = known.get, Asked(known)
        self._attempt = example.attempt(self._asked.__getitem__)
        self._before, self._after = example.before.grid.tiles, example.after.grid.tiles
        self._wrong = [c for c, tile in enumerate(self._attempt.tiles) if tile != self._after[c]]
        self._ground = traits["ground",]
        self._due = list(dict.fromkeys(self._after[cell] for cell in self._wrong))
        """The tiles that should have been in the wrong cells."""
        grids = self._before, self._after, self._attempt.tiles
        involved = {grid[cell]: None for cell in self._wrong for grid in grids}
        involved = involved or dict.fromkeys(sorted(example.vanished, key=repr))
        self._suspects = [tile for tile in involved if tile != self._ground]
        """The tiles that the wrong cells held, hold or were predicted to hold."""
        self._left = [tile for tile in self._suspects if tile in example.left]
        """The suspects that really left a cell."""
        self._steered = [key[1] for key in traits if key[0] == "steered"]

    def edits(self) -> Iterator[Edit]:
        for key in self._asked:
            if key in self._traits and key != ("ground",):
                yield {key: None}
            elif key[0] == "stands-for" and (standing := self._ask(key)):
                yield {("look", *standing): None}
            yield from ({key: value} for value in self._values(key))
        yield from self._moves()
        yield from self._contacts()
        for kind in self._suspects:
            has_moved = kind in self._left and kind in self._examples.arriving
            if has_moved or is_piece(self._ask, kind):
                yield from self._natures(kind)
                yield from self._likenesses(kind)
        yield from self._looks()
        yield from self._phases()
        yield from self._touches()
        if len(self._examples.actions) >= 2 * LEAST_KEYS or not self._steered:
            clicks = ClickDiagnosis(
                self._examples, self._example, self._traits, self._left, self._due
            )
            yield from clicks.edits()

    def _values(self, key: Key) -> Iterator[Any]:
        # A last frame may be drawn from halfway through the step, so it tells nothing of order.
        if key != ("world-first",) or self._example.outcome == "playing":
            yield from CHOICES.get(key[0], ())
        yield from self._tiles(key)
        if key[0] == "hides" and key[1] not in self._examples.arriving:
            yield True
        elif key[0] == "ripens":
            yield from self._ripenings()
        elif key[0] == "bounces":
            yield from itertools.product(self._due, (True, False))
        elif key[0] == "needs":
            yield ("footing",)
            tiles = [k[2] for k in self._traits if k[0] == "meets"]
            yield from itertools.product(("on", "near"), dict.fromkeys(tiles))
        elif key[0] == "triggers" and (pairs := self._swaps(self._attempt.tiles)):
            yield pairs
            yield tuple(dict(pairs + tuple(pair[::-1] for pair in pairs)).items())
            yield tuple(dict([*(self._traits.get(key) or ()), *pairs]).items())

    def _tiles(self, key: Key) -> Iterator[Tile]:
        """The values to try for a trait whose value is a tile."""
        if key[0] in ("leaves", "starts-on", "flips"):
            yield from (t for t in self._due if key[0] == "flips" or not is_piece(self._ask, t))
        elif key[0] == "drags":
            yield from (t for t in self._left if t in self._due and not is_piece(self._ask, t))
        elif key[0] == "locked":
            yield from (tile for tile in self._examples.changing if tile != key[1])
        elif key[0] == "stops":
            yield from (t for t in self._examples.changing if t not in self._after and t != key[1])
        elif key[0] == "for" and len(self._steered) > 1:
            yield from self._steered

    def _ripenings(self) -> Iterator[Any]:
        """Tiles may change because the last of some other kind has gone, or been covered."""
        if known := self._traits.get(("ripens",)):
            yield known[0], not known[1], *known[2:]
        gone = sorted(set(self._before) - set(self._after), key=repr)
        pairs = self._swaps(self._attempt.tiles)
        for tile in gone if pairs else ():
            if tile not in dict(pairs):
                yield tile, False, *pairs

    def _swaps(self, tiles: tuple[Tile, ...]) -> tuple[tuple[Tile, Tile], ...]:
        """The conversions that turn no terrain into a piece, or back."""
        pairs, ask = self._example.conversions(tiles), self._ask
        return tuple((a, b) for a, b in pairs if is_piece(ask, a) == is_piece(ask, b))

    def _displacement(self, kind: Tile) -> Way:
        width, changed = self._example.before.grid.width, self._example.changed
        left = [divmod(c, width) for c in changed if self._before[c] == kind]
        came = [divmod(c, width) for c in changed if self._after[c] == kind]
        return (came[0][0] - left[0][0], came[0][1] - left[0][1]) if left and came else (0, 0)

    def _moves(self) -> Iterator[Edit]:
        key = "action", self._example.action
        paths: dict[tuple[Way, ...], None] = {(way,): None for way in WAYS}
        for kind in self._steered or self._left:
            down, right = self._displacement(kind)
            if 1 < abs(down) + abs(right) <= 4:
                legs = [(down // abs(down), 0) for _ in range(abs(down))]
                legs += [(0, right // abs(right)) for _ in range(abs(right))]
                paths |= dict.fromkeys([((down, right),), tuple(legs)])
        if any(key[0] == "falls" for key in self._traits):
            paths |= {p: None for s in SIDES for p in ((UP, s), (UP, s, s), (UP, UP, s), (UP, UP))}
        for path in paths:
            yield {key: ("move", *path)}
            if path[0] == UP:
                yield {key: ("move", *path), ("lifts", key[1]): True}
        if self._example.before.heading != STILL:
            yield from ({key: ("go", way)} for way in WAYS)
        for kind in self._left:
            yield from self._steerings(kind, list(paths))
        if pairs := self._example.conversions(self._before):
            has_piece = any(is_piece(self._ask, old) for old, _ in pairs)
            loose = has_piece and self._ground not in dict(pairs)
            yield {key: ("convert", *pairs)} | {("loose", old): loose or None for old, _ in pairs}

    def _steerings(self, kind: Tile, paths: list[tuple[Way, ...]]) -> Iterator[Edit]:
        """The action may steer this kind of piece, as cells or as a body, and perhaps no other."""
        action = self._example.action
        steered: Edit = {("steered", kind): "with", ("roams", kind): None}
        natures = [steered]
        if self._example.before.grid.counts[kind] > 1 and ("body", kind) not in self._traits:
            natures.append(steered | {("body", kind): kind})
        others = [other for other in self._steered if other != kind]
        own: Edit = {("for", action): kind}
        if len(self._steered) == len(others) == 1:
            known = [key[1] for key in self._traits if key[0] == "action"]
            own = {("for", old): others[0] for old in known} | own
        for nature in natures:
            if kind not in self._steered:
                yield from (nature | {("action", action): ("move", *path)} for path in paths)
            if others:
                yield from (nature | own | {("action", action): ("move", way)} for way in WAYS)

    def _contacts(self) -> Iterator[Edit]:
        sight = self._example.before
        absent = [tile for tile in self._examples.changing if tile not in sight.grid.cells]
        spent = [
            t for t in self._examples.changing if t != self._ground and not is_piece(self._ask, t)
        ]
        for mover, target in self._attempt.moment.contacts:
            if mover is None or not {mover, target} & set(self._suspects):
                continue
            hows: list[Any] = [("yields",), ("blocks",), ("swallows",), ("is-crushed",)]
            if target != self._ground:
                hows += [("opens", tile) for tile in absent] + [
                    ("costs", tile) for tile in spent if tile != target
                ]
            if target in self._left:
                hows += [(how, tile) for how in ("merges", "becomes") for tile in self._due]
                hows += [("is-taken",), ("merges", self._ground)]
            for key in (("meets", None, target), ("meets", mover, target)):
                yield from ({key: how} for how in hows)
                for how in ("is-pushed", "is-kicked") if target in self._left else ():
                    yield {key: (how,)} | self._loosened(target)
                    yield {key: (how,), ("body", target): target} | self._loosened(target)

    def _loosened(self, kind: Tile) -> Edit:
        return {} if is_piece(self._ask, kind) else {("loose", kind): True}

    def _natures(self, kind: Tile) -> Iterator[Edit]:
        """How a kind of piece may move, and what it may be joined to."""
        for steering in STEERINGS if set(self._steered) - {kind} else ("with", "halved"):
            yield {("steered", kind): steering, ("roams", kind): None}
        for how in ("fully", "stepwise"):
            falls: Edit = {("falls", kind): how, ("roams", kind): None, ("loose", kind): True}
            yield falls
            # A fall shows no effect while the tile below is taken to block it.
            yield from (falls | {("meets", kind, t): ("yields",)} for t in self._left if t != kind)
        if self._steered and kind not in self._steered:
            yield {("steered", kind): "with", ("slides", kind): True, ("roams", kind): None}
        is_avatar = self._steered == [kind]
        if kind in self._examples.restless and not is_avatar:
            roams = [*PATROLS, *(("heads", way) for way in WAYS), *CHASES]
            lanes = find_lanes(self._examples.all, kind)
            for roam in [*roams, lanes] if lanes else roams:
                yield {("roams", kind): roam, ("steered", kind): None, ("falls", kind): None}
            for way, new, pauses in itertools.product(WAYS, self._due, (True, False)):
                if new not in (kind, self._ground) and kind in self._left:
                    yield {("roams", kind): ("heads", way), ("bounces", kind): (new, pauses)}
        yield {("body", kind): kind} | self._loosened(kind)
        for other in self._left:
            if other != kind:
                label = self._traits.get(("body", other), other)
                yield {("body", kind): label, ("body", other): label} | self._loosened(kind)

    def _likenesses(self, kind: Tile) -> Iterator[Edit]:
        """A tile may be a piece with all the traits of another: a crate of a second colour, say."""
        if is_piece(self._ask, kind):
            return
        for model in (tile for tile in self._examples.changing if is_piece(self._ask, tile)):
            yield {
                (form, *(kind if subject == model else subject for subject in subjects)): (
                    kind if form == "body" else value
                )
                for (form, *subjects), value in self._traits.items()
                if form in SHARED_BY_LIKENESS and model in subjects
            }

    def _touches(self) -> Iterator[Edit]:
        """An action that moves nothing may work on the tiles next to the avatar."""
        action, pairs = self._example.action, self._example.conversions(self._before)
        if not self._steered or any(old in self._steered for old, _ in pairs):
            return
        flips: Edit = {("flips", None, old): new for old, new in pairs if old != self._ground}
        faces = self._example.before.heading != STILL
        for reach in ("ahead", "around")[not faces :] if flips else ():
            yield flips | {("action", action): ("touch", reach)}

    def _looks(self) -> Iterator[Edit]:
        """A tile may be a piece of another kind, drawn differently for what it stands on."""
        board, ask = self._attempt.moment.board, self._ask
        for cell, kind, _ in board.pieces:
            if cell in self._wrong and self._after[cell] != self._ground:
                yield self._look(kind, board.terrain.tiles[cell], self._after[cell])
        kinds = [tile for tile in self._examples.changing if is_piece(ask, tile)]
        floors = [key[2] for key in self._traits if key[0] == "meets" and not is_piece(ask, key[2])]
        for tile in self._left:
            for kind, floor in itertools.product(kinds, dict.fromkeys(floors + self._due)):
                if tile not in (kind, floor) and floor != self._ground and floor not in kinds:
                    yield self._look(kind, floor, tile)

    def _look(self, kind: Tile, floor: Tile, tile: Tile) -> Edit:
        stale = [k for k, v in self._traits.items() if k[0] == "look" and v == tile]
        return dict.fromkeys(stale) | {("look", kind, floor): tile}

    def _phases(self) -> Iterator[Edit]:
        """A hidden switch may choose who moves, or which way things fall."""
        taken = self._example.before.taken
        idle = [a for a in taken if a != EVERY_ACTION and command(a, self._ask) is None]
        for action in dict.fromkeys([*idle, self._example.action]):
            overturns: Edit = {("switch",): action, ("overturns",): True, ("gravity",): None}
            yield overturns
            # The action may have been taken for a move, and the fall for a slide.
            for kind in self._steered:
                falls: Edit = {("falls", kind): "fully", ("slides", kind): None}
                yield overturns | falls | {("action", action): None}
            for one, other, phase in itertools.product(self._steered, self._left, (0, 1)):
                edit: Edit = {("phase", one): phase, ("phase", other): 1 - phase}
                edit |= {("switch",): action, ("steered", other): "with", ("roams", other): None}
                for way in WAYS if one != other else ():
                    yield edit | {("action", self._example.action): ("move", way)}
        for kind, phase in itertools.product(self._suspects, (0, 1)):
            if ("roams", kind) in self._traits:
                yield {("switch",): EVERY_ACTION, ("phase", kind): phase}
