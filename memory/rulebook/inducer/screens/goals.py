"""Guesses at the goal: the measures that fell on the way to each win, and were low nowhere else."""

import math
import statistics
from collections import defaultdict
from collections.abc import Sequence

from minutebook.memory.rulebook.sandboxed.screens.gauges import masked
from minutebook.memory.rulebook.sandboxed.screens.graph import Chart, Place
from minutebook.memory.rulebook.sandboxed.screens.knowledge import Level
from minutebook.memory.rulebook.sandboxed.screens.measures import Measure, candidates, measured
from minutebook.memory.rulebook.sandboxed.screens.scenes import Move

MOST_MEASURES = 3
LEAST_MERIT = 0.25
SAMPLED = 40
FRAGILE = 0.95
"""A gap jumps when a thing is cut in two by another that passes over it."""
LOOSE = 0.7
"""Things are often in line by accident."""

Way = list[tuple[Move, Place]]
"""Moves from a level's start, each with the place that it leads to."""


def shortest_way(chart: Chart) -> Way | None:
    ways: dict[Place, Way] = {chart.start: []}
    queue = [chart.start]
    for place in queue:
        for move, edge in place.edges.items():
            way = [*ways[place], (move, edge.target)]
            if edge.outcome == "won":
                return way
            if edge.outcome == "playing" and edge.target not in ways:
                ways[edge.target] = way
                queue.append(edge.target)
    return None


def proven_way(level: Level, home: Move | None) -> Way:
    """The shortest stretch of real steps that has won from the latest opening. Empty if none."""
    ways = []
    for opening, steps in level.attempts:
        if steps[-1][2] == "won" and opening == level.attempts[-1][0]:
            restart = max(
                (n + 1 for n, step in enumerate(steps[:-1]) if step[0] == home), default=0
            )
            ways.append(steps[restart:])
    chart = level.chart
    return [
        (m, chart.place(masked(seen, chart.gauges)))
        for m, seen, _ in min(ways, key=len, default=[])
    ]


def guess(won: Sequence[tuple[Chart, Way]]) -> list[Measure]:
    """Later levels count for more, since the next is likelier to resemble them."""
    merits: defaultdict[Measure, float] = defaultdict(float)
    total = len(won) * (len(won) + 1) / 2
    for weight, (chart, way) in enumerate(won, 1):
        places = [chart.start, *(place for _, place in way)]
        for measure in candidates(chart.start, places[-1]):
            prior = LOOSE if measure[-1] == "in line" else FRAGILE if measure[0] == "gap" else 1
            merits[measure] += prior * _merit(measure, places, chart.visited) * weight / total
    enough = max(LEAST_MERIT, 0.75 * max(merits.values(), default=0))
    chosen: dict[object, Measure] = {}
    for measure, merit in sorted(merits.items(), key=lambda pair: -pair[1]):
        pair = frozenset(measure[1:3]) if measure[0] in ("gap", "offset") else measure
        if merit >= enough and len(chosen) < MOST_MEASURES:
            chosen.setdefault(pair, measure)
    return list(chosen.values())


def _merit(measure: Measure, way: list[Place], visited: list[Place]) -> float:
    first, *_, last = way
    start = measured(first, measure)
    end = min(measured(way[-2], measure), measured(last, measure))
    if end >= start:
        return 0.0
    if measure[0] == "unlike" and end == 0:
        return 1.0  # A copy is not made by accident, even if it takes a single step.
    values = [measured(place, measure) for place in _sampled(way[:-1])]
    if len(set(values)) < 2:
        return 0.0
    trend = -statistics.correlation(values, range(len(values)))
    rarity = statistics.fmean(measured(place, measure) > end for place in _sampled(visited))
    return (1 + trend) / 2 * rarity * math.sqrt(1 - end / start)


def _sampled(places: list[Place]) -> list[Place]:
    return places[:: -(len(places) // SAMPLED + 1)][::-1]
