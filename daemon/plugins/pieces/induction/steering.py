"""A first guess at what the actions steer, for a search that starts from nothing.

Left to itself, the search takes the avatar for a patrol: that explains every move with one trait.
"""

from collections import Counter, defaultdict
from typing import Any

from minutebook.daemon.plugins.grid.runtime.perception import Tile
from minutebook.daemon.plugins.pieces.reading.examples import Example
from minutebook.daemon.plugins.pieces.runtime.board import STILL, WAYS, Way, rotated
from minutebook.daemon.plugins.pieces.runtime.world import Key

LEAST_MOVES = 5
LEAST_OBEDIENCE = 0.8
"""Of a kind's moves, how many must go the way that is usual for their action."""

Tally = dict[Any, Counter[Way]]
"""For each action, how often a kind of piece went each way."""


def guess_steering(examples: list[Example], ground: Tile) -> dict[Key, Any]:
    """Return traits that steer the kind which obeys most, or none if no kind clearly does."""
    tallies: dict[tuple[Tile, str], Tally] = defaultdict(lambda: defaultdict(Counter))
    for example in examples:
        heading = example.before.heading
        for kind in sorted(example.left - {ground}, key=repr):
            if way := _way(example, kind):
                tallies[kind, "move"][example.action][way] += 1
                if heading != STILL:
                    tallies[kind, "go"][example.action][rotated(way, -WAYS.index(heading))] += 1
    obedience = {key: _obedience(tally, key[1]) for key, tally in tallies.items()}
    if max(obedience.values(), default=0) < LEAST_MOVES:
        return {}
    kind, verb = max(obedience, key=obedience.__getitem__)
    usual = {action: ways.most_common(1)[0][0] for action, ways in tallies[kind, verb].items()}
    return {("steered", kind): "with"} | {("action", a): (verb, way) for a, way in usual.items()}


def _way(example: Example, kind: Tile) -> Way | None:
    """Which way the tiles of this kind went on the whole, if that is along one axis."""
    width = example.before.grid.width
    old, new = (sight.grid.cells.get(kind, []) for sight in (example.before, example.after))
    down = sum(cell // width for cell in new) - sum(cell // width for cell in old)
    right = sum(cell % width for cell in new) - sum(cell % width for cell in old)
    if len(old) != len(new) or bool(down) == bool(right):
        return None
    return (down > 0) - (down < 0), (right > 0) - (right < 0)


def _obedience(tally: Tally, verb: str) -> int:
    """How many moves repeat their action's usual way; zero if the actions do not decide it."""
    usual = [ways.most_common(1)[0] for ways in tally.values()]
    obeyed = sum(count for _, count in usual)
    is_decided = obeyed >= LEAST_OBEDIENCE * sum(ways.total() for ways in tally.values())
    # Whatever falls goes one way under every action, and a click moves things any way at all.
    is_apart = verb == "go" or len({way for way, _ in usual}) >= max(2, len(usual) / 2)
    return obeyed - len(usual) if is_decided and is_apart else 0
