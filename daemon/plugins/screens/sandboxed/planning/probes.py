"""Probes for hidden state, for when the graph has little left to try.

Where one move leads from many places to the same one, the world may remember which it came from.
A probe takes that move from a rare place, reached by the shortest way from a restart, and then
moves at random to see whether anything has changed.
"""

import random
from collections import Counter
from typing import NamedTuple

from ..graph import Place
from ..knowledge import Knowledge
from ..scenes import Move
from .options import Options
from .search import Leg

RANDOM_STEPS = 12


class Probe(NamedTuple):
    legs: list[Leg]
    resets: frozenset[Move]
    """The moves that would wipe what it has set up."""


def probe(knowledge: Knowledge, options: Options, rng: random.Random) -> Probe:
    restart = knowledge.reversals.restart
    setup = [restart] if restart and options.offers(restart) else []
    way = _way_to_merge(knowledge, options, restarts=bool(setup))
    resets = frozenset([*setup, *way[-1:]])
    screen = knowledge.graph.here.screen
    keys = [key for key in options.keys if key not in resets]
    moves = [*setup, *way] if way else []
    for _ in range(RANDOM_STEPS):
        x, y = rng.randrange(screen.width), rng.randrange(screen.height)
        clicks = [Move(name, x, y) for name in options.pointers]
        moves.append(rng.choice([*keys, *clicks] or options.keys))
    return Probe([(move, None) for move in moves], resets)


def _way_to_merge(knowledge: Knowledge, options: Options, *, restarts: bool) -> list[Move]:
    graph = knowledge.graph
    ways = graph.ways(graph.start if restarts else graph.here)
    steps = [
        (place, move, edge.target)
        for place in ways
        for move, edge in place.exits()
        if knowledge.reversals.is_edge(move)
    ]
    inflow = Counter((move, target) for _, move, target in steps)

    def merit(step: tuple[Place, Move, Place]) -> float:
        place, move, target = step
        return inflow[move, target] / graph.commonness(place) / place.tries[move] ** 2

    if not steps:
        return []
    place, last, _ = max(steps, key=merit)
    way = [*(move for move, _ in ways[place]), last]
    return way if all(map(options.offers, way)) else []
