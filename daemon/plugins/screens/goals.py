"""Guesses at the goal: the measures that fell on the way to each win, and were low nowhere else."""

import math
import statistics
from collections import defaultdict
from collections.abc import Sequence

from minutebook.daemon.plugins.screens.sandboxed.gauges import masked
from minutebook.daemon.plugins.screens.sandboxed.graph import Graph, Place, Way
from minutebook.daemon.plugins.screens.sandboxed.knowledge import Level
from minutebook.daemon.plugins.screens.sandboxed.measures import (
    Measure,
    candidates,
    grounded,
    measured,
)
from minutebook.daemon.plugins.screens.sandboxed.scenes import Move

MAX_MEASURES = 3
MIN_MERIT = 0.25
SAMPLED = 40
FRAGILE = 0.95
"""A gap jumps when a thing is cut in two by another that passes over it."""
LOOSE = 0.7
"""Things are often in line by accident."""


def shortest_way(graph: Graph) -> Way | None:
    """From the level's start to a win, pieced together from any edges."""
    for place, way in graph.ways(graph.start).items():
        for move, edge in place.edges.items():
            if edge.outcome == "won":
                return [*way, (move, edge.target)]
    return None


def proven_way(level: Level, restart: Move | None) -> Way:
    """The shortest stretch of real steps that has won from the latest opening. Empty if none."""
    ways = []
    for play in level.plays:
        if play.outcome == "won" and play.opening == level.plays[-1].opening:
            restarts = (n + 1 for n, move in enumerate(play.moves[:-1]) if move == restart)
            ways.append(play.steps[max(restarts, default=0) :])
    graph, steps = level.graph, min(ways, key=len, default=[])
    return [(step.move, graph.place(masked(step.screen, graph.gauges))) for step in steps]


def guess(won: Sequence[tuple[Graph, Way]]) -> list[Measure]:
    """Return the measures that best predict the wins. Later levels weigh more."""
    merits: defaultdict[Measure, float] = defaultdict(float)
    total = len(won) * (len(won) + 1) / 2
    for weight, (graph, way) in enumerate(won, 1):
        places = [graph.start, *(place for _, place in way)]
        for measure in candidates(graph.start, places[-1]):
            prior = LOOSE if measure[-1] == "in line" else FRAGILE if measure[0] == "gap" else 1
            merits[measure] += (
                prior
                * _merit(grounded(measure, graph.start), places, graph.visited)
                * weight
                / total
            )
    enough = max(MIN_MERIT, 0.75 * max(merits.values(), default=0))
    chosen: dict[object, Measure] = {}
    for measure, merit in sorted(merits.items(), key=lambda pair: -pair[1]):
        pair = frozenset(measure[1:3]) if measure[0] in ("gap", "offset") else measure
        if merit >= enough and len(chosen) < MAX_MEASURES:
            chosen.setdefault(pair, measure)
    return list(chosen.values())


def _merit(measure: Measure, way: list[Place], visited: list[Place]) -> float:
    first, *_, last = way
    start = measured(first, measure)
    end = min(measured(way[-2], measure), measured(last, measure))
    if end >= start:
        return 0.0
    if measure[0] in ("unlike", "panels") and end == 0:
        return 1.0  # A copy is not made by accident, even if it takes a single step.
    values = [measured(place, measure) for place in _sampled(way[:-1])]
    if len(set(values)) < 2:
        return 0.0
    trend = -statistics.correlation(values, range(len(values)))
    rarity = statistics.fmean(measured(place, measure) > end for place in _sampled(visited))
    return (1 + trend) / 2 * rarity * math.sqrt(1 - end / start)


def _sampled(places: list[Place]) -> list[Place]:
    return places[:: -(len(places) // SAMPLED + 1)][::-1]
